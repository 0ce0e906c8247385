#include <algorithm>

// c[m][n] = a[m][k] * b[k][n] on the CPU.
extern "C" void matmul_reference(const double* a, const double* b, double* c, int m, int n, int k) {
  std::fill_n(c, m * n, 0.0);
  for (int row = 0; row < m; ++row) {
    for (int i = 0; i < k; ++i) {
      for (int column = 0; column < n; ++column) {
        c[row * n + column] += a[row * k + i] * b[i * n + column];
      }
    }
  }
}
