// Compares each kernel with scalar code. The inputs are small whole numbers, so nothing is rounded.
#include <stdio.h>

#include "vecmath.h"

enum { kSize = 16 };

static int wrong = 0;

#define EXPECT(call, expected)               \
  do {                                       \
    call;                                    \
    for (int i = 0; i < kSize; ++i) {        \
      if (out[i] == (expected)) continue;    \
      printf("wrong at %d: %s\n", i, #call); \
      ++wrong;                               \
    }                                        \
  } while (0)

int main(void) {
  const float terms[] = {2, -3, 1};
  float x[kSize], y[kSize], out[kSize], shift[kSize * kSize] = {0};
  float sum = 0, dot = 0;
  for (int i = 0; i < kSize; ++i) {
    x[i] = (float)(i - 6);
    y[i] = (float)(i * 7 % 5);
    shift[i * kSize + (i + 1) % kSize] = 2;
    sum += x[i];
    dot += x[i] * y[i];
  }
  EXPECT(vm_add(x, y, out, kSize), x[i] + y[i]);
  EXPECT(vm_axpy(3, x, y, out, kSize), 3 * x[i] + y[i]);
  EXPECT(vm_clamp(x, -2, 5, out, kSize), x[i] < -2 ? -2 : x[i] > 5 ? 5 : x[i]);
  EXPECT(vm_gemv(shift, x, out, kSize, kSize), 2 * x[(i + 1) % kSize]);
  EXPECT(vm_maximum(x, y, out, kSize), x[i] > y[i] ? x[i] : y[i]);
  EXPECT(vm_multiply(x, y, out, kSize), x[i] * y[i]);
  EXPECT(vm_polynomial(terms, 3, x, out, kSize), 2 * x[i] * x[i] - 3 * x[i] + 1);
  EXPECT(vm_relu(x, out, kSize), x[i] > 0 ? x[i] : 0);
  if (vm_sum(x, kSize) != sum || vm_dot(x, y, kSize) != dot) {
    puts("wrong: vm_sum or vm_dot");
    ++wrong;
  }
  if (wrong == 0) puts("ok: all 10 kernels give the right values");
  return wrong != 0;
}
