#include "driver/plan/planner.h"

#include <gmock/gmock.h>

#include "driver/inputs/publish.h"
#include "tests/unit/driver/fake_project.h"

namespace kninja {
namespace {

using llvm::cantFail;

class PlannerTest : public testing::Test, public FakeProject {
 protected:
  static constexpr const char* kPair = "ops: {kernels: [a.c, b.c]}";

  PlannerTest() { write_sources(); }

  void write_sources() const {
    write("a.c", "int a(void) { return 1; }");
    write("b.c", "int b(void) { return 2; }");
  }

  /// Of the first kernel of the library that has these keys.
  std::string key(std::string_view keys = "kernels: a.c") const {
    return planner(cat("ops: {", keys, "}"))->actions().kernels.at(0).action.key.digest.hex();
  }

  /// Stores a result for the kernel, as a compile would.
  static Record store(Planner& planner, size_t kernel, const Inputs& inputs = {},
                      uint32_t batch_size = 1) {
    const KernelAction& action = planner.actions().kernels.at(kernel).action;
    Record record{.batch_size = batch_size};
    cantFail(
        publish_bytes(planner.store(), inputs, encode(action.key, inputs), action.key, record));
    return record;
  }

  /// "+" for each kernel that hits, and "-" for each that misses.
  std::string hits(std::string_view libraries = kPair) const {
    std::string marks;
    for (const auto& record : planner(libraries)->look_up()) marks += record ? '+' : '-';
    return marks;
  }

