// Evaluates a polynomial of a fixed degree at many points. The constant term comes first.
void horner(const float* coefficients, const float* x, float* y, int count) {
  for (int i = 0; i < count; ++i) {
    float sum = coefficients[DEGREE];
    for (int power = DEGREE - 1; power >= 0; --power) sum = sum * x[i] + coefficients[power];
    y[i] = sum;
  }
}
