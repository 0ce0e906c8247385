#include "simd.h"
#include "vecmath.h"

void vm_clamp(const float* x, float low, float high, float* out, size_t n) {
  for (size_t i = 0; i < n; i += 4)
    store(out + i, min4(max4(load(x + i), splat(low)), splat(high)));
}
