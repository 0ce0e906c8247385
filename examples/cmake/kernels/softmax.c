// Softmax over each row. The width is a constant, so that the compiler can unroll the loops.
#include <math.h>

void softmax(const float* in, float* out, int rows) {
  for (int row = 0; row < rows; ++row, in += WIDTH, out += WIDTH) {
    float largest = in[0];
    for (int i = 1; i < WIDTH; ++i) largest = fmaxf(largest, in[i]);
    float sum = 0;
    for (int i = 0; i < WIDTH; ++i) {
      out[i] = expf(in[i] - largest);
      sum += out[i];
    }
    for (int i = 0; i < WIDTH; ++i) out[i] /= sum;
  }
}
