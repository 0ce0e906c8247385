/* Python's integer arithmetic on 64 bits, for generated guards. Each of these that has a `result`
 * returns whether there is one. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline bool kninja_add(int64_t a, int64_t b, int64_t* result) {
  return !__builtin_add_overflow(a, b, result);
}

static inline bool kninja_subtract(int64_t a, int64_t b, int64_t* result) {
  return !__builtin_sub_overflow(a, b, result);
}

static inline bool kninja_multiply(int64_t a, int64_t b, int64_t* result) {
  return !__builtin_mul_overflow(a, b, result);
}

static inline bool kninja_divide(int64_t a, int64_t b, int64_t* result) {
  if (b == 0 || (a == INT64_MIN && b == -1)) return false;
  *result = a / b - (a % b != 0 && (a < 0) != (b < 0));
  return true;
}

static inline bool kninja_ceildiv(int64_t a, int64_t b, int64_t* result) {
  if (!kninja_divide(a, b, result)) return false;
  *result += a % b != 0;
  return true;
}

static inline bool kninja_modulo(int64_t a, int64_t b, int64_t* result) {
  if (b == 0) return false;
  *result = b == -1 ? 0 : a % b;
  if (*result != 0 && (*result < 0) != (b < 0)) *result += b;
  return true;
}

static inline bool kninja_power(int64_t a, int64_t b, int64_t* result) {
  if (b < 0) return false;
  if (b > 64) b = 64 + b % 2;
  for (*result = 1; b > 0; --b) {
    if (!kninja_multiply(*result, a, result)) return false;
  }
  return true;
}

static inline bool kninja_shift_left(int64_t a, int64_t b, int64_t* result) {
  if (b < 0 || (b > 63 && a != 0)) return false;
  *result = a == 0 ? 0 : (int64_t)((uint64_t)a << b);
  return a == 0 || *result >> b == a;
}

static inline bool kninja_shift_right(int64_t a, int64_t b, int64_t* result) {
  if (b < 0) return false;
  *result = a >> (b > 63 ? 63 : b);
  return true;
}

static inline bool kninja_next_power_of_2(int64_t a, int64_t* result) {
  if (a > INT64_C(1) << 62) return false;
  *result = a <= 1 ? 1 : INT64_C(1) << (64 - __builtin_clzll((uint64_t)a - 1));
  return true;
}

/* How many times the larger size is the smaller. */
static inline double kninja_apart(int64_t a, int64_t b) {
  const double ratio = (double)(a < 1 ? 1 : a) / (double)(b < 1 ? 1 : b);
  return ratio < 1 ? 1 / ratio : ratio;
}
