#include <gmock/gmock.h>

#include <random>

#include "rules/steps/device_text.h"
#include "rules/steps/nvcc_plan.h"
#include "rules/steps/one_line.h"

namespace kninja {
namespace {

using testing::ElementsAre;

constexpr std::string_view kDryRun = R"(nvcc warning : old arch
#$ PATH=/cuda/bin
#$ gcc -E -x c++ "k.cu" -o "/s/k.cpp4.ii"
#$ cudafe++ --gen_c_file_name "/s/k.cudafe1.cpp" --stub_file_name "k.stub.c" --gen_module_id_file --module_id_file_name "/s/k.id" "/s/k.cpp4.ii"
#$ gcc -D__CUDA_ARCH__=800 -E -x c++ "k.cu" -o "/s/k.cpp1.ii"
#$ "$CICC_PATH/cicc" -arch compute_80 --module_id_file_name "/s/k.id" --gen_c_file_name "/s/k.c" --stub_file_name "/s/k.stub.c" --gen_device_file_name "/s/k.gpu" "/s/k.cpp1.ii" -o "/s/k.ptx"
#$ ptxas -arch=sm_80 "/s/k.ptx" -o "/s/k.cubin"  > /s/1_stdout 2>/s/1_stderr
#$ fatbinary "--image3=kind=elf,sm=80,file=/s/k.cubin" --embedded-fatbin="/s/k.fatbin.c"
#$ gcc -c -x c++ "/s/k.cudafe1.cpp" -o "k.o"
)";

TEST(NvccPlan, OrdersStepsByTheirFiles) {
  const NvccPlan plan = read_nvcc_plan(kDryRun, "/s").value();
  EXPECT_EQ(plan.warnings, "nvcc warning : old arch\n");
  EXPECT_THAT(steps_before(plan.steps, 2), ElementsAre());
  EXPECT_THAT(steps_before(plan.steps, 3), ElementsAre(1, 2));
  EXPECT_THAT(steps_before(plan.steps, 6), ElementsAre(1, 3, 5));
  EXPECT_EQ(plan.steps[4].command, R"(ptxas -arch=sm_80 "/s/k.ptx" -o "/s/k.cubin")");
}

TEST(NvccPlan, RefusesWhatItDoesNotKnow) {
  for (const auto& [from, to] : {std::pair("ptxas", "newtool"),
                                 {"-arch compute_80", "--tiles \"/s/k.tile\""},
                                 {"-arch compute_80", "-lto"},
                                 {"\"/s/k.ptx\" -o", "\"/s/other.ptx\" -o"},
                                 {"nvcc warning", "something else"}})
    EXPECT_FALSE(read_nvcc_plan(replace_all(kDryRun, from, to), "/s")) << to;
}

TEST(NvccPlan, ReadsOnlyFilesThatAreWrittenWhateverTheDamage) {
  std::mt19937 chance(16);
  for (int round = 0; round < 2000; ++round) {
    std::string text(kDryRun);
    text.erase(chance() % text.size(), chance() % 40);
    const std::optional<NvccPlan> plan = read_nvcc_plan(text, "/s");
    for (size_t i = 0; plan && i < plan->steps.size(); ++i) {
      EXPECT_EQ(plan->steps[i].reads.empty(), steps_before(plan->steps, i).empty()) << text;
      if (plan->steps[i].kind == Step::Kind::CompileDevice) front_end_of(plan->steps[i], "/t");
    }
  }
}

TEST(Step, FilesAreShownAsAnotherCompileNamesThem) {
  const Step one{.reads = {"/a/k.ii"}, .writes = {"/a/k.ii.c"}};
  const Step other{.reads = {"/b/k.80.ii"}, .writes = {"/b/k.80.c"}};
  EXPECT_EQ(show_files(other, "/b", hide_files(one, "/a", "/a/k.ii.c /a/k.ii /a/m.h")),
            "/b/k.80.c /b/k.80.ii /b/m.h");
}

TEST(OneLine, ForgetsWhereCodeIsButNotWhatItIs) {
  const auto flat = [](std::string_view text) { return on_one_line(text).value(); };
  EXPECT_EQ(flat("# 1 \"a\"\nint a;\nint b;\n"),
            flat("# 9 \"a\"\n\nint a;\n# 20 \"a\"\nint b;\n\n"));
  EXPECT_NE(flat("# 1 \"a\"\nint a;\n"), flat("# 1 \"a\" 3\nint a;\n"));
  for (const char* raw : {"s = R\"(a\n\n# 1 \"b\"\n)\";\n", "f(\"R\"(, R\"x(a\n)\"\n\n)x\");\n"})
    EXPECT_TRUE(flat(cat("# 1 \"a\"\n", raw)).ends_with(raw)) << raw;
  EXPECT_FALSE(on_one_line("int a = __builtin_LINE();\n"));
}

TEST(DeviceText, HasNoPlacesAndOnlyTheTypesThatAreUsed) {
  const auto code = [](std::string_view types, std::string_view body) {
    return device_code_in(cat(types, "struct D { struct In in; };\nvoid f(struct D d)", body));
  };
  const std::string first = code("struct In { int a, b; };", "{ int __T1, __T2; __T1 = 1; }");
  EXPECT_EQ(first, code("struct U { int a; }; typedef int Own; struct In { int a, b; };",
                        "\n# 3 \"a\"\n{ int __T7, __T9; __T7 = 1; }"));
  EXPECT_NE(first, code("struct In { int a, b; };", "{ int __T1, __T2; __T2 = 1; }"));
  EXPECT_NE(first, code("struct In { int b, a; };", "{ int __T1, __T2; __T1 = 1; }"));
}

TEST(OneLine, ComparesDiagnosticsWithoutTheirLines) {
  EXPECT_TRUE(says_no_more("a.cu(3): unused\n", "a.cu(987651): unused\na.cu(987651): other\n"));
  EXPECT_FALSE(says_no_more("a.cu(3): not unrolled\n", "a.cu(987651): unused\n"));
}

}  // namespace
}  // namespace kninja
