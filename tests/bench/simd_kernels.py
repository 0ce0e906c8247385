"""Generates 200 AVX2 microkernels in five families, unrolled as an inference library's are.

Each file stands alone and carries its own copy of the static helpers that it uses.
"""

from collections.abc import Iterable
from itertools import product

_HELPERS = {
    "tail_mask": """
static const int32_t mask_table[14] = {-1, -1, -1, -1, -1, -1, -1, 0, 0, 0, 0, 0, 0, 0};

static inline __m256i tail_mask(int count) {
  return _mm256_loadu_si256((const __m256i*)&mask_table[7 - count]);
}
""",
    "exp_approx": """
static inline __m256 exp_approx(__m256 x) {
  const __m256 k = _mm256_round_ps(_mm256_mul_ps(x, _mm256_set1_ps(1.44269504f)), 0);
  const __m256 r = _mm256_fnmadd_ps(k, _mm256_set1_ps(0.69314718f), x);
  __m256 p = _mm256_set1_ps(1.0f / 120);
  p = _mm256_fmadd_ps(p, r, _mm256_set1_ps(1.0f / 24));
  p = _mm256_fmadd_ps(p, r, _mm256_set1_ps(1.0f / 6));
  p = _mm256_fmadd_ps(p, r, _mm256_set1_ps(0.5f));
  p = _mm256_fmadd_ps(p, r, _mm256_set1_ps(1.0f));
  p = _mm256_fmadd_ps(p, r, _mm256_set1_ps(1.0f));
  const __m256i exponent = _mm256_slli_epi32(_mm256_cvtps_epi32(k), 23);
  return _mm256_castsi256_ps(_mm256_add_epi32(_mm256_castps_si256(p), exponent));
}
""",
    "clamp": """
static inline __m256 clamp(__m256 x, float low, float high) {
  return _mm256_min_ps(_mm256_max_ps(x, _mm256_set1_ps(low)), _mm256_set1_ps(high));
}
""",
}

_ONE = "_mm256_set1_ps(1.0f)"
_ZERO = "_mm256_setzero_ps()"
_SIGN = "_mm256_set1_ps(-0.0f)"
_ONE_PLUS_EXP = f"_mm256_add_ps({_ONE}, exp_approx(_mm256_xor_ps({{x}}, {_SIGN})))"

_BINARY = {
    **{op: f"_mm256_{op}_ps({{x}}, {{y}})" for op in ("add", "sub", "mul", "div", "min", "max")},
    "sqrdiff": "_mm256_mul_ps(_mm256_sub_ps({x}, {y}), _mm256_sub_ps({x}, {y}))",
    "prelu": "_mm256_blendv_ps({x}, _mm256_mul_ps({x}, {y}), {x})",
}
_UNARY = {
    "relu6": "clamp({x}, 0.0f, 6.0f)",
    "lrelu": "_mm256_blendv_ps({x}, _mm256_mul_ps({x}, _mm256_set1_ps(0.01f)), {x})",
    "hswish": "_mm256_mul_ps({x}, clamp(_mm256_fmadd_ps({x}, _mm256_set1_ps(1.0f / 6), "
    "_mm256_set1_ps(0.5f)), 0.0f, 1.0f))",
    "softsign": f"_mm256_div_ps({{x}}, _mm256_add_ps({_ONE}, _mm256_andnot_ps({_SIGN}, {{x}})))",
    "exp": "exp_approx({x})",
    "elu": f"_mm256_blendv_ps({{x}}, _mm256_sub_ps(exp_approx({{x}}), {_ONE}), {{x}})",
    "sigmoid": f"_mm256_div_ps({_ONE}, {_ONE_PLUS_EXP})",
    "silu": f"_mm256_div_ps({{x}}, {_ONE_PLUS_EXP})",
}
# How an accumulator takes in one step, and how two accumulators combine.
_REDUCTIONS = {
    "sum": ("_mm256_add_ps({acc}, {x})", "add"),
    "absmax": (f"_mm256_max_ps({{acc}}, _mm256_andnot_ps({_SIGN}, {{x}}))", "max"),
    "sumsq": ("_mm256_fmadd_ps({x}, {x}, {acc})", "add"),
    "dot": ("_mm256_fmadd_ps({x}, {y}, {acc})", "add"),
    "l1": (
        f"_mm256_add_ps({{acc}}, _mm256_andnot_ps({_SIGN}, _mm256_sub_ps({{x}}, {{y}})))",
        "add",
    ),
    "l2": ("_mm256_fmadd_ps(_mm256_sub_ps({x}, {y}), _mm256_sub_ps({x}, {y}), {acc})", "add"),
}


