#include "driver/plan/tuned_set.h"

#include <gtest/gtest.h>

#include "driver/store/timing_store.h"
#include "tests/unit/driver/fake_project.h"

namespace kninja {
namespace {

/// Its bytes are in the names below, which are those that kninja 0.1.0 gave. Never change either.
constexpr const char* kWrapperOfVersionOne = R"(#!/bin/sh
. ./settings
case " $* " in
  *" -### "*) echo "Target: x86_64-linux-gnu"; echo "gcc version 1"; echo "$JOB" ;;
  *) echo nothing ;;
esac
)";

/// The name under which timings are stored. `job` is a line of what the compiler would run.
std::string name_of_problem(std::string_view preset, std::string_view job = "") {
  FakeProject project;
  project.write("cc", kWrapperOfVersionOne, 0755);
  project.write("settings", cat("JOB='", job, "'"));
  project.write("k.c", "k");
  project.write("h.c", "h");
  for (const char* name : {"llvm-objcopy", "stub.h", "cc1"}) project.write(name, "");
  project.environment["CC"] = cat(project.root, "/cc", preset);
  const ProjectSpec spec = project.spec(
      "ops: {defines: A=1, include_dirs: include, kernels: {source: k.c, entry: k, "
      "variants: {N: [1, 2]}, tune: {harness: h.c, shapes: {n: 8}}}}");

  const Environment& environment = project.environment;
  const JobContext context = llvm::cantFail(make_context(project.request, spec.root, environment));
  const Store store(context.store);
  DigestCache digests(store, "");
  ToolchainFinder toolchains(context, environment, store, digests);
  SetupMaker setups(context, environment, toolchains, digests);
  const LibrarySpec& library = spec.libraries.at(0);
  const TunedSet tuned = llvm::cantFail(TunedSet::create(library, library.variant_sets.at(0),
                                                         "chip", setups, spec.root, environment));
  return problem_name(tuned.problems.at(0)).hex();
}

TEST(TunedSet, ProblemsKeepTheNamesThatTheReleaseGaveThem) {
  const std::string plain = "5ebfada6fd57594d53f0ceba132a1620e2f25d7828ef8d5b81164413b2be21d4";
  EXPECT_EQ(name_of_problem(""), plain);
  // As hipcc, which brings its own -O3.
  EXPECT_EQ(name_of_problem(" -O3"),
            "2e006027bf0f79b49a891683759a7fb817e01763b65888ab5fa02f39d5595f56");
  // The release did not know of such files.
  EXPECT_EQ(name_of_problem("", " ./llvm-objcopy"), plain);
  EXPECT_EQ(name_of_problem("", " ./stub.h"), plain);
  EXPECT_NE(name_of_problem("", " ./cc1"), plain);
}

}  // namespace
}  // namespace kninja
