#ifndef T
#define T float
#endif

/* The mean of each run of `width` values. `out` has `count` values, and `x` width - 1 more. */
void smooth(const T* x, T* out, long count, long width) {
  for (long i = 0; i < count; ++i) out[i] = 0;
  for (long offset = 0; offset < width; ++offset) {
    for (long i = 0; i < count; ++i) out[i] += x[i + offset] / (T)width;
  }
}
