#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "rules/adopt/call_roots.h"
#include "rules/adopt/depfile.h"
#include "tests/unit/mutation.h"

namespace kninja {
namespace {

CallRoots roots_of_checkout(const std::string& top) {
  const Command command(Dialect::Gcc, {"-I" + top + "/include", "-c", top + "/src/k.c"});
  return {command, {{top + "/build"}, {top}, "/tmp"}};
}

TEST(CallRoots, GiveTwoCheckoutsOneSpelling) {
  const CallRoots one = roots_of_checkout("/work/one");
  const CallRoots two = roots_of_checkout("/else/where/two");
  EXPECT_EQ(two.show(one.hide_path("/work/one/include/a.h")), "/else/where/two/include/a.h");
  EXPECT_EQ(two.show(one.hide_in_message("In /work/one/src/k.c:3")),
            "In /else/where/two/src/k.c:3");
  EXPECT_EQ(two.show(one.hide_in_message("\x1b[01m\x1b[K/work/one/k.c")),
            "\x1b[01m\x1b[K/else/where/two/k.c");
  for (const char* other : {"/work/one-more/a.h", "/usr/work/one/a.h", "include/a.h"}) {
    EXPECT_EQ(one.hide_path(other), other);
    EXPECT_EQ(one.hide_in_message(other), other);
  }
}

TEST(CallRoots, ShowUndoesHidingInAnyText) {
  const CallRoots roots = roots_of_checkout("/work/one");
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::string text = mutated("/work/one/src/k.c:1: '/work/one/include/a.h'",
                               {"/work/one", "/work/one/", " ", "/", "\n"}, seed);
    std::erase(text, '\0');
    ASSERT_EQ(roots.show(roots.hide_in_message(text)), text) << seed;
    ASSERT_EQ(roots.show(roots.hide_path(text)), text) << seed;
  }
}

TEST(Depfile, ReadsBackAsItsList) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    Strings files(1 + random() % 5, "f");
    for (std::string& file : files) {
      for (unsigned length = random() % 60; length > 0; --length) file += "ab/ $#"[random() % 6];
    }
    Toolchain toolchain;
    toolchain.family = toolchain.host = round % 2 == 0 ? Family::Gcc : Family::Clang;
    const DepfileRequest request{"k.d", {"k.o"}, true, round % 3 == 0};
    ASSERT_EQ(parse_depfile(depfile_text(request, files, toolchain)), files) << round;
  }
}

}  // namespace
}  // namespace kninja
