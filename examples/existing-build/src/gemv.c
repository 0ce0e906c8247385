#include "simd.h"
#include "vecmath.h"

void vm_gemv(const float* matrix, const float* x, float* out, size_t rows, size_t n) {
  for (size_t row = 0; row < rows; ++row) {
    f32x4 total = splat(0);
    for (size_t i = 0; i < n; i += 4) total += load(matrix + row * n + i) * load(x + i);
    out[row] = add_lanes(total);
  }
}
