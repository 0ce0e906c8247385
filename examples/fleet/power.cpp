#include <algorithm>

extern "C" void power(const double* x, double* out, long n) {
  std::transform(x, x + n, out, [](double value) {
    double result = 1;
    for (int i = 0; i < EXPONENT; ++i) result *= value;
    return result;
  });
}
