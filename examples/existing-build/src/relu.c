#include "simd.h"
#include "vecmath.h"

void vm_relu(const float* x, float* out, size_t n) {
  for (size_t i = 0; i < n; i += 4) store(out + i, max4(load(x + i), splat(0)));
}