def _block(head: str, lines: Iterable[str]) -> list[str]:
    return [f"{head} {{", *(f"  {line}" for line in lines), "}"]


def _file(name: str, lines: list[str]) -> tuple[str, str]:
    head = f"void {name}(const float* a, const float* b, float* out, int n)"
    function = "\n".join(_block(head, lines))
    helpers = "".join(text for helper, text in _HELPERS.items() if f"{helper}(" in function)
    return name, f"#include <immintrin.h>\n#include <stdint.h>\n{helpers}\n{function}\n"


def _operands(formula: str) -> list[tuple[str, str]]:
    return [(value, array) for value, array in ("xa", "yb") if f"{{{value}}}" in formula]


def _stream(formula: str, unroll: int, step: str, last_step: str) -> list[str]:
    """An unrolled loop, a loop of one vector, then a masked tail. Steps have {u} and {value}."""

    def value(u: int) -> str:
        return formula.format(x=f"x{u}", y=f"y{u}", acc=f"acc{u}")

    lines = ["int i = 0;"]
    for width in sorted({unroll, 1}, reverse=True):
        loads = [
            f"const __m256 {name}{u} = _mm256_loadu_ps({array} + i + {8 * u});"
            for u in range(width)
            for name, array in _operands(formula)
        ]
        steps = [step.format(u=u, value=value(u)) for u in range(width)]
        lines += _block(f"for (; i + {8 * width} <= n; i += {8 * width})", loads + steps)
    tail = ["const __m256i mask = tail_mask(n - i);"]
    for name, array in _operands(formula):
        tail.append(f"const __m256 {name}0 = _mm256_maskload_ps({array} + i, mask);")
    return lines + _block("if (i < n)", [*tail, last_step.format(u=0, value=value(0))])


def _elementwise(name: str, formula: str, unroll: int) -> tuple[str, str]:
    store = "_mm256_storeu_ps(out + i + 8 * {u}, {value});"
    masked_store = "_mm256_maskstore_ps(out + i, mask, {value});"
    return _file(f"{name}_u{8 * unroll}", _stream(formula, unroll, store, masked_store))


def _reduction(name: str, accumulators: int) -> tuple[str, str]:
    formula, combine = _REDUCTIONS[name]
    step = "acc{u} = {value};"
    lines = [f"__m256 acc{u} = {_ZERO};" for u in range(accumulators)]
    lines += _stream(formula, accumulators, step, step)
    lines += [f"acc0 = _mm256_{combine}_ps(acc0, acc{u});" for u in range(1, accumulators)]
    lines += [
        "__m128 r = _mm256_castps256_ps128(acc0);",
        f"r = _mm_{combine}_ps(r, _mm256_extractf128_ps(acc0, 1));",
        f"r = _mm_{combine}_ps(r, _mm_movehl_ps(r, r));",
        f"_mm_store_ss(out, _mm_{combine}_ss(r, _mm_movehdup_ps(r)));",
    ]
    return _file(f"reduce_{name}_acc{accumulators}", lines)


