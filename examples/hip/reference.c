#include <math.h>

// The softmax of each row, in place, on the CPU.
void softmax_reference(float* matrix, int rows, int columns) {
  for (int index = 0; index < rows; ++index) {
    float* row = matrix + index * columns;
    float highest = -INFINITY;
    for (int i = 0; i < columns; ++i) highest = fmaxf(highest, row[i]);
    float total = 0;
    for (int i = 0; i < columns; ++i) total += expf(row[i] - highest);
    for (int i = 0; i < columns; ++i) row[i] = expf(row[i] - highest) / total;
  }
}
