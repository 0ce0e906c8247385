// Tells kninja how to call a variant, and what it must compute.
#include <kninja_harness.h>

static long m, n, k;
static const float *a, *b;
static float* c;

void kninja_setup(void) {
  m = kninja_value("m");
  n = kninja_value("n");
  k = kninja_value("k");
  a = kninja_input(KNINJA_FLOAT32, m * k);
  b = kninja_input(KNINJA_FLOAT32, k * n);
  c = kninja_output(KNINJA_FLOAT32, m * n);
}

void kninja_reference(void) {
  for (long row = 0; row < m; ++row) {
    for (long column = 0; column < n; ++column) {
      double sum = 0;
      for (long i = 0; i < k; ++i) sum += (double)a[row * k + i] * b[i * n + column];
      c[row * n + column] = (float)sum;
    }
  }
}

void kninja_run(void* entry) {
  ((void (*)(const float*, const float*, float*, long, long, long))entry)(a, b, c, m, n, k);
}
