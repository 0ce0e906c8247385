// A dot product with as many lanes as the ISA has. `Lanes` and its members have the same names in
// every build, and other code in each.
#include <cstring>

#if defined(CPU_CAPABILITY_AVX512)
constexpr int kLanes = 16;
#elif defined(CPU_CAPABILITY_AVX2)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif

struct Lanes {
  using Vector = float __attribute__((vector_size(kLanes * sizeof(float))));
  Vector sums{};

  __attribute__((noinline)) void add_products(const float* a, const float* b, int blocks) {
    for (int block = 0; block < blocks; ++block) {
      Vector x;
      Vector y;
      std::memcpy(&x, a + block * kLanes, sizeof(x));
      std::memcpy(&y, b + block * kLanes, sizeof(y));
      sums += x * y;
    }
  }
};

extern "C" int lanes() { return kLanes; }

extern "C" float dot(const float* a, const float* b, int count) {
  Lanes wide;
  wide.add_products(a, b, count / kLanes);
  float sum = 0;
  for (int i = 0; i < kLanes; ++i) sum += wide.sums[i];
  for (int i = count - count % kLanes; i < count; ++i) sum += a[i] * b[i];
  return sum;
}
