#include "driver/base/machine.h"

#include <gtest/gtest.h>

#include <random>

#include "driver/base/files.h"
#include "driver/base/scratch.h"

namespace kninja {
namespace {

constexpr uint64_t kGiB = uint64_t{1} << 30;

/// Of a machine with 64 cores and 256 GiB. The files are under sys/fs/cgroup.
Capacity capacity_with(const std::string& groups, const std::map<std::string, std::string>& files) {
  static const Scratch scratch = llvm::cantFail(Scratch::create(testing::TempDir()));
  const std::string root = scratch.path() + "/root";
  const auto write = [&](const std::string& name, const std::string& text) {
    const std::string path = join_path(root, name);
    llvm::cantFail(make_directories(std::string(parent_path(path))));
    llvm::cantFail(write_file(path, text + "\n"));
  };
  remove_tree(root);
  write("proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write("sys/fs/cgroup/" + name, text);
  return within_cgroups({64, 256 * kGiB, ""}, root);
}

std::string gibibytes(uint64_t count) { return std::to_string(count * kGiB); }

TEST(Cgroups, TheGroupWithTheLowestLimitSaysWhatIsLeftWithoutCachedFiles) {
  const std::string one = gibibytes(1);
  EXPECT_EQ(memory_left(capacity_with(
                "0::/a/b", {{"a/memory.max", gibibytes(8)},
                            {"a/memory.stat", cat("anon ", one, "\nfile ", one, "\nshmem ", one)},
                            {"a/b/memory.max", gibibytes(16)},
                            {"a/b/memory.stat", "anon 0"}})),
            6 * kGiB);
  EXPECT_EQ(memory_left(capacity_with(
                "4:memory:/", {{"memory/memory.limit_in_bytes", one},
                               {"memory/memory.stat", "rss 0\ntotal_rss " + gibibytes(2)}})),
            0U);
  EXPECT_EQ(memory_left(capacity_with("0::/", {{"memory.max", one}})), std::nullopt);
  EXPECT_EQ(memory_left(capacity_with("0::/", {{"memory.stat", "anon 1"}})), std::nullopt);
}

TEST(Cgroups, WithoutLimitsTheHardwareCounts) {
  for (const Capacity& capacity :
       {capacity_with("", {}), capacity_with("nonsense\n:\n0::/gone", {}),
        capacity_with("0::/a", {{"a/memory.max", "max"}, {"a/cpu.max", "max 100000"}}),
        capacity_with("0::/", {{"memory.max", gibibytes(512)}, {"cpu.max", "100000 0"}}),
        capacity_with("4:memory:/\n3:cpu:/",
                      {{"memory/memory.limit_in_bytes", "9223372036854771712"},
                       {"cpu/cpu.cfs_quota_us", "-1"},
                       {"cpu/cpu.cfs_period_us", "100000"}})}) {
    EXPECT_EQ(capacity.cores, 64U);
    EXPECT_EQ(capacity.memory, 256 * kGiB);
    EXPECT_EQ(capacity.domain, "");
  }
}

TEST(Cgroups, ReadsVersionTwo) {
  const Capacity capacity = capacity_with("0::/a", {{"a/memory.max", gibibytes(16)},
                                                    {"a/memory.high", gibibytes(12)},
                                                    {"a/cpu.max", "250000 100000"}});
  EXPECT_EQ(capacity.cores, 3U);
  EXPECT_EQ(capacity.memory, 12 * kGiB);
  EXPECT_EQ(capacity_with("0::/", {{"cpu.max", "1000 100000"}}).cores, 1U);
  EXPECT_EQ(capacity_with("0::/", {{"cpuset.cpus.effective", "0-3,8,10-11"}}).cores, 7U);
}

TEST(Cgroups, ReadsVersionOne) {
  const Capacity capacity = capacity_with("5:pids:/a\n4:memory:/a\n3:cpu,cpuacct:/b",
                                          {{"memory/a/memory.limit_in_bytes", gibibytes(16)},
                                           {"cpu,cpuacct/b/cpu.cfs_quota_us", "400000"},
                                           {"cpu,cpuacct/b/cpu.cfs_period_us", "100000"}});
  EXPECT_EQ(capacity.cores, 4U);
  EXPECT_EQ(capacity.memory, 16 * kGiB);
  EXPECT_EQ(capacity_with("2:cpuset:/a", {{"cpuset/a/cpuset.effective_cpus", "4-5"}}).cores, 2U);
}

TEST(Cgroups, AContainerFindsItsLimitsAtTheTop) {
  EXPECT_EQ(
      capacity_with("4:memory:/docker/1f", {{"memory/memory.limit_in_bytes", gibibytes(2)}}).memory,
      2 * kGiB);
}

TEST(Cgroups, AnEmptyCpusetSetsNoLimit) {
  EXPECT_EQ(capacity_with("2:cpuset:/a", {{"cpuset/a/cpuset.effective_cpus", ""}}).cores, 64U);
}

TEST(Cgroups, TheTightestLimitOnTheWayDownHolds) {
  std::mt19937 random(1);
  for (int round = 0; round < 30; ++round) {
    std::map<std::string, std::string> files = {{"a/sibling/memory.max", "4096"}};
    uint64_t least = 256;
    for (const char* group : {"", "a/", "a/b/", "a/b/c/"}) {
      const uint64_t limit = random() % 2 == 0 ? 0 : 1 + random() % 400;
      files[cat(group, "memory.max")] = limit == 0 ? "max" : gibibytes(limit);
      if (limit != 0) least = std::min(least, limit);
    }
    ASSERT_EQ(capacity_with("0::/a/b/c", files).memory, least * kGiB);
  }
}

TEST(Cgroups, ProcessesUnderOneLimitShareADomain) {
  const std::map<std::string, std::string> files = {{"a/memory.max", gibibytes(16)},
                                                    {"b/memory.max", gibibytes(16)}};
  const std::string domain = capacity_with("0::/a/rank0", files).domain;
  EXPECT_EQ(capacity_with("0::/a/rank1", files).domain, domain);
  EXPECT_NE(capacity_with("0::/b/rank0", files).domain, domain);
}

TEST(Sizes, ReadsTheUsualSpellings) {
  const std::map<std::string, uint64_t> sizes = {
      {"0", 0},           {"4096", 4096},           {"12B", 12},
      {"1k", 1024},       {"500M", 500 << 20},      {" 2 Mi ", 2 << 20},
      {"10G", 10 * kGiB}, {"1.5GiB", kGiB * 3 / 2}, {"2tb", 2048 * kGiB}};
  for (const auto& [text, size] : sizes) EXPECT_EQ(value_of(parse_size("X", text)), size) << text;
}

TEST(Sizes, RefusesTheRestByName) {
  for (const char* text :
       {"", "G", "-1", "1X", "1GG", "1 2", "1,5G", "nan", "inf", "1e999", "99999999999T", "0x10"}) {
    Expected<uint64_t> size = parse_size("THE_CAP", text);
    ASSERT_FALSE(static_cast<bool>(size)) << text;
    EXPECT_TRUE(contains(llvm::toString(size.takeError()), "THE_CAP"));
  }
}

TEST(Sizes, APrintedSizeReadsBackClosely) {
  std::mt19937_64 random(2);
  for (int round = 0; round < 2000; ++round) {
    const uint64_t size = random() >> (4 + random() % 60);
    const std::optional<uint64_t> read = value_of(parse_size("X", size_text(size)));
    ASSERT_TRUE(read) << size_text(size);
    ASSERT_LE(std::max(size, *read) - std::min(size, *read), size / 19) << size;
  }
}

}  // namespace
}  // namespace kninja
