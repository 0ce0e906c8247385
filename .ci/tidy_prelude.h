// For clang-tidy alone. clang instantiates std::vector's constexpr members early, and LLVM 14's
// JSON.h uses them while their element type is incomplete.
#include <memory>
#include <string>
#pragma push_macro("_GLIBCXX20_CONSTEXPR")
#undef _GLIBCXX20_CONSTEXPR
#define _GLIBCXX20_CONSTEXPR
#define __fill_a1 fill_bits  // Its first declaration, in <memory>, is constexpr.
#include <vector>
#undef __fill_a1
#pragma pop_macro("_GLIBCXX20_CONSTEXPR")
