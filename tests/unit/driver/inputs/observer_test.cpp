#include "driver/inputs/observer.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <random>

#include "driver/base/scratch.h"

namespace kninja {
namespace {

/// A small tree of files, folders and links, changed at random.
class ObserverTest : public testing::Test {
 protected:
  static constexpr int kRounds = 200;

  /// Makes a new tree, and a path that mostly has a file.
  void start(int round) {
    random_.seed(round);
    root_ = cat(scratch_.path(), "/", std::to_string(round));
    llvm::cantFail(make_directories(root_));
    for (int step = 0; step < 12; ++step) change();
    name_ = any_name();
    if (random_() % 4 != 0) make_file(name_);
  }

  void change() {
    const std::string path = join_path(root_, any_name());
    std::error_code ignored;
    switch (random_() % 5) {
      case 0:
        return make_file(any_name());
      case 1:
        return std::filesystem::rename(path, join_path(root_, any_name()), ignored);
      case 2:
        return best_effort(set_link(path, join_path(root_, any_name())).takeError());
      default:
        return remove_tree(path);
    }
  }

  /// Returns whether the path had a file at any time.
  bool change_a_few() {
    bool was_there = is_there();
    for (unsigned steps = 1 + random_() % 4; steps > 0; --steps) {
      change();
      was_there |= is_there();
    }
    return was_there;
  }

  bool is_there() const { return is_file(join_path(root_, name_)); }

  std::string root_;
  std::string name_;

 private:
  std::string any_name() {
    std::string name = random_() % 2 == 0 ? "a" : "b";
    for (unsigned depth = random_() % 3; depth > 0; --depth) name += random_() % 2 ? "/a" : "/b";
    return name;
  }

  void make_file(const std::string& name) const {
    const std::string path = join_path(root_, name);
    best_effort(make_directories(std::string(parent_path(path))));
    best_effort(write_file(path, ""));
  }

  Scratch scratch_ = llvm::cantFail(Scratch::create(testing::TempDir()));
  std::mt19937 random_;
};

TEST_F(ObserverTest, AProbeCountsAsAbsentOnlyIfItAlwaysWas) {
  int gone = 0;
  for (int round = 0; round < kRounds; ++round) {
    start(round);
    Observer observer(root_);
    if (!change_a_few() || is_there()) continue;
    ++gone;
    observer.add_probe(name_);
    ASSERT_TRUE(observer.refusal()) << round;
  }
  EXPECT_GT(gone, kRounds / 20);
}

TEST_F(ObserverTest, AFileThatWasThereAtFirstIsMissed) {
  int gone = 0;
  for (int round = 0; round < kRounds; ++round) {
    start(round);
    if (!is_there()) continue;
    Observer sought(root_);
    sought.look_into({".", "a", "b/a"});
    Observer again = sought;
    again.add(name_, Input::Kind::Present);
    change_a_few();
    if (is_there()) continue;
    ++gone;
    sought.add_sought(name_, Input::Kind::Present);
    again.look_again();
    ASSERT_TRUE(sought.refusal() && again.refusal()) << round;
  }
  EXPECT_GT(gone, kRounds / 20);
}

TEST_F(ObserverTest, OtherFilesInAListedFolderDoNoHarm) {
  for (int round = 0; round < kRounds; ++round) {
    start(round);
    // It cannot be told from a file that was replaced.
    if (!is_there() && stamp_of(join_path(root_, name_))) continue;
    Observer observer(root_);
    observer.look_into({"."});
    Observer untouched = observer;
    untouched.add_probe(name_);
    llvm::cantFail(write_file(join_path(root_, "object"), ""));
    observer.add_sought(name_, Input::Kind::Present);
    observer.look_again();
    ASSERT_FALSE(untouched.refusal() || observer.refusal()) << round;
  }
}

}  // namespace
}  // namespace kninja
