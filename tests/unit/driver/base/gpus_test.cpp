#include "driver/base/gpus.h"

#include <gmock/gmock.h>

#include "driver/base/scratch.h"

namespace kninja {
namespace {

class AmdNodes : public testing::Test {
 protected:
  void SetUp() override {
    for (const auto& [node, properties] :
         {std::pair("0", "gfx_target_version 0\n"),
          {"2", "gfx_target_version 100301\nunique_id 2748\n"},
          {"10", "unique_id 9146230357190006392\ngfx_target_version 90010\n"}}) {
      llvm::cantFail(make_directories(join_path(nodes_.path(), node)));
      llvm::cantFail(write_file(cat(nodes_.path(), "/", node, "/properties"), properties));
    }
  }

  std::string first(const Environment& environment) const {
    return first_amd_gpu(environment, nodes_.path());
  }

  Scratch nodes_ = llvm::cantFail(Scratch::create(""));
};

TEST_F(AmdNodes, EachLayerChoosesAmongWhatTheOneBeneathLeaves) {
  EXPECT_EQ(first({}), "AMD gfx1031");
  for (const char* name : {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) {
    EXPECT_EQ(first({{name, "1,0"}}), "AMD gfx90a") << name;
    EXPECT_EQ(first({{name, "-1,0"}}), "") << name;
  }
  EXPECT_EQ(first({{"ROCR_VISIBLE_DEVICES", "1,0"}, {"HIP_VISIBLE_DEVICES", "1"}}), "AMD gfx1031");
  EXPECT_EQ(first({{"HIP_VISIBLE_DEVICES", "0"}, {"CUDA_VISIBLE_DEVICES", "1"}}), "AMD gfx1031");
  EXPECT_EQ(first({{"ROCR_VISIBLE_DEVICES", "GPU-7eedf00d"}}), "AMD gfx90a");
  EXPECT_EQ(first({{"ROCR_VISIBLE_DEVICES", "GPU-0000000000000abc"}}), "AMD gfx1031");
  EXPECT_EQ(first({{"ROCR_VISIBLE_DEVICES", ""}}), "");
}

TEST_F(AmdNodes, AnOverrideChangesTheCodeThatAGpuRuns) {
  const Environment overrides = {{"HSA_OVERRIDE_GFX_VERSION", "10.3.0"},
                                 {"HSA_OVERRIDE_GFX_VERSION_10", "9.0.12"}};
  EXPECT_EQ(first(overrides), "AMD gfx1031 as gfx1030");
  EXPECT_THAT(amd_gpus(nodes_.path(), overrides), testing::ElementsAre("gfx1030", "gfx90c"));
}

}  // namespace
}  // namespace kninja
