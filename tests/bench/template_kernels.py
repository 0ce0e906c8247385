"""Generates 32 fused kernels over sources/lazy.h, as a tensor compiler would emit them.

Every file has its own `kColumns`, `Params`, `activation` and `process_row`, with its own meaning.
"""

from itertools import product

_ACTIVATIONS = {
    "relu": "lazy::max(x * p.scale, 0.0f)",
    "leaky": "lazy::max(x, x * (0.1f * p.scale))",
    "sigmoid": "1.0f / (1.0f + lazy::exp(x * -p.scale))",
    "silu": "x / (1.0f + lazy::exp(x * -p.scale))",
    "gelu": "x / (1.0f + lazy::exp((x + x * x * x * 0.044715f) * (-1.5958f * p.scale)))",
    "hswish": "x * lazy::min(lazy::max(x * p.scale + 3.0f, 0.0f), 6.0f) / 6.0f",
    "softsign": "x / (p.scale + lazy::abs(x))",
    "isru": "x / lazy::sqrt(x * x * p.scale + 1.0f)",
}
_ROWS = {
    "gated": """\
  y = activation(a, p) * b + p.shift;""",
    "softmax": """\
  y = activation(a + b, p);
  y = lazy::exp(y - lazy::maximum(y));
  y = y / lazy::sum(y);""",
    "layernorm": """\
  y = activation(a, p) + b;
  const auto centered = y - lazy::sum(y) / kColumns;
  const float variance = lazy::sum(centered * centered) / kColumns;
  y = centered / std::sqrt(variance + 1e-5f) + p.shift;""",
    "rmsnorm": """\
  const float scale = 1.0f / std::sqrt(lazy::sum(a * a) / kColumns + 1e-5f);
  y = activation(a * scale * b + p.shift, p);""",
}


def _source(name: str, activation: str, row: str, index: int) -> str:
    return f"""\
#include "lazy.h"

namespace {{

constexpr int kColumns = {(64, 100, 256, 768, 1000)[index % 5]};

struct Params {{
  float scale = {1 + index / 64}f;
  float shift = {index / 128}f;
}};

template <class X>
auto activation(const X& x, const Params& p) {{
  return {activation};
}}

void process_row(lazy::Input a, lazy::Input b, lazy::Output y, const Params& p) {{
{row}
}}

}}  // namespace

extern "C" void {name}(const float* a, const float* b, float* out, int n) {{
  const Params params;
  for (int i = 0; i + kColumns <= n; i += kColumns) {{
    process_row({{a + i, kColumns}}, {{b + i, kColumns}}, {{out + i, kColumns}}, params);
  }}
}}
"""


def template_kernels() -> list[tuple[str, str]]:
    """Each kernel's symbol and source."""
    kernels = []
    for index, (row, activation) in enumerate(product(_ROWS, _ACTIVATIONS)):
        name = f"{row}_{activation}"
        kernels.append((name, _source(name, _ACTIVATIONS[activation], _ROWS[row], index)))
    return kernels
