"""Builds kernels from Python, and calls them with NumPy arrays."""

import numpy as np

import kninja

SOURCE = """
#include <cmath>
#include <cstdint>

extern "C" void normalize(const T* rows, T* out, int64_t count, int64_t width) {
  for (int64_t row = 0; row < count; ++row, rows += width, out += width) {
    T squares = 0;
    for (int64_t i = 0; i < width; ++i) squares += rows[i] * rows[i];
    for (int64_t i = 0; i < width; ++i) out[i] = rows[i] / std::sqrt(squares / width);
  }
}
"""

library = kninja.load_inline(
    SOURCE, entry="normalize", variants={"T": ["float", "double"]}, isa="native"
)
for function, dtype in (
    (library.normalize_float, "float32"),
    (library.normalize_double, "float64"),
):
    rows = np.random.default_rng(1).normal(size=(50, 300)).astype(dtype)
    out = np.empty_like(rows)
    function(rows, out, *rows.shape)
    np.testing.assert_allclose(out, rows / np.sqrt((rows**2).mean(1, keepdims=True)), rtol=1e-5)
    print(f"ok: {dtype}")

try:
    library.normalize_float(rows, out, *rows.shape)
except TypeError as error:
    print(f"ok, refused: {error}")
else:
    raise SystemExit("WRONG: an array of the wrong dtype was taken")
