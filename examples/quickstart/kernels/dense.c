// A fully connected layer. The manifest picks the tile: ROWS samples by two vectors of LANES.
#include <string.h>

typedef float Vector __attribute__((vector_size(LANES * sizeof(float))));
typedef int Mask __attribute__((vector_size(LANES * sizeof(int))));

// y = x * weights + bias, then max(y, 0) if `relu`. All matrices are row-major.
// `samples` must be a multiple of ROWS, and `outputs` a multiple of 2 * LANES.
void dense(const float* x, const float* weights, const float* bias, float* y, int samples,
           int inputs, int outputs, int relu) {
  for (int sample = 0; sample < samples; sample += ROWS) {
    for (int column = 0; column < outputs; column += 2 * LANES) {
      Vector sums[ROWS][2];
      for (int row = 0; row < ROWS; ++row) memcpy(sums[row], bias + column, sizeof sums[row]);

      for (int input = 0; input < inputs; ++input) {
        Vector low, high;
        memcpy(&low, weights + input * outputs + column, sizeof low);
        memcpy(&high, weights + input * outputs + column + LANES, sizeof high);
        for (int row = 0; row < ROWS; ++row) {
          const float value = x[(sample + row) * inputs + input];
          sums[row][0] += value * low;
          sums[row][1] += value * high;
        }
      }

      for (int row = 0; row < ROWS; ++row) {
        for (int half = 0; half < 2; ++half) {
          Vector sum = sums[row][half];
          if (relu) sum = (Vector)((Mask)sum & (sum > 0));
          memcpy(y + (sample + row) * outputs + column + half * LANES, &sum, sizeof sum);
        }
      }
    }
  }
}
