#include "simd.h"
#include "vecmath.h"

float vm_dot(const float* x, const float* y, size_t n) {
  f32x4 total = splat(0);
  for (size_t i = 0; i < n; i += 4) total += load(x + i) * load(y + i);
  return add_lanes(total);
}
