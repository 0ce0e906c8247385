#include <algorithm>

// For each row of `stride` scores, the index of the highest among the first `classes`.
extern "C" void argmax(const float* scores, int* best, int samples, int classes, int stride) {
  for (int sample = 0; sample < samples; ++sample) {
    const float* row = scores + sample * stride;
    best[sample] = static_cast<int>(std::max_element(row, row + classes) - row);
  }
}
