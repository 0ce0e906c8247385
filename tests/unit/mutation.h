// Seeded damage to an input, for tests that a reader takes any bytes.
#pragma once

#include <initializer_list>
#include <random>
#include <string>
#include <string_view>

namespace kninja {

/// `text` after a few cuts, copies, changed bytes and insertions of `pieces`.
inline std::string mutated(std::string text, std::initializer_list<std::string_view> pieces,
                           unsigned seed) {
  std::mt19937 random(seed);
  for (unsigned edits = 1 + random() % 6; edits > 0; --edits) {
    const size_t at = random() % (text.size() + 1);
    const size_t length = random() % 12;
    const unsigned choice = random() % 8;
    if (choice == 0) {
      text.resize(at);
    } else if (choice == 1) {
      text.erase(at, length);
    } else if (choice == 2) {
      text.insert(at, text.substr(random() % (text.size() + 1), length));
    } else if (choice == 3) {
      text.replace(at, 1, 1, static_cast<char>(random()));
    } else {
      text.insert(at, pieces.begin()[random() % pieces.size()]);
    }
  }
  return text;
}

inline std::string mutated_source(unsigned seed) {
  return mutated(R"src(#define TILE(n) \
  (n + 1'000)
#include "a.h"  // why
#if __has_include(<b.h>)
#include <b.h>
#endif
namespace a::b { inline namespace v1 { using namespace std; using T = int; } }
template <class T, int N = (1 > 2)> struct [[nodiscard]] S final : B<T> { T x; };
enum E : char { kA = 'a', kB };
static const char *text = R"x(a)")x", (*call)(int);
typedef unsigned word;
bool operator<(S<int> a, S<int> b) noexcept { asm(".incbin \"f\"\101"); return 1e+3; }
extern "C" { __attribute__((used)) int kernel(const float* p, word n[4]) { return 0; /* } */ } }
)src",
                 {"(",           ")",          "{",          "}",
                  "[",           "]",          "[[",         "<",
                  ">",           "::",         ";",          ",",
                  "=",           "\"",         "'",          "R\"",
                  "/*",          "\\",         "\\\n",       "\n#",
                  "\n#if ",      "\n#endif\n", "\n#define ", "\n#include ",
                  " namespace ", " template ", " operator ", " using ",
                  " enum ",      " struct ",   " extern ",   " __attribute__ ",
                  " kernel("},
                 seed);
}

}  // namespace kninja
