#include "driver/plan/batches.h"

#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "tests/unit/driver/fake_project.h"

namespace kninja {
namespace {

class BatchesTest : public testing::Test, public FakeProject {
 protected:
  using Batches = std::vector<Batch>;

  /// The sources k0.c and so on, each longer by so many bytes. Returns a list of them.
  std::string sources(const std::vector<size_t>& paddings) const {
    Strings names;
    for (const size_t padding : paddings) {
      const std::string name = cat("k", std::to_string(names.size()));
      write(names.emplace_back(name + ".c"),
            cat("int ", name, "(void) { return 1; }", std::string(padding, '\n')));
    }
    return cat("[", join(names, ", "), "]");
  }

  std::string variants(size_t count) const {
    Strings values;
    for (size_t i = 0; i < count; ++i) values.push_back(std::to_string(i));
    write("v.c", "int v(void) { return N; }");
    return cat("ops: {kernels: {source: v.c, entry: v, variants: {N: [", join(values, ","), "]}}}");
  }

  /// Sorted.
  Batches dealt(uint32_t jobs, std::string_view libraries) {
    request.jobs = jobs;
    const auto made = planner(libraries);
    auto records = made->look_up();
    Batches batches = llvm::cantFail(made->batches_of_missing(records));
    std::ranges::sort(batches);
    return batches;
  }

  static std::vector<size_t> sizes(const Batches& batches) {
    std::vector<size_t> all;
    for (const Batch& batch : batches) all.push_back(batch.size());
    return all;
  }
};

TEST_F(BatchesTest, ThereIsOneForEachJobSlot) {
  EXPECT_THAT(sizes(dealt(1, variants(6))), testing::ElementsAre(6));
  EXPECT_THAT(sizes(dealt(3, variants(6))), testing::ElementsAre(2, 2, 2));
  EXPECT_THAT(sizes(dealt(64, variants(3))), testing::ElementsAre(1, 1, 1));
}

TEST_F(BatchesTest, TooLargeOnesBecomeWholeRoundsOfSlots) {
  EXPECT_THAT(sizes(dealt(2, variants(600))), testing::ElementsAre(150, 150, 150, 150));
}

TEST_F(BatchesTest, TheyAreOfEvenLength) {
  EXPECT_EQ(dealt(2, cat("ops: {kernels: ", sources({0, 9000, 0, 0}), "}")),
            Batches({{0, 2, 3}, {1}}));
}

TEST_F(BatchesTest, OnlyKernelsOfOneSetupAndLibraryShareOne) {
  sources({0, 0, 0});
  for (const char* second : {"flags: -O1", "language: cpp", "batch: off", "include_dirs: x"})
    EXPECT_EQ(dealt(1, cat("ops: {kernels: [k0.c, {source: k1.c, ", second, "}, k2.c]}")),
              Batches({{0, 2}, {1}}))
        << second;
  EXPECT_EQ(dealt(1, "ops: {kernels: [k0.c, {source: k1.c, defines: N}]}"), Batches({{0, 1}}));

  const char* libraries = "one: {kernels: [k0.c, k1.c]}, two: {kernels: k2.c}";
  EXPECT_EQ(dealt(1, libraries), Batches({{0, 1}, {2}}));
  request.independent = true;
  EXPECT_EQ(dealt(1, libraries), Batches({{0, 1, 2}}));
}

TEST_F(BatchesTest, ReproducibleOnesIgnoreSlotsAndLengths) {
  request.reproducible = true;
  std::vector<size_t> paddings(40);
  const Batches first = dealt(1, cat("ops: {kernels: ", sources(paddings), "}"));
  EXPECT_THAT(sizes(first), testing::ElementsAre(20, 20));
  paddings[7] = 50000;
  EXPECT_EQ(dealt(16, cat("ops: {kernels: ", sources(paddings), "}")), first);
}

TEST_F(BatchesTest, EveryKernelIsInExactlyOne) {
  std::mt19937 random(1);
  for (int round = 0; round < 20; ++round) {
    std::vector<size_t> paddings(1 + random() % 20);
    for (size_t& padding : paddings) padding = random() % 5000;
    const std::string list = sources(paddings);
    write("k0.c", "#include <stddef.h>\nint k0(void) { return 1; }");
    request.reproducible = round % 4 == 0;
    Batch all;
    for (const Batch& batch : dealt(1 + random() % 8, cat("ops: {kernels: ", list, "}"))) {
      EXPECT_FALSE(batch.empty());
      append(all, batch);
    }
    std::ranges::sort(all);
    Batch wanted(paddings.size());
    std::iota(wanted.begin(), wanted.end(), 0);
    EXPECT_EQ(all, wanted) << "round " << round;
  }
}

TEST_F(BatchesTest, AShardTakesAFixedBatchWhole) {
  const auto made = planner(variants(5));
  EXPECT_THAT(deal_to_shards(made->actions(), Batches{{0, 1}, {2, 3, 4}}, 2),
              testing::ElementsAre(1, 1, 0, 0, 0));
}

}  // namespace
}  // namespace kninja
