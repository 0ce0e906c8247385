"""Inductor's ISA probes: cached, and loaded here rather than in a new Python that imports torch."""

import contextlib
import warnings
from typing import Any

import torch
from torch._inductor import cpp_builder, cpu_vec_isa

from kninja import _core
from kninja._build import Future
from kninja.torch import _builder
from kninja.torch._kernels import command_for

_started: dict[tuple[str, ...], Future] = {}


def _start(isa: Any, code: str) -> tuple[str, ...]:
    command = command_for(cpp_builder.CppTorchOptions(vec_isa=isa, warning_all=False))
    key = (code, command.compiler, *command.flags)
    if key not in _started:
        kernel = {"code": code, "flags": _builder.compile_flags(command)}
        _started[key] = _builder.start(command, _builder.Parts([kernel]), command.link_flags())
    return key


def start_all() -> None:
    """Inductor asks about each ISA of the CPU in turn, and they can be compiled side by side."""
    features = set(cpu_vec_isa.x86_isa_checker())
    for isa in cpu_vec_isa.supported_vec_isa_list:
        if set(str(isa).split()) <= features:
            _start(isa, isa._avx_code)


def start_early() -> None:
    """For when Dynamo begins to trace a function, which keeps only one core busy."""
    if not _started and not torch.cuda.is_initialized():
        # Whatever is wrong shows again when Inductor asks, if it does.
        with contextlib.suppress(Exception):
            start_all()


def check_build(isa: Any, code: str) -> bool:
    is_first = not _started
    key = _start(isa, code)
    if is_first and str(isa).startswith("avx"):
        start_all()
    try:
        _started[key].result()
    except _core.BuildError as error:
        warnings.warn(
            f"kninja: PyTorch will do without '{isa}', whose probe failed: {error}", stacklevel=1
        )
        return False
    return True
