#include "rules/object/mangling.h"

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

TEST(Mangling, TakesANameOutOfItsNamespace) {
  const std::pair<const char*, const char*> cases[] = {
      {"_ZN2ns1fEv", "_Z1fv"},
      {"_ZN2ns5countE", "count"},
      {"_ZN2ns1a5countE", "_ZN1a5countE"},
      {"_ZN2ns1fEPKfS1_Pf", "_Z1fPKfS0_Pf"},
      {"_ZN2ns1fEPNS_1PES1_", "_Z1fP1PS0_"},
      {"_ZN2ns1PC2ERKS0_", "_ZN1PC2ERKS_"},
      {"_ZN2ns1fEDv4_fS0_", "_Z1fDv4_fS_"},
      {"_ZN2ns1fERSt6vectorIiSaIiEES3_", "_Z1fRSt6vectorIiSaIiEES2_"},
  };
  for (const auto& [inside, outside] : cases)
    EXPECT_EQ(outside_namespace(inside, "ns").value_or("nothing"), outside);
}

TEST(Mangling, RefusesWhatItCannotRewrite) {
  for (const char* symbol : {"f", "_Z1fv", "_ZN5other1fEv", "_ZN2ns1fIiEEvT_", "_ZN2ns"})
    EXPECT_FALSE(outside_namespace(symbol, "ns")) << symbol;
}

TEST(Mangling, ListsIdentifiers) {
  const auto names = mangled_identifiers("_ZN3Acc4sum2Ev99x");
  EXPECT_EQ(std::ranges::count(names, "Acc"), 1);
  EXPECT_EQ(std::ranges::count(names, "sum2"), 1);
}

TEST(Mangling, ARewrittenNameMeansTheSame) {
  for (unsigned seed = 0; seed < 3000; ++seed) {
    const std::string symbol = mutated("_ZN2ns1fEPNS_1PES1_Dv4_fRA3_i",
                                       {"S_", "S0_", "N", "E", "P", "K", "i", "1a"}, seed);
    mangled_identifiers(symbol);
    if (const auto outside = outside_namespace(symbol, "ns")) {
      ASSERT_EQ(demangled(*outside), replace_all(demangled(symbol), "ns::", "")) << symbol;
    }
  }
}

TEST(Markers, AreFoundAndRemoved) {
  const std::string marker = member_marker(12);
  EXPECT_EQ(find_marker(cat("kninja_mx ", marker, "f")).value_or(0), 12U);
  EXPECT_FALSE(find_marker("kninja_m12"));
  EXPECT_EQ(without_markers(cat(marker, "::S ", marker, "f()")), "S f()");
}

}  // namespace
}  // namespace kninja
