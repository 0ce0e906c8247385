"""Inductor's CPU kernels: those of one generated module become one library."""

import hashlib
import re
import shlex
import threading
from typing import Any

import torch
from torch._inductor import codecache, cpp_builder, cpu_vec_isa, exc

from kninja import _core
from kninja._signature import parse_parameter
from kninja.torch import _builder
from kninja.torch._command import Command, parse_command

_ENTRY = re.compile(r'(extern "C"[^(){};]*\bvoid\s+)kernel(?=\s*\()')


def command_for(options: Any) -> Command:
    builder = cpp_builder.CppBuilder(name="kernel", sources="kernel.cpp", BuildOption=options)
    return parse_command(shlex.split(builder.get_command_line()))


def kernel_command() -> Command:
    flags = codecache.CppPythonBindingsCodeCache.cpp_compile_command_flags
    return command_for(
        cpp_builder.CppTorchDeviceOptions(
            **flags, device_type="cpu", vec_isa=cpu_vec_isa.pick_vec_isa()
        )
    )


def can_take(types: list[str], source: str) -> bool:
    known = all(p.is_pointer or p.kind != "v" for p in map(parse_parameter, types))
    return known and len(_ENTRY.findall(source)) == 1


class Module:
    """Collects kernels until one of them is wanted."""

    def __init__(self) -> None:
        self.command = kernel_command()
        self._texts: dict[str, str] = {}
        self._library: _core.Library | None = None
        self._lock = threading.Lock()
        self.is_open = True

    def add(self, source: str) -> str:
        """Returns the kernel's symbol. It is put in the text, where __func__ may show it."""
        text = _builder.portable(source)
        symbol = "kernel_" + hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:16]
        self._texts[symbol] = _ENTRY.sub(rf"\g<1>{symbol}", text)
        return symbol

    def library(self) -> _core.Library:
        with self._lock:
            self.is_open = False
            if self._library is None:
                self._library = self._build()
            return self._library

    def _build(self) -> _core.Library:
        # As a variant, each keeps all but its entry to itself, as it would in a library of its own.
        shared = {
            "variants": {"INDUCTOR_KERNEL": "inductor"},
            "flags": _builder.compile_flags(self.command),
        }
        kernels = [
            {"name": symbol, "code": text, "entry": symbol, "symbol": symbol, **shared}
            for symbol, text in sorted(self._texts.items())
        ]
        try:
            future = _builder.start(
                self.command, _builder.Parts(kernels), self.command.link_flags()
            )
            return future.result()._loaded
        except _core.BuildError as error:
            raise exc.CppCompileError(
                [self.command.compiler, *self.command.flags], str(error)
            ) from error


class PendingKernel(codecache.CodeCacheFuture):  # type: ignore[misc]
    """Inductor takes it for a future, or with one compile thread for the kernel itself."""

    def __init__(self, module: Module, types: list[str], source: str) -> None:
        self._module = module
        self._types = types
        self._symbol = module.add(source)

    def result(self, timeout: float | None = None) -> _core.Function:
        parameters = [parse_parameter(text) for text in self._types]
        function = _core.Function(
            self._module.library(), self._symbol, parse_parameter("void"), [*parameters], 0
        )
        function.trust_tensors(torch._C._dynamo.guards._torchinductor_pyobject_tensor_data_ptr)
        return function

    def __call__(self, *arguments: Any) -> None:
        self.result()(*arguments)
