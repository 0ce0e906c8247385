"""Calls XNNPACK's element-wise kernels and float products, and compares them with formulas."""

import ctypes
import math
import operator
import random
import re
import struct
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from builders import BenchError, compiler_name, timed
from source_tree import plain_environment
from value_checks import Built, exported

Kernel = Callable[..., object]
Test = Callable[[Kernel], tuple[list[float], list[float]]]
"""Gives the kernel's values and the right ones."""

# No multiple of a vector, so that tails run.
_COUNT = 203
# Kernels may read a little past the end.
_SPARE = 64
_FORMATS = {"f16": "e", "f32": "f"}
_CPU_FLAGS = {"sse41": "sse4_1", "fma3": "fma", "avx512skx": "avx512vl"}

_UNARY: dict[str, Callable[[float], float]] = {
    "abs": abs,
    "cvt": float,
    "gelu": lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2,
    "hswish": lambda x: x * min(max(x + 3, 0), 6) / 6,
    "log": math.log,
    "neg": operator.neg,
    "rndd": math.floor,
    "rndne": round,
    "rndu": math.ceil,
    "rndz": math.trunc,
    "rsqrt": lambda x: 1 / math.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
    "sqr": lambda x: x * x,
    "sqrt": math.sqrt,
    "tanh": math.tanh,
}
_BINARY: dict[str, Callable[[float, float], float]] = {
    "add": operator.add,
    "copysign": math.copysign,
    "div": operator.truediv,
    "max": max,
    "min": min,
    "mul": operator.mul,
    "prelu": lambda x, slope: x * slope if x < 0 else x,
    "sqrdiff": lambda x, y: (x - y) ** 2,
    "sub": operator.sub,
}


def _numbers(seed: int, count: int, positive: bool = False) -> list[float]:
    """None is zero, and all are exact in half precision."""
    generator, signs = random.Random(seed), [1] if positive else [1, -1]
    return [generator.choice(signs) * generator.randint(16, 256) / 64 for _ in range(count)]


def _buffer(kind: str, values: list[float]) -> "ctypes.Array[ctypes.c_char]":
    data = struct.pack(f"{len(values)}{_FORMATS[kind]}", *values)
    return ctypes.create_string_buffer(data, len(data) + _SPARE)


def _element_wise(kernel: Kernel, source: str, result: str, *inputs: list[float]) -> list[float]:
    output = _buffer(result, [math.nan] * _COUNT)
    size = ctypes.c_size_t(_COUNT * struct.calcsize(_FORMATS[source]))
    kernel(size, *(_buffer(source, values) for values in inputs), output, _buffer(source, []))
    return list(struct.unpack_from(f"{_COUNT}{_FORMATS[result]}", output.raw))


def _unary(source: str, result: str, name: str, kernel: Kernel) -> tuple[list[float], list[float]]:
    xs = _numbers(1, _COUNT, positive=name in ("log", "rsqrt", "sqrt"))
    return _element_wise(kernel, source, result, xs), [_UNARY[name](x) for x in xs]


def _binary(
    kind: str, name: str, swapped: bool, constant: bool, kernel: Kernel
) -> tuple[list[float], list[float]]:
    xs, ys = _numbers(1, _COUNT), _numbers(2, 1) * _COUNT if constant else _numbers(2, _COUNT)
    right = map(_BINARY[name], *((ys, xs) if swapped else (xs, ys)))
    return _element_wise(kernel, kind, kind, xs, ys), list(right)


def _product(rows: int, columns: int, kernel: Kernel) -> tuple[list[float], list[float]]:
    """One tile. Packed weights are a row of biases, then a row for each step of the sum."""
    depth, limit = 13, 20.0
    a, packed = _numbers(1, rows * depth), _numbers(2, (depth + 1) * columns)
    right = [
        packed[j] + sum(a[i * depth + k] * packed[(k + 1) * columns + j] for k in range(depth))
        for i in range(rows)
        for j in range(columns)
    ]
    # The kernels load their weights from aligned addresses.
    room = _buffer("f32", [0.0] * (len(packed) + 16))
    weights = ctypes.c_void_p(-(-ctypes.addressof(room) // 64) * 64)
    ctypes.memmove(weights, _buffer("f32", packed), 4 * len(packed))
    size, output = ctypes.c_size_t, _buffer("f32", [math.nan] * len(right))
    shape = size(rows), size(columns), size(4 * depth)
    stride, bounds = size(4 * columns), _buffer("f32", [-limit, limit])
    kernel(*shape, _buffer("f32", a), size(4 * depth), weights, output, stride, stride, bounds)
    found = struct.unpack_from(f"{len(right)}f", output.raw)
    return list(found), [min(max(value, -limit), limit) for value in right]


def _test_for(operation: str) -> Test | None:
    kind = "(f16|f32)"
    if found := re.fullmatch(rf"xnn_{kind}(?:_{kind})?_v({'|'.join(_UNARY)})_ukernel", operation):
        return partial(_unary, found[1], found[2] or found[1], found[3])
    if found := re.fullmatch(rf"xnn_{kind}_v(r?)({'|'.join(_BINARY)})(c?)_ukernel", operation):
        return partial(_binary, found[1], found[3], bool(found[2]), bool(found[4]))
    if found := re.fullmatch(r"xnn_f32_gemm_minmax_ukernel_(\d+)x(\d+)", operation):
        return partial(_product, int(found[1]), int(found[2]))
    return None


def _load(symbols: list[str], built: Built) -> dict[str, Kernel]:
    """The kernels are hidden symbols, so a table of their addresses is linked with them."""
    table = built.scratch / "table.c"
    declarations = "".join(f"void {symbol}(void);\n" for symbol in symbols)
    table.write_text(f"{declarations}void (*table[])(void) = {{{', '.join(symbols)}}};\n")
    # The loader hands back what it already has under a name, so each library gets a new one.
    with tempfile.NamedTemporaryFile(suffix=".so", dir=built.scratch) as library:
        inputs = map(str, [table, *built.others, built.archive])
        link = [compiler_name("c"), "-shared", "-fPIC", *inputs, "-lm", "-o", library.name]
        timed(link, plain_environment())
        handle = ctypes.CDLL(library.name)
    addresses = (ctypes.c_void_p * len(symbols)).in_dll(handle, "table")
    return dict(zip(symbols, map(ctypes.CFUNCTYPE(None), addresses), strict=True))


def check(built: Built) -> str:
    cpu = {"scalar", *Path("/proc/cpuinfo").read_text().split()}
    symbols = sorted(s for path in [built.archive, *built.others] for s in exported(path))
    kernels = [symbol for symbol in symbols if "_ukernel" in symbol]
    tests = {}
    for symbol in kernels:
        operation, _, variant = symbol.partition("__")
        isa = variant.partition("_")[0]
        if _CPU_FLAGS.get(isa, isa) in cpu and (test := _test_for(operation)):
            tests[symbol] = test
    if not tests:
        raise BenchError("this CPU can run none of the kernels that have a formula")
    for symbol, kernel in _load(list(tests), built).items():
        tolerance = 4e-3 if "f16" in symbol else 2e-5
        for found, right in zip(*tests[symbol](kernel), strict=True):
            if not math.isclose(found, right, rel_tol=tolerance, abs_tol=tolerance):
                raise BenchError(f"{symbol} gives {found}, not {right}")
    return f"{len(tests)} of {len(kernels)} kernels were run against formulas"
