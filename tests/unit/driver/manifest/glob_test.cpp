#include "driver/manifest/glob.h"

#include <gtest/gtest.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>

#include <fstream>

namespace kninja::manifest {
namespace {

namespace fs = llvm::sys::fs;

class Glob : public testing::Test {
 protected:
  void SetUp() override {
    llvm::SmallString<128> dir;
    ASSERT_FALSE(fs::createUniqueDirectory("kninja-glob", dir));
    top_ = dir.str().str();
  }
  void TearDown() override { ASSERT_FALSE(fs::remove_directories(top_)); }

  /// The root's own name would be a pattern that does not match itself.
  std::string at(std::string_view path) const { return cat(top_, "/r[0]*/", path); }

  void touch(Words paths) const {
    for (const std::string_view path : paths) {
      ASSERT_FALSE(fs::create_directories(std::string(parent_path(at(path)))));
      ASSERT_TRUE(std::ofstream(at(path)).good());
    }
  }

  std::string glob(std::string_view pattern, std::string_view build_dir = "out") const {
    return join(llvm::cantFail(expand_glob(at(""), pattern, at(build_dir))), " ");
  }

 private:
  std::string top_;
};

TEST_F(Glob, MatchesAndSortsBytewise) {
  touch({"b.c", "a.c", "Z.c", "ab.c", ".hidden.c", "folder.c/x", "s/t/u.c", "s/v.c", ".git/w.c"});
  EXPECT_EQ(glob("*.c"), "Z.c a.c ab.c b.c");
  EXPECT_EQ(glob("?.c"), "Z.c a.c b.c");
  EXPECT_EQ(glob("[!a-b].c"), "Z.c");
  EXPECT_EQ(glob("*/*.c"), "s/v.c");
  EXPECT_EQ(glob("**/**/[u-z].c"), "s/t/u.c s/v.c");
  EXPECT_EQ(glob("s/**"), "s/t/u.c s/v.c");
  EXPECT_EQ(glob("s/t/../*.c"), "s/t/../v.c");
  EXPECT_EQ(glob("missing/*.c"), "");
  EXPECT_EQ(glob(at("s/*.c")), at("s/v.c"));
}

TEST_F(Glob, SkipsBuildDirectories) {
  touch({"a.c", "out/b.c", "old/c.c", "old/.kninja/x"});
  EXPECT_EQ(glob("**/*.c"), "a.c");
  EXPECT_EQ(glob("out/*.c"), "");
  EXPECT_EQ(glob("*.c", "."), "a.c");
}

TEST_F(Glob, FollowsLinksOnceAndNeverInALoop) {
  touch({"top.c", "src/real/a.c", "elsewhere/b.c"});
  ASSERT_FALSE(fs::create_link("..", at("src/up")));
  ASSERT_FALSE(fs::create_link("real", at("src/alias")));
  ASSERT_FALSE(fs::create_link("../elsewhere", at("src/more")));
  ASSERT_FALSE(fs::create_link("../src", at("elsewhere/back")));
  ASSERT_FALSE(fs::create_link("nowhere", at("src/broken.c")));
  ASSERT_FALSE(fs::create_link("../top.c", at("src/linked.c")));
  EXPECT_EQ(glob("src/**/*.c"), "src/linked.c src/more/b.c src/real/a.c");
}

TEST_F(Glob, ExistingNamesAreLiteral) {
  touch({"v[1]/a.c", "v1/b.c"});
  EXPECT_EQ(glob("v[1]/*.c"), "v[1]/a.c");
  EXPECT_FALSE(is_glob("a]b[.c"));
}

}  // namespace
}  // namespace kninja::manifest
