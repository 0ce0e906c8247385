// Compares each variant with softmax by its definition, in double precision.
#include <math.h>
#include <stdio.h>

#include "ops.h"

enum { kCount = 1024 };

static int check(void (*softmax)(const float*, float*, int), int width) {
  float in[kCount];
  float out[kCount] = {0};
  // Large enough to overflow a float, unless the kernel subtracts each row's maximum.
  for (int i = 0; i < kCount; ++i) in[i] = 100 + 5 * sinf((float)i);
  softmax(in, out, kCount / width);

  int wrong = 0;
  for (int row = 0; row < kCount; row += width) {
    double sum = 0;
    for (int i = row; i < row + width; ++i) sum += exp((double)in[i]);
    for (int i = row; i < row + width; ++i) {
      wrong += !(fabs(out[i] - exp((double)in[i]) / sum) < 1e-6);
    }
  }
  printf("softmax_%d: %d of %d values are right\n", width, kCount - wrong, kCount);
  return wrong;
}

int main(void) { return check(softmax_4, 4) + check(softmax_64, 64) != 0; }