def _gemm(rows: int, vectors: int, unroll: int) -> tuple[str, str]:
    """out[n / 64][64] = a[n / 64][64] * b[64][64], in tiles held in registers."""
    tile = list(product(range(rows), range(vectors)))
    steps = []
    for u in range(unroll):
        for v in range(vectors):
            steps.append(f"const __m256 b{u}_{v} = _mm256_loadu_ps(w + (k + {u}) * 64 + {8 * v});")
        for r in range(rows):
            steps.append(f"const __m256 a{u}_{r} = _mm256_broadcast_ss(x + {64 * r + u} + k);")
        steps += [f"c{r}_{v} = _mm256_fmadd_ps(a{u}_{r}, b{u}_{v}, c{r}_{v});" for r, v in tile]
    body = [
        "const float* x = a + row * 64;",
        "const float* w = b + column;",
        "float* y = out + row * 64 + column;",
        *(f"__m256 c{r}_{v} = {_ZERO};" for r, v in tile),
        *_block(f"for (int k = 0; k < 64; k += {unroll})", steps),
        *(f"_mm256_storeu_ps(y + {64 * r + 8 * v}, c{r}_{v});" for r, v in tile),
    ]
    columns = _block(f"for (int column = 0; column < 64; column += {8 * vectors})", body)
    lines = _block(f"for (int row = 0; row + {rows} <= n / 64; row += {rows})", columns)
    return _file(f"gemm_{rows}x{8 * vectors}_k{unroll}", lines)


def _depthwise(taps: int, vectors: int, accumulators: int) -> tuple[str, str]:
    """A convolution along the pixels of a[n / 64][64], with b[taps][64] for each channel."""
    sums = list(product(range(vectors), range(accumulators)))
    body = ["const float* x = a + pixel * 64 + channel;", "const float* w = b + channel;"]
    body += [f"__m256 s{v}_{s} = {_ZERO};" for v, s in sums]
    for tap, v in product(range(taps), range(vectors)):
        total, at = f"s{v}_{tap % accumulators}", 64 * tap + 8 * v
        factors = f"_mm256_loadu_ps(x + {at}), _mm256_loadu_ps(w + {at})"
        body.append(f"{total} = _mm256_fmadd_ps({factors}, {total});")
    body += [f"s{v}_0 = _mm256_add_ps(s{v}_0, s{v}_{s});" for v, s in sums if s > 0]
    for v in range(vectors):
        place = f"out + pixel * 64 + channel + {8 * v}"
        body.append(f"_mm256_storeu_ps({place}, clamp(s{v}_0, -6.0f, 6.0f));")
    channels = _block(f"for (int channel = 0; channel < 64; channel += {8 * vectors})", body)
    lines = _block(f"for (int pixel = 0; pixel + {taps} <= n / 64; ++pixel)", channels)
    return _file(f"dwconv_{taps}p{8 * vectors}c_acc{accumulators}", lines)


def simd_kernels() -> list[tuple[str, str]]:
    """Each kernel's symbol and source."""
    kernels = []
    for (name, formula), unroll in product(_BINARY.items(), (1, 2, 4, 8)):
        kernels.append(_elementwise(f"v{name}", formula, unroll))
        kernels.append(_elementwise(f"v{name}_minmax", f"clamp({formula}, -1.0f, 1.0f)", unroll))
    for (name, formula), unroll in product(_UNARY.items(), (1, 2, 3, 4, 6)):
        kernels.append(_elementwise(f"v{name}", formula, unroll))
    kernels += [_reduction(name, count) for name, count in product(_REDUCTIONS, (1, 2, 4, 8))]
    kernels += [_gemm(*shape) for shape in product(range(1, 7), (1, 2), (1, 2, 4))]
    kernels += [_depthwise(*shape) for shape in product((3, 4, 5, 9, 16, 25), (1, 2, 4), (1, 2))]
    return kernels


def with_guarded_helpers(source: str) -> str:
    for name, text in _HELPERS.items():
        source = source.replace(text, f"#ifndef HAS_{name}\n#define HAS_{name}{text}#endif\n")
    return source
