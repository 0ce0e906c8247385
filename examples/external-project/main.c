// Approximates exp on [0, 1) by its Taylor series, and holds each variant to the series' own bound.
#include <math.h>
#include <stdio.h>

#include "ops.h"

enum { kCount = 1000, kTerms = 9 };

static int check(void (*horner)(const float*, const float*, float*, int), int degree) {
  float coefficients[kTerms] = {1};
  for (int i = 1; i < kTerms; ++i) coefficients[i] = coefficients[i - 1] / (float)i;
  float x[kCount];
  float y[kCount] = {0};
  for (int i = 0; i < kCount; ++i) x[i] = (float)i / kCount;
  horner(coefficients, x, y, kCount);

  const float bound = expf(1) * coefficients[degree + 1];
  int wrong = 0;
  for (int i = 0; i < kCount; ++i) wrong += !(fabsf(y[i] - expf(x[i])) < bound);
  printf("horner_%d: %d of %d values are within %.1e\n", degree, kCount - wrong, kCount, bound);
  return wrong;
}

int main(void) { return check(horner_3, 3) + check(horner_7, 7) != 0; }
