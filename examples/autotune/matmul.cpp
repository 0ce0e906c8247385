// A matrix product that keeps ROWS by VECTORS vectors of sums in registers, DEPTH terms at a time.
#include <algorithm>
#include <cstring>

namespace {

using Vector = float __attribute__((vector_size(32)));
constexpr int kLanes = sizeof(Vector) / sizeof(float);

template <int Rows, int Columns, class Element>
void add_tile(const float* a, const float* b, float* c, long n, long k, long depth) {
  constexpr long kWidth = sizeof(Element) == sizeof(Vector) ? kLanes : 1;
  Element sums[Rows][Columns] = {};
  for (long i = 0; i < depth; ++i) {
#pragma GCC unroll 4
    for (long column = 0; column < Columns; ++column) {
      Element factor;
      std::memcpy(&factor, b + i * n + column * kWidth, sizeof factor);
#pragma GCC unroll 8
      for (long row = 0; row < Rows; ++row) sums[row][column] += a[row * k + i] * factor;
    }
  }
#pragma GCC unroll 8
  for (long row = 0; row < Rows; ++row) {
#pragma GCC unroll 4
    for (long column = 0; column < Columns; ++column) {
      Element total;
      std::memcpy(&total, c + row * n + column * kWidth, sizeof total);
      total += sums[row][column];
      std::memcpy(c + row * n + column * kWidth, &total, sizeof total);
    }
  }
}

template <int Rows>
void add_rows(const float* a, const float* b, float* c, long n, long k, long depth) {
  constexpr long kStep = long{VECTORS} * kLanes;
  long at = 0;
  for (; at + kStep <= n; at += kStep)
    add_tile<Rows, VECTORS, Vector>(a, b + at, c + at, n, k, depth);
  for (; at + kLanes <= n; at += kLanes) add_tile<Rows, 1, Vector>(a, b + at, c + at, n, k, depth);
  for (; at < n; ++at) add_tile<Rows, 1, float>(a, b + at, c + at, n, k, depth);
}

}  // namespace

// c[m][n] = a[m][k] * b[k][n]
extern "C" void matmul(const float* a, const float* b, float* c, long m, long n, long k) {
  std::fill_n(c, m * n, 0.0F);
  for (long start = 0; start < k; start += DEPTH) {
    const long depth = std::min<long>(DEPTH, k - start);
    long row = 0;
    for (; row + ROWS <= m; row += ROWS)
      add_rows<ROWS>(a + row * k + start, b + start * n, c + row * n, n, k, depth);
    for (; row < m; ++row)
      add_rows<1>(a + row * k + start, b + start * n, c + row * n, n, k, depth);
  }
}
