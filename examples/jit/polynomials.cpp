// Generates a kernel for each of 32 polynomials, builds them together, and checks their values.
#include <kninja/kninja.h>

#include <cstdio>
#include <string>
#include <vector>

namespace {

constexpr int kDegrees = 32;

/// 1 + x + ... + x^degree, unrolled.
std::string source_for(int degree) {
  std::string sum = "1";
  for (int i = 0; i < degree; ++i) sum = "std::fma(" + sum + ", x, 1)";
  return "#include <cmath>\nextern \"C\" double evaluate(double x) { return " + sum + "; }";
}

}  // namespace

int main() try {
  std::vector<kninja::Spec> specs(kDegrees);
  for (int degree = 0; degree < kDegrees; ++degree) specs[degree].sources = {{source_for(degree)}};
  const std::vector<kninja::Future> futures = kninja::submit_all(specs);
  size_t shown = 0;
  futures.back().wait([&](kninja::KernelCount count) {
    if (count.done > shown) std::printf("compiled %zu of %zu\n", shown = count.done, count.total);
  });

  size_t compiled = 0;
  for (int degree = 0; degree < kDegrees; ++degree) {
    const kninja::Library library = futures[degree].get();
    const double found = library.function<double(double)>("evaluate")(2);
    if (found != static_cast<double>((2ULL << degree) - 1)) {
      std::printf("WRONG: degree %d gives %g\n", degree, found);
      return 1;
    }
    compiled += futures[degree].compiled();
  }
  std::printf("ok: %d polynomials, of which %zu were compiled\n", kDegrees, compiled);
} catch (const kninja::BuildError& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
