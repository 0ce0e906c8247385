#include <stddef.h>

// Each row of `out` is the sum of a token's embedding, its position's and the segment's.
void look_up(const int* tokens, int count, int width, const float* words, const float* positions,
             const float* segment, float* restrict out) {
  for (int row = 0; row < count; ++row) {
    const float* word = words + (size_t)tokens[row] * width;
    const float* position = positions + (size_t)row * width;
    for (int i = 0; i < width; ++i) *out++ = word[i] + position[i] + segment[i];
  }
}
