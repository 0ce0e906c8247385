#include "driver/schedule/outer_build.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <future>

#include "driver/base/machine.h"
#include "driver/base/scratch.h"

namespace kninja {
namespace {

TEST(OuterBuild, ThreadsOfACallShareItsOwnJobAndTheJobServersTokens) {
  const Scratch scratch = llvm::cantFail(Scratch::create(testing::TempDir()));
  const std::string path = scratch.path() + "/tokens";
  ASSERT_EQ(::mkfifo(path.c_str(), 0600), 0);
  const FileDescriptor server = open_file(path, O_RDWR | O_NONBLOCK);
  ASSERT_EQ(::write(server.get(), "++", 2), 2);
  const OuterBuild outer = OuterBuild::around_call(
      {{"MAKEFLAGS", "-j3 --jobserver-auth=fifo:" + path}, {"MAX_JOBS", "4096"}});
  EXPECT_EQ(outer.limit_for_extras(), usable_cores());

  std::array<std::future<std::optional<JobToken>>, 8> threads;
  for (auto& thread : threads)
    thread = std::async(std::launch::async, [&] { return outer.try_take(0, 64); });
  std::vector<JobToken> tokens;
  for (auto& thread : threads) {
    if (std::optional<JobToken> token = thread.get()) tokens.push_back(std::move(*token));
  }
  EXPECT_EQ(tokens.size(), 3U);
  EXPECT_EQ(std::ranges::count_if(tokens, &JobToken::is_own), 1);
  tokens.clear();
  std::array<char, 8> repaid{};
  EXPECT_EQ(::read(server.get(), repaid.data(), repaid.size()), 2);
}

TEST(OuterBuild, ACallTakesNoSecondJobIfTheJobServerIsOutOfReach) {
  EXPECT_EQ(
      OuterBuild::around_call({{"MAKEFLAGS", "--jobserver-auth=fifo:/nowhere"}}).limit_for_extras(),
      1U);
}

}  // namespace
}  // namespace kninja
