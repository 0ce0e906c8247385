#include <math.h>

// Gives each row a mean of 0 and a variance of 1, then scales and shifts it, in place.
void layer_norm(float* rows, int count, int width, const float* gain, const float* bias,
                float epsilon) {
  for (int row = 0; row < count; ++row, rows += width) {
    float mean = 0;
    for (int i = 0; i < width; ++i) mean += rows[i];
    mean /= (float)width;

    float variance = 0;
    for (int i = 0; i < width; ++i) variance += (rows[i] - mean) * (rows[i] - mean);
    const float scale = 1 / sqrtf(variance / (float)width + epsilon);

    for (int i = 0; i < width; ++i) rows[i] = (rows[i] - mean) * scale * gain[i] + bias[i];
  }
}
