#include <stdio.h>

void power_2(const double* x, double* out, long n);
void power_7(const double* x, double* out, long n);

int main(void) {
  const double three = 3;
  double square = 0;
  double seventh = 0;
  power_2(&three, &square, 1);
  power_7(&three, &seventh, 1);
  printf("3^2 = %g, 3^7 = %g\n", square, seventh);
  return square == 9 && seventh == 2187 ? 0 : 1;
}