  /// Each edge's description, and in brackets the jobs that it waits for.
  Strings edges(std::string_view libraries = kPair) const {
    Strings lines;
    for (const Edge& edge : cantFail(planner(libraries)->plan()).edges)
      lines.push_back(cat(edge.description, " [", join(edge.after, " "), "]"));
    return lines;
  }
};

TEST_F(PlannerTest, AllThatShapesTheObjectChangesTheKey) {
  std::set<std::string> seen = {key()};
  for (const char* keys : {
           "kernels: b.c",
           "kernels: a.c, flags: -O1",
           "kernels: a.c, flags: [-O1, -g]",
           "kernels: a.c, flags: [-g, -O1]",
           "kernels: a.c, defines: {N: 1}",
           "kernels: a.c, defines: {N: 2}",
           "kernels: a.c, include_dirs: [x, y]",
           "kernels: a.c, include_dirs: [y, x]",
           "kernels: {source: a.c, language: cpp}",
           "kernels: {source: a.c, entry: a, symbol: other}",
           "kernels: {source: a.c, entry: a, variants: {N: 1}}",
           "kernels: {source: a.c, entry: a, variants: {N: 2}}",
       })
    EXPECT_TRUE(seen.insert(key(keys)).second) << keys;

  write("a.c", "int a(void) { return 3; }");
  EXPECT_TRUE(seen.insert(key()).second);
  environment["CPATH"] = "/somewhere";
  EXPECT_TRUE(seen.insert(key()).second);
  environment["CC"] += " -O1";
  EXPECT_TRUE(seen.insert(key()).second);
  set_compiler("# Another version.");
  EXPECT_TRUE(seen.insert(key()).second);
  for (const char* text : {"-DN=1", "-DN=2"}) {
    write("more", text);
    EXPECT_TRUE(seen.insert(key("kernels: a.c, flags: '@more'")).second) << text;
  }
}

TEST_F(PlannerTest, NothingElseDoes) {
  const std::string plain = key();
  for (const char* keys :
       {"kernels: [a.c, b.c]", "kernels: '*.c'", "kernels: ./a.c", "kernels: a.c, link: m",
        "kernels: a.c, kind: object", "kernels: a.c, batch: off", "kernels: a.c, flags: -pipe",
        "kernels: a.c, flags: '-Wl,-z,now'", "kernels: a.c, flags: {cpp: -O1}"})
    EXPECT_EQ(key(keys), plain) << keys;

  const std::string with_folder = key(cat("kernels: a.c, flags: -I", root, "/include"));
  root = path("moved");
  write_sources();
  request.build_dir = path("elsewhere");
  request.jobs = 7;
  environment["KNINJA_CACHE_DIR"] = path("another cache");
  environment["UNRELATED"] = "1";
  EXPECT_EQ(key(), plain);
  EXPECT_EQ(key(cat("kernels: a.c, flags: -I", root, "/include")), with_folder);
}

TEST_F(PlannerTest, AKeyFollowsAnEditThatComesBeforeTheTextIsRead) {
  const auto early = planner("ops: {kernels: a.c}");
  write("a.c", "int a(void) { return 3; }");
  cantFail(early->actions().load_text(0));
  EXPECT_EQ(early->actions().kernels[0].action.key.digest.hex(), key());
}

TEST_F(PlannerTest, AKernelHitsOnlyWhileItsInputsHold) {
  write("v.h", "one");
  EXPECT_EQ(hits(), "--");
  store(*planner(kPair), 0,
        {{Input::Kind::Content, "v.h", {digest_of("one")}}, {Input::Kind::Absent, "first/v.h"}});
  EXPECT_EQ(hits(), "+-");
  write("v.h", "two");
  EXPECT_EQ(hits(), "--");
  write("v.h", "one");
  EXPECT_EQ(hits(), "+-");
  write("first/v.h", "one");
  EXPECT_EQ(hits(), "--");
}

TEST_F(PlannerTest, WithBatchesOffAMemberOfOneMisses) {
  store(*planner(kPair), 0, {}, 2);
  store(*planner(kPair), 1);
  EXPECT_EQ(hits(), "++");
  EXPECT_EQ(hits("ops: {kernels: [a.c, b.c], batch: off}"), "-+");
}

TEST_F(PlannerTest, OnlyMissesBecomeEdgesAndALostObjectIsAMiss) {
  EXPECT_EQ(edges(), Strings({"a.c []", "b.c []", "lib/libops.so [compile-0 compile-1]"}));
  const Record first = store(*planner(kPair), 0);
  EXPECT_EQ(edges(), Strings({"b.c []", "lib/libops.so [compile-0]"}));
  store(*planner(kPair), 1);
  EXPECT_EQ(edges(), Strings({"lib/libops.so []"}));
  planner(kPair)->store().remove(Category::Blobs, first.output);
  EXPECT_EQ(edges(), Strings({"a.c []", "lib/libops.so [compile-0]"}));
}

TEST_F(PlannerTest, LibrariesShareAKernelAndLinkInOrder) {
  EXPECT_EQ(
      edges("user: {kernels: a.c, link: used}, used: {kernels: a.c}"),
      Strings({"a.c []", "lib/libused.so [compile-0]", "lib/libuser.so [compile-0 link-used]"}));
}

TEST_F(PlannerTest, WhatWasSlowestLastTimeStartsFirst) {
  const auto before = planner(kPair);
  cantFail(before->store().add_history(before->actions().kernels[1].action.history_name,
                                       {.microseconds = 60'000'000}));
  EXPECT_EQ(edges().at(0), "b.c []");
}

TEST_F(PlannerTest, AReproducibleBatchIsAllThereOrAllMissing) {
  store(*planner(kPair), 0);
  request.reproducible = true;
  EXPECT_EQ(hits(), "--");
  store(*planner(kPair), 0, {}, 2);
  EXPECT_EQ(edges().at(0), "a.c and 1 more []");
  write("b.c", "int b(void) { return 3; }");
  EXPECT_EQ(hits(), "--");
}

TEST_F(PlannerTest, ShardsShareTheKernelsOutAndLinkNothing) {
  request.shards = 2;
  EXPECT_EQ(edges(), Strings({"a.c []"}));
  request.shard = 1;
  EXPECT_EQ(edges(), Strings({"b.c []"}));
}

}  // namespace
}  // namespace kninja
