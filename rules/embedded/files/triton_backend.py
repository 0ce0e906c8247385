"""Compiles a @triton.jit function for named archs, and says how it is to be launched."""

import ast
import difflib
import functools
import importlib
import inspect
import json
import os
import re
import subprocess
import sys
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from types import ModuleType
from typing import Any

os.environ.update(TRITON_DUMP_PTXAS_LOG="1", TRITON_STORE_BINARY_ONLY="1")

import triton
from triton.backends.compiler import GPUTarget

IS_REENTRANT = True
# Each would need more than a plain launch.
UNSUPPORTED = {
    "launch_cooperative_grid": "launch_cooperative_grid",
    "launch_pdl": "launch_pdl",
    "global_scratch_size": "tensor descriptors that are made on the device",
    "profile_scratch_size": "profiling",
}
# Triton checks this only when it loads a kernel. One that needs more is compiled to a trap.
MOST_TENSOR_COLUMNS = 512

# Triton warns of a coming change in this default whenever it uses it.
QUIET = {"enable_fp_fusion": True}


class KernelError(Exception):
    pass


def gpu_target(arch: str) -> Any:
    if arch.startswith("sm_"):
        return GPUTarget("cuda", int(arch[3:].rstrip("a")), 32)
    return GPUTarget("hip", arch, 64 if len(arch) == len("gfx90a") else 32)


def prepare(targets: list[str]) -> None:
    """Does once what Triton would do again in every fork."""
    # kninja has the toolchain in its own keys. Triton would hash half a gigabyte for a cache that
    # is thrown away.
    for name in ("triton.compiler.compiler", "triton.runtime.cache"):
        if hasattr(module := importlib.import_module(name), "triton_key"):
            vars(module)["triton_key"] = str
    importlib.import_module("triton.compiler.code_generator")
    for arch in targets:
        triton.compiler.make_backend(gpu_target(arch)).hash()


def value_of(text: str) -> object:
    if text.startswith("tl."):
        return getattr(triton.language, text[3:])
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (SyntaxError, ValueError):
        return text


def find_function(module: ModuleType, name: str) -> Any:
    function = getattr(module, name, None)
    # Under @triton.autotune or @triton.heuristics, variants take the place of the configs.
    while not isinstance(function, triton.JITFunction) and hasattr(function, "fn"):
        function = vars(function)["fn"]
    if not isinstance(function, triton.JITFunction):
        raise KernelError(f"the entry '{name}' is not a @triton.jit function of this file")
    return function


def argument_types(function: Any, given: list[str], constants: dict[str, object]) -> dict[str, str]:
    names = [name for name in function.arg_names if name not in constants]
    for parameter in function.params:
        if parameter.is_constexpr and parameter.name in names:
            raise KernelError(f"'{parameter.name}' needs a value: add it to 'variants' or 'params'")
    named = dict(item.split("=", 1) for item in given if "=" in item)
    if (sorted(named) != sorted(names)) if named else len(given) != len(names):
        raise KernelError(f"'signature' must give a type to each of: {', '.join(names)}")
    return {name: named[name] for name in names} if named else dict(zip(names, given, strict=True))


def find_ptxas(arch: str) -> str:
    nvidia = importlib.import_module("triton.backends.nvidia.compiler")
    if not hasattr(nvidia, "get_ptxas"):  # Triton 3.2
        return str(nvidia._path_to_binary("ptxas")[0])
    takes_arch = inspect.signature(nvidia.get_ptxas).parameters
    found = nvidia.get_ptxas(*([gpu_target(arch).arch] if takes_arch else []))
    return str(found[0] if isinstance(found, tuple) else found.path)


@functools.cache
def check_arch(arch: str) -> None:
    """Triton itself would fail deep in its passes, and ask for a bug report."""
    if arch.startswith("sm_"):
        listed = subprocess.run([find_ptxas(arch), "--help"], capture_output=True, text=True).stdout
        known = f"'{arch}'" in listed
    else:
        known = bool(re.fullmatch("gfx(90[0-9a]|94[0-2]|95.|1[0-3][0-9][0-9a-f])", arch))
    if not known:
        raise KernelError(f"Triton {triton.__version__} cannot compile for {arch}")


