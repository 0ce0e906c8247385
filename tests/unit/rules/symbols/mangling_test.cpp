#include "rules/symbols/mangling.h"

#include <gtest/gtest.h>

#include "rules/batch/member.h"
#include "tests/unit/mutation.h"

namespace kninja {
namespace {

TEST(Mangling, Demangles) {
  EXPECT_EQ(demangled("_ZN1a1fEPKi"), "a::f(int const*)");
  EXPECT_EQ(demangled("plain"), "plain");
  EXPECT_EQ(demangled("_Zbroken"), "_Zbroken");
}

TEST(Mangling, ReplacesAnIdentifier) {
  const std::pair<const char*, const char*> cases[] = {
      {"my_P", "P"},
      {"my_Pair", "my_Pair"},
      {"_Z1fP4my_PS0_", "_Z1fP1PS0_"},
      {"_ZN4my_PC2ERKS_", "_ZN1PC2ERKS_"},
      {"_ZN2a44my_P3getIiEEvv", "_ZN2a41P3getIiEEvv"},
  };
  for (const auto& [renamed, plain] : cases)
    EXPECT_EQ(with_identifier_replaced(renamed, "my_P", "P"), plain);
}

TEST(Mangling, ListsIdentifiers) {
  const auto names = mangled_identifiers("_ZN3Acc4sum2Ev99x");
  EXPECT_EQ(std::ranges::count(names, "Acc"), 1);
  EXPECT_EQ(std::ranges::count(names, "sum2"), 1);
}

TEST(Mangling, ARewrittenNameMeansTheSame) {
  const std::string renamed = member_marker(1) + "P";
  for (unsigned seed = 0; seed < 3000; ++seed) {
    const std::string rest = mutated("S0_Dv4_fRA3_i", {"S_", "S0_", "P", "K", "i", "1a"}, seed);
    const std::string symbol = cat("_Z1fP11", renamed, rest);
    mangled_identifiers(symbol);
    if (demangled(symbol) == symbol) continue;
    ASSERT_EQ(demangled(with_identifier_replaced(symbol, renamed, "P")),
              without_markers(demangled(symbol)))
        << symbol;
  }
}

TEST(Markers, AreFoundAndRemoved) {
  const std::string marker = member_marker(12);
  EXPECT_EQ(find_marker(cat("kninja_mx ", marker, "f")).value_or(0), 12U);
  EXPECT_FALSE(find_marker("kninja_m12"));
  EXPECT_EQ(without_markers(cat(marker, "S ", marker, "f()")), "S f()");
}

}  // namespace
}  // namespace kninja
