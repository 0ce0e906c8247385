"""Where kninja steps into PyTorch. Whatever it cannot translate goes to the original."""

import importlib
import inspect
import shlex
import subprocess
from dataclasses import dataclass
from typing import Any

from kninja._core import BuildError
from kninja.torch import _builder
from kninja.torch._command import Untranslatable, parse_command

# All that is used of PyTorch's internals, with the parameters that functions must have.
_EXPECTED = {
    "_inductor.async_compile": {
        "AsyncCompile.cpp_pybinding": "self argtypes source_code",
        "AsyncCompile.wait": "self scope",
    },
    "_inductor.codecache": {
        "CodeCacheFuture": "",
        "CppPythonBindingsCodeCache.cpp_compile_command_flags": "",
        "subprocess": "",
    },
    "_inductor.cpp_builder": {
        "CppBuilder.build": "self",
        "CppBuilder.get_command_line": "self",
        "CppTorchOptions": "",
        "CppTorchDeviceOptions": "",
    },
    "_inductor.cpu_vec_isa": {
        "VecISA.check_build": "self code",
        "VecISA._avx_code": "",
        "pick_vec_isa": "",
        "x86_isa_checker": "",
        "supported_vec_isa_list": "",
    },
    "_inductor.exc": {"CppCompileError": ""},
    "_dynamo.callback": {"callback_handler.run_start_callbacks": ""},
    "_dynamo.guards": {"torch._C._dynamo.guards._torchinductor_pyobject_tensor_data_ptr": ""},
    "utils.cpp_extension": {
        "_run_ninja_build": "build_directory verbose error_prefix",
        "_check_and_build_extension_h_precompiler_headers": "",
    },
}


class UnknownTorch(Exception):
    pass


@dataclass
class Hook:
    owner: Any
    name: str
    replacement: Any

    def __post_init__(self) -> None:
        self.original = getattr(self.owner, self.name)


def _check_torch() -> None:
    importlib.import_module("torch")
    for module, names in _EXPECTED.items():
        for name, parameters in names.items():
            try:
                found: Any = importlib.import_module(f"torch.{module}")
                for part in name.split("."):
                    found = getattr(found, part)
            except (ImportError, AttributeError) as error:
                raise UnknownTorch(f"it has no torch.{module}.{name}") from error
            if parameters and list(inspect.signature(found).parameters) != parameters.split():
                raise UnknownTorch(f"its torch.{module}.{name} has other parameters")


def _kernel_hooks() -> list[Hook]:
    from torch._inductor.async_compile import AsyncCompile

    from kninja.torch import _kernels

    add_kernel, wait = AsyncCompile.cpp_pybinding, AsyncCompile.wait

    def cpp_pybinding(self: Any, argtypes: list[str], source_code: str) -> Any:
        if not _kernels.can_take(argtypes, source_code):
            return add_kernel(self, argtypes, source_code)
        module = getattr(self, "_kninja_module", None)
        if module is None or not module.is_open:
            try:
                module = self._kninja_module = _kernels.Module()
            except Untranslatable:
                return add_kernel(self, argtypes, source_code)
        return _kernels.PendingKernel(module, argtypes, source_code)

    def wait_for_kernels(self: Any, scope: dict[str, Any]) -> Any:
        pending = {
            name: value
            for name, value in scope.items()
            if isinstance(value, _kernels.PendingKernel)
        }
        scope.update({name: kernel.result() for name, kernel in pending.items()})
        return wait(self, scope)

    return [
        Hook(AsyncCompile, "cpp_pybinding", cpp_pybinding),
        Hook(AsyncCompile, "wait", wait_for_kernels),
    ]


def _builder_hooks() -> list[Hook]:
    """For cpp_wrapper, AOTInductor, and whatever else Inductor builds for the CPU."""
    from torch._inductor import codecache, config, cpp_builder, exc

    original = cpp_builder.CppBuilder.build

    def build(self: Any) -> None:
        argv = shlex.split(self.get_command_line())
        try:
            if getattr(self, "_use_relative_path", False):
                raise Untranslatable(argv[0])
            command = parse_command(argv)
            # Such a package holds the objects themselves.
            if self._aot_mode and config.aot_inductor.package_cpp_only:
                raise Untranslatable(command.output)
            if command.kind != "object":
                return _builder.run(command)
            # AOTInductor removes the file after the link.
            _builder.defer(command, touch=self._aot_mode)
        except Untranslatable:
            _builder.write_objects(argv)
            original(self)
        except BuildError as error:
            raise exc.CppCompileError(argv, str(error)) from error

    hooks = [Hook(cpp_builder.CppBuilder, "build", build)]
    if hasattr(codecache, "_precompile_header"):
        # kninja batches, and makes precompiled headers of its own.
        hooks.append(Hook(codecache, "_precompile_header", lambda *arguments, **options: None))
    return hooks


class _GpuCompiles:
    """Stands for `subprocess` in Inductor's code cache, whose CUDA and ROCm compiles have no
    narrower hook."""

    def __getattr__(self, name: str) -> Any:
        return getattr(subprocess, name)

    def check_output(self, argv: Any, **options: Any) -> Any:
        try:
            command = parse_command(
                [word for word in argv if word] if isinstance(argv, list) else [""]
            )
            if not command.is_nvcc and command.language != "hip":
                raise Untranslatable(command.compiler)
            _builder.run(command)
        except Untranslatable:
            return subprocess.check_output(argv, **options)
        except BuildError as error:
            said = str(error) if options.get("text") else str(error).encode()
            raise subprocess.CalledProcessError(1, argv, said) from error
        return "" if options.get("text") else b""


def _extension_hooks() -> list[Hook]:
    from torch.utils import cpp_extension

    from kninja.torch import _extensions

    return [
        Hook(cpp_extension, "_run_ninja_build", _extensions.run_ninja_build),
        # For use_pch=True. A shared prefix saves more, and PyTorch's header would keep it out.
        Hook(
            cpp_extension,
            "_check_and_build_extension_h_precompiler_headers",
            lambda *arguments, **options: cpp_extension.remove_extension_h_precompiler_headers(),
        ),
    ]


def _probe_hooks() -> list[Hook]:
    from torch._dynamo.callback import callback_handler
    from torch._inductor import cpu_vec_isa

    from kninja.torch import _probes

    # A callback that is registered in the usual way is lost with torch.compiler.reset().
    original = callback_handler.run_start_callbacks

    def run_start_callbacks(*arguments: Any) -> None:
        _probes.start_early()
        original(*arguments)

    return [
        Hook(callback_handler, "run_start_callbacks", run_start_callbacks),
        Hook(cpu_vec_isa.VecISA, "check_build", _probes.check_build),
    ]


def make_hooks() -> list[Hook]:
    _check_torch()
    from torch._inductor import codecache

    return [
        *_kernel_hooks(),
        *_builder_hooks(),
        *_extension_hooks(),
        *_probe_hooks(),
        Hook(codecache, "subprocess", _GpuCompiles()),
    ]
