"""Loads a built library, to learn what its kernels compute and how long they run."""

import ctypes
import math
import random
import shutil
import tempfile
import time
from array import array
from pathlib import Path

from builders import BenchError
from device_code import cuda_images, hip_images
from workloads import CUDA_ARCH, HIP_ARCH, Workload

Values = dict[str, list[float]]

# No multiple of a vector, so that tails run, and small enough to stay in the second-level cache.
_COUNT = 16384 + 3
_NO_GPU = -1
_Floats = ctypes.c_float * _COUNT


def _random_floats(seed: int, low: float, high: float) -> "ctypes.Array[ctypes.c_float]":
    generator = random.Random(seed)
    return _Floats(*(generator.uniform(low, high) for _ in range(_COUNT)))


_A = _random_floats(1, -2, 2)
_B = _random_floats(2, 0.25, 1.5)
_OUT = _Floats()


class Library:
    def __init__(self, path: Path, workload: Workload):
        self._path = path
        self._workload = workload
        # The loader hands back what it already has under a name, however the file has changed.
        with tempfile.NamedTemporaryFile(suffix=".so", dir=path.parent) as copy:
            shutil.copyfile(path, copy.name)
            try:
                handle = ctypes.CDLL(copy.name)
                self._functions = {symbol: handle[symbol] for symbol in workload.symbols}
            except (OSError, AttributeError) as error:
                raise BenchError(f"cannot load {path}: {error}") from error

    def values(self) -> Values:
        """Each kernel's output on fixed inputs. Empty for GPU kernels where there is no GPU."""
        if self._workload.on_gpu:
            self._check_host_side()
        values = {}
        for symbol, function in self._functions.items():
            ctypes.memset(_OUT, 0, ctypes.sizeof(_OUT))
            status = function(_A, _B, _OUT, _COUNT)
            if self._workload.on_gpu and status == _NO_GPU:
                return {}
            if self._workload.on_gpu and status < 0:
                raise BenchError(f"{symbol} in {self._path} failed on the GPU")
            values[symbol] = array("f", bytes(_OUT)).tolist()
            if not any(values[symbol]):
                raise BenchError(f"{symbol} in {self._path} wrote nothing")
        return values

    def best_time(self, symbol: str, calls: int = 20) -> float:
        function = self._functions[symbol]
        best = math.inf
        for _ in range(calls):
            start = time.perf_counter()
            function(_A, _B, _OUT, _COUNT)
            best = min(best, time.perf_counter() - start)
        return best

    def _check_host_side(self) -> None:
        if self._workload.language == "cuda":
            has_code = ("elf", CUDA_ARCH) in cuda_images(self._path)
        else:
            has_code = any(arch == HIP_ARCH and code for arch, code in hip_images(self._path))
        if not has_code:
            raise BenchError(f"{self._path} lacks device code for the requested arch")
        for variant in self._workload.variants:
            tiles = self._functions[variant.symbol](None, None, None, _COUNT)
            if tiles != math.ceil(_COUNT / (variant.block * variant.items)):
                raise BenchError(f"{variant.symbol} in {self._path} has another variant's tile")


def differing(first: Values, second: Values) -> list[str]:
    """The kernels whose values differ by more than the choice of fused multiply-adds explains."""

    def same(xs: list[float], ys: list[float]) -> bool:
        pairs = zip(xs, ys, strict=True)
        return xs == ys or all(math.isclose(x, y, rel_tol=1e-5, abs_tol=1e-5) for x, y in pairs)

    return [symbol for symbol in first if not same(first[symbol], second[symbol])]


def run_time_ratios(first: Library, second: Library, symbols: list[str]) -> dict[str, float]:
    """Each kernel's best time in `first` over that in `second`, taken in alternation."""
    times: dict[str, list[tuple[float, float]]] = {symbol: [] for symbol in symbols}
    for _ in range(15):
        for symbol in symbols:
            times[symbol].append((first.best_time(symbol), second.best_time(symbol)))
    return {s: min(a for a, _ in pairs) / min(b for _, b in pairs) for s, pairs in times.items()}
