#include "rules/spec/roots.h"

#include <gtest/gtest.h>

namespace kninja {
namespace {

TEST(Roots, SpellsPathsUnderTheBaseFromTheRoot) {
  const Roots roots{"/co/a/b", {"/co", "/link"}};
  EXPECT_EQ(roots.relative("/co/a/b/x.h"), "./x.h");
  EXPECT_EQ(roots.relative("/co/a/bc"), "../bc");
  EXPECT_EQ(roots.relative("/co/inc/../x"), "../../inc/../x");
  EXPECT_EQ(roots.relative("/co"), "../..");
  EXPECT_EQ(roots.relative("/link/a/b/x.h"), "./x.h");
  EXPECT_EQ(roots.relative("/link/inc"), "../../inc");
  for (const char* other : {"/copy/inc", "/usr/include", "inc", ""})
    EXPECT_EQ(roots.relative(other), other);
}

}  // namespace
}  // namespace kninja
