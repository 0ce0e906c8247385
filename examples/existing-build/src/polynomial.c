#include "simd.h"
#include "vecmath.h"

void vm_polynomial(const float* terms, size_t count, const float* x, float* out, size_t n) {
  for (size_t i = 0; i < n; i += 4) {
    f32x4 value = splat(0);
    for (size_t term = 0; term < count; ++term) value = value * load(x + i) + splat(terms[term]);
    store(out + i, value);
  }
}
