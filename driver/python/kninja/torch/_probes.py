"""Inductor's ISA probes: cached, and loaded here rather than in a new Python that imports torch."""

import warnings
from typing import Any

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


def check_build(isa: Any, code: str) -> bool:
    is_first = not _started
    key = _start(isa, code)
    # Inductor asks about each ISA of the CPU in turn, and they can be compiled side by side.
    features = cpu_vec_isa.x86_isa_checker() if is_first and str(isa).startswith("avx") else []
    for other in cpu_vec_isa.supported_vec_isa_list:
        if set(str(other).split()) <= set(features):
            _start(other, other._avx_code)
    try:
        _started[key].result()
    except _core.BuildError as error:
        warnings.warn(
            f"kninja: PyTorch will do without '{isa}', whose probe failed: {error}", stacklevel=1
        )
        return False
    return True
