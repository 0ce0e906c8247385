#include "simd.h"
#include "vecmath.h"

void vm_axpy(float a, const float* x, const float* y, float* out, size_t n) {
  for (size_t i = 0; i < n; i += 4) store(out + i, splat(a) * load(x + i) + load(y + i));
}
