"""Takes one measure in this process, with kninja or without, and prints it as JSON.

torch_timings.py kninja|stock MEASURE [ARGUMENT...]
"""

import _ctypes
import ctypes
import functools
import importlib.util
import json
import os
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import torch
from torch._inductor import config, cpu_vec_isa, utils
from torch._inductor.async_compile import AsyncCompile

import kninja.torch
import models

RUN_SECONDS = 6
PLAIN = """extern "C" void scale(const float* x, float* out, long count) {
  for (long i = 0; i < count; ++i) out[i] = 2 * x[i];
}"""
FFI = """void scale(tvm::ffi::TensorView x, tvm::ffi::TensorView out, long count) {
  const float* from = static_cast<float*>(x.data_ptr());
  float* to = static_cast<float*>(out.data_ptr());
  for (long i = 0; i < count; ++i) to[i] = 2 * from[i];
}"""


def once(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def typical(work: Callable[[], Any], number: int) -> float:
    return median(timeit.repeat(work, number=number, repeat=15)) / number


def compile_kernels(kernels: list[tuple[list[str], str]]) -> None:
    compiler = AsyncCompile()
    scope = {f"kernel{i}": compiler.cpp_pybinding(*kernel) for i, kernel in enumerate(kernels)}
    compiler.wait(scope)
    assert all(map(callable, scope.values()))


def native(path: str) -> dict[str, float]:
    """The ISA probes come first and are not timed, and neither is Inductor's precompiled header."""
    kernels = json.loads(Path(path).read_text())
    cpu_vec_isa.pick_vec_isa()
    if not with_kninja:
        compile_kernels([(kernels[0][0], kernels[0][1] + "\nint another;")])
    return {"seconds": once(lambda: compile_kernels(kernels))[0], "count": len(kernels)}


def model(name: str, saved: str) -> dict[str, float]:
    """The first to run saves its results, and those after it must match them."""
    function, inputs = models.make(name)
    compiled = torch.compile(function)
    seconds, found = once(lambda: models.run(compiled, inputs))
    if Path(saved).exists():
        torch.testing.assert_close(found, torch.load(saved), rtol=1e-5, atol=1e-6)
    else:
        torch.save(found, saved)
    return {"seconds": seconds}


def autotune(name: str) -> dict[str, float]:
    """Inductor tries its own matrix products only with frozen weights, and may pick either."""
    function, inputs = models.make(name)
    config.freezing = True
    compiled = torch.compile(function, mode="max-autotune")
    with torch.no_grad():
        seconds, found = once(lambda: models.run(compiled, inputs))
        torch.testing.assert_close(found, models.run(function, inputs), rtol=1e-3, atol=1e-3)
    return {"seconds": seconds}


def run_time(name: str, stock_folder: str) -> dict[str, float]:
    """Both builds in one process and in turns, since processes differ by more than builds do."""
    function, inputs = models.make(name)
    ours = functools.partial(models.run, torch.compile(function), inputs)
    ours()
    kninja.torch.disable()
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = stock_folder
    utils.clear_caches()
    # Another setting makes it another entry in Dynamo's cache.
    theirs = functools.partial(models.run, torch.compile(function, dynamic=False), inputs)
    theirs()
    loaded = Path("/proc/self/maps").read_text()
    assert stock_folder in loaded and "libjit_" in loaded
    turns: list[tuple[float, float]] = []
    while sum(map(sum, turns)) < RUN_SECONDS:
        turns.append((once(ours)[0], once(theirs)[0]))
    return {"ours": median(t[0] for t in turns), "theirs": median(t[1] for t in turns)}


def inline() -> dict[str, float]:
    x, out = torch.arange(8.0), torch.zeros(8)
    seconds, library = once(lambda: kninja.load_inline(PLAIN))
    library.scale(x, out, 8)
    assert out.equal(2 * x)
    return {"seconds": seconds}


def ffi_inline() -> dict[str, float]:
    """Empty if apache-tvm-ffi is not installed."""
    if not importlib.util.find_spec("tvm_ffi"):
        return {}
    load = importlib.import_module("tvm_ffi.cpp").load_inline
    build = functools.partial(load, "scale", cpp_sources=FFI, functions="scale")
    x, out = torch.arange(8.0), torch.zeros(8)
    seconds, library = once(build)
    scale = library.scale
    scale(x, out, 8)
    assert out.equal(2 * x)
    return {
        "seconds": seconds,
        "hit": typical(build, 2),
        "call": typical(lambda: scale(x, out, 8), 5000),
    }


def hit(copy: str) -> dict[str, float]:
    """ctypes gets the arrays' addresses, and checks nothing."""
    library = kninja.load_inline(PLAIN)
    Path(copy).write_bytes(Path(library.path).read_bytes())
    del library
    found = {
        "hit": typical(lambda: kninja.load_inline(PLAIN), 20),
        "dlopen": typical(lambda: _ctypes.dlclose(_ctypes.dlopen(copy)), 20),
    }
    ours, theirs = kninja.load_inline(PLAIN).scale, ctypes.CDLL(copy).scale
    theirs.argtypes, theirs.restype = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_long], None
    x, out = torch.arange(8.0).numpy(), torch.zeros(8).numpy()
    tensors = torch.arange(8.0), torch.zeros(8)
    return found | {
        "tensors": typical(lambda: ours(*tensors, 8), 5000),
        "call": typical(lambda: ours(x, out, 8), 5000),
        "ctypes": typical(lambda: theirs(x.ctypes.data, out.ctypes.data, 8), 5000),
    }


MEASURES: dict[str, Callable[..., dict[str, float]]] = {
    "native": native,
    "model": model,
    "autotune": autotune,
    "run": run_time,
    "inline": inline,
    "ffi": ffi_inline,
    "hit": hit,
}
with_kninja = sys.argv[1] == "kninja"
if with_kninja:
    kninja.torch.enable()
print(json.dumps(MEASURES[sys.argv[2]](*sys.argv[3:])))