def compile_for(arch: str, source: Any, options: dict[str, object], folder: Path) -> dict[str, str]:
    check_arch(arch)
    target = gpu_target(arch)
    printed = StringIO()
    try:
        with redirect_stdout(printed):
            compiled = triton.compile(source, target=target, options=options)
    except Exception:
        print(f"while compiling for {arch}:", file=sys.stderr)
        raise
    metadata = compiled.metadata
    used = [what for field, what in UNSUPPORTED.items() if getattr(metadata, field, 0)]
    if used or metadata.num_ctas > 1:
        raise KernelError(
            f"the launcher does not support {used[0] if used else 'num_ctas above 1'}"
        )
    if metadata.num_warps * target.warp_size > 1024:
        raise KernelError(f"num_warps={metadata.num_warps} is more than 1,024 threads on {arch}")
    if (columns := getattr(metadata, "tmem_size", None) or 0) > MOST_TENSOR_COLUMNS:
        raise KernelError(
            f"it needs {columns} columns of tensor memory, and {arch} has {MOST_TENSOR_COLUMNS}; "
            "use smaller blocks or fewer stages"
        )
    print(printed.getvalue().strip())
    (folder / arch).write_bytes(compiled.asm["cubin" if target.backend == "cuda" else "hsaco"])
    return {
        "arch": arch,
        "function": metadata.name,
        "warps": str(metadata.num_warps),
        "threads": str(metadata.num_warps * target.warp_size),
        "shared_memory": str(metadata.shared),
    }


def make_source(
    function: Any, types: dict[str, str], constants: dict[str, object], divisors: dict[int, int]
) -> Any:
    """`divisors` are by the parameter's position."""
    if descriptor := getattr(triton.backends.compiler, "AttrsDescriptor", None):
        # Triton 3.2 knows no promise but that of a multiple of 16.
        hints = {index: 16 for index, divisor in divisors.items() if divisor % 16 == 0}
        return triton.compiler.ASTSource(function, types, constants, descriptor.from_hints(hints))
    signature = dict.fromkeys(function.arg_names, "constexpr") | types
    attributes = {(index,): [["tt.divisibility", divisor]] for index, divisor in divisors.items()}
    return triton.compiler.ASTSource(function, signature, constants, attributes)


def generate(module: ModuleType, kernel: dict[str, Any], targets: list[str], folder: Path) -> None:
    os.environ["TRITON_CACHE_DIR"] = str(folder / "cache")
    function = find_function(module, kernel["entry"])
    values = {name: value_of(text) for name, text in kernel["params"].items()}
    constants = {p.name: p.default for p in function.params if p.is_constexpr and p.has_default}
    constants |= {name: values[name] for name in function.arg_names if name in values}

    # An option of one vendor's is passed over by the other.
    options = {
        arch: vars(triton.compiler.make_backend(gpu_target(arch)).parse_options(QUIET))
        for arch in targets
    }
    known = [*function.arg_names, *(name for names in options.values() for name in names)]
    for name in values.keys() - known:
        hint = "".join(
            f"; did you mean '{near}'?" for near in difflib.get_close_matches(name, known, 1)
        )
        raise KernelError(
            f"'{name}' is neither a parameter of {kernel['entry']} nor an option of Triton's{hint}"
        )

    # A launch from Python works this out, and triton.compile() does not.
    from_environment = os.environ.get("TRITON_DEBUG", "").lower() in ("1", "true", "on", "yes", "y")
    if from_environment or ("debug" not in values and getattr(function, "debug", None)):
        values["debug"] = True

    types = {}
    divisors = {}
    arguments = []
    for name, text in argument_types(function, kernel["signature"], constants).items():
        types[name], _, divisor = text.partition(":")
        arguments.append({"name": name, "type": types[name], "divisor": str(int(divisor or 1))})
        if divisor:
            divisors[function.arg_names.index(name)] = int(divisor)
    source = make_source(function, types, constants, divisors)
    root = os.getcwd()
    os.chdir(folder)  # ptxas puts the mtime of each source that it can find into the line table.
    binaries = [
        compile_for(arch, source, {k: v for k, v in values.items() if k in options[arch]}, folder)
        for arch in targets
    ]
    os.chdir(root)
    (folder / "launch.json").write_text(json.dumps({"arguments": arguments, "binaries": binaries}))
