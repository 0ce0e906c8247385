// The main() of a C++ Halide generator. It does without Halide.h, which takes seconds to compile.
#include <cstring>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

// NOLINTNEXTLINE(readability-identifier-naming)
namespace Halide::Internal {
__attribute__((weak)) int generate_filter_main(int count, char** arguments);
// Before Halide 15.
__attribute__((weak)) int generate_filter_main(int count, char** arguments, std::ostream& errors);
}  // namespace Halide::Internal

namespace {

int run(int count, char** arguments) {
  int (*const current)(int, char**) = Halide::Internal::generate_filter_main;
  if (current != nullptr) return current(count, arguments);
  std::string choose = "-s";
  std::string enable = "auto_schedule=true";
  std::vector<char*> older;
  for (int i = 0; i < count; ++i) {
    if (std::string(arguments[i]).rfind("autoscheduler=", 0) == 0) {
      older.insert(older.end(), {choose.data(), std::strchr(arguments[i], '=') + 1, enable.data()});
    } else {
      older.push_back(arguments[i]);
    }
  }
  return Halide::Internal::generate_filter_main(static_cast<int>(older.size()), older.data(),
                                                std::cerr);
}

}  // namespace

int main(int count, char** arguments) {
  try {
    return run(count, arguments);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
