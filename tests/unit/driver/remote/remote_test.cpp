#include "driver/remote/remote.h"

#include <gtest/gtest.h>

#include "driver/base/scratch.h"
#include "driver/remote/action_result.h"
#include "driver/remote/hmac.h"
#include "tests/unit/mutation.h"

namespace kninja {
namespace {

// Test cases 2 and 6 of RFC 4231.
TEST(Remote, SignaturesAreHmacSha256) {
  EXPECT_EQ(llvm::cantFail(keyed_digest("Jefe", "what do ya want for nothing?")).hex(),
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
  EXPECT_EQ(llvm::cantFail(keyed_digest(std::string(131, '\xaa'),
                                        "Test Using Larger Than Block-Size Key - Hash Key First"))
                .hex(),
            "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54");
}

TEST(Remote, AFaultIsGivenOnceWithItsKind) {
  const Scratch folder = llvm::cantFail(Scratch::create(testing::TempDir()));
  const auto open = [](const std::string& path, const std::string& secret) {
    return llvm::cantFail(Remote::open({{"KNINJA_REMOTE", "file://" + path},
                                        {"KNINJA_REMOTE_WRITE", "1"},
                                        {"KNINJA_REMOTE_SECRET", secret}}));
  };
  const auto kinds = [](const std::unique_ptr<Remote>& remote) {
    std::vector<RemoteFault::Kind> found;
    for (int turn = 0; turn < 2; ++turn) {
      remote->get<std::string>("note", {Digest()});
      for (const RemoteFault& fault : remote->take_faults()) found.push_back(fault.kind);
    }
    return found;
  };
  open(folder.path(), "one")->put("note", {{Digest(), encode(std::string("text"))}});
  EXPECT_TRUE(kinds(open(folder.path(), "one")).empty());
  EXPECT_EQ(kinds(open(folder.path(), "two")), std::vector{RemoteFault::Kind::Unsigned});
  EXPECT_EQ(kinds(open(folder.path() + "/gone", "")), std::vector{RemoteFault::Kind::Down});

  std::string file = folder.path();
  for (int depth = 0; depth < 3; ++depth) file += "/" + list_directory(file).at(0);
  llvm::cantFail(write_file(file, "rubbish"));
  EXPECT_EQ(kinds(open(folder.path(), "")), std::vector{RemoteFault::Kind::Damaged});
}

TEST(Remote, ActionResultsComeBackAndAnyBytesAreTaken) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    const std::string value = mutated(std::string(seed % 300, 'v'), {"\x2a", "\xff"}, seed);
    // A server may add a field of its own.
    ASSERT_EQ(from_action_result(as_action_result(value) + "\x4a\x02hi").value_or(""), value);
    const std::string damaged =
        mutated(as_action_result(value), {"\xff\xff\xff", "\x08", "\x2a"}, seed);
    ASSERT_LE(from_action_result(damaged).value_or("").size(), damaged.size());
  }
}

TEST(Remote, NoPasswordIsShownWhateverItHolds) {
  for (unsigned seed = 0; seed < 3000; ++seed) {
    const std::string password = mutated("", {"@", ":", "/", "%", "%4", "?", "#", " ", "["}, seed);
    const std::string url =
        cat(seed % 2 == 0 ? "redis" : "https", "://user:", password, "hunter2@127.0.0.1:1/2");
    auto settings = remote_settings({{"KNINJA_REMOTE", url}});
    const std::string shown =
        settings ? (*settings)->shown + (*settings)->place : llvm::toString(settings.takeError());
    ASSERT_FALSE(contains(shown, "hunter2")) << url;
  }
}

}  // namespace
}  // namespace kninja
