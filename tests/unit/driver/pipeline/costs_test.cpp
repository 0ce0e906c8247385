#include "driver/pipeline/costs.h"

#include <gtest/gtest.h>

namespace kninja {
namespace {

constexpr int64_t in_seconds(double seconds) { return static_cast<int64_t>(seconds * 1e9); }

StepRun step_of(const char* name, double seconds, bool cached = false) {
  return {name, "sm_80", cached ? StepRun::How::Cached : StepRun::How::Here, 0,
          in_seconds(seconds)};
}

std::vector<TraceEvent> made_up_build() {
  return {{"link ops", "", 0, in_seconds(90)},
          {"wait for another process", "other.c", 0, in_seconds(90)},
          {"compile fourth.c", "fourth.c", 0, in_seconds(2)},
          {"compile 3 kernels", "a.c\nb.c\nc.c", 0, in_seconds(8)},
          {"compile", "relu.cu", 0, in_seconds(80), {step_of("host", 3), step_of("cicc", 0, true)}},
          {"compile",
           "gemm.cu",
           0,
           in_seconds(30),
           {step_of("cicc", 15), step_of("cicc", 10), step_of("ptxas", 12), step_of("host", 0.5)}}};
}

TEST(Costs, ALongBuildNamesItsSlowestFilesAndSteps) {
  EXPECT_EQ(slowest_text(made_up_build(), in_seconds(100)),
            "kninja: slowest files:\n"
            "kninja:   37.5 s  gemm.cu (cicc 25.0 s, ptxas 12.0 s)\n"
            "kninja:   8.0 s  a.c and 2 others in a batch\n"
            "kninja:   3.0 s  relu.cu (host 3.0 s)\n"
            "kninja: slowest steps, over all files: cicc 25.0 s, ptxas 12.0 s, host 3.5 s\n");
}

TEST(Costs, AShortBuildOrOneOfQuickFilesNamesNothing) {
  EXPECT_EQ(slowest_text(made_up_build(), in_seconds(9)), "");
  EXPECT_EQ(slowest_text({{"compile a.c", "a.c", 0, in_seconds(0.9)}}, in_seconds(100)), "");
}

TEST(Costs, StepsAreCountedAsRunOrReused) {
  StepCounts counts;
  EXPECT_EQ(step_counts_text(counts), "");
  for (const TraceEvent& event : made_up_build()) count_steps(event.steps, counts);
  EXPECT_EQ(step_counts_text(counts), "5 GPU steps ran, 1 reused");
}

}  // namespace
}  // namespace kninja
