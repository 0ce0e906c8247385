#include "toolchains/gpu/arch.h"

#include <gtest/gtest.h>

#include "toolchains/support/text.h"

namespace kninja {
namespace {

/// The flags without their common start, or the error.
std::string cuda(std::string_view text) {
  auto archs = parse_cuda_archs(text);
  if (!archs) return llvm::toString(archs.takeError());
  Strings flags;
  for (const CudaArch& arch : normalized(*archs)) append(flags, gencode_flags(arch));
  return replace_all(join(flags, " "), "-gencode=arch=compute_", "");
}

std::string hip(std::string_view text) {
  auto archs = parse_hip_archs(text);
  return archs ? join(*archs, " ") : llvm::toString(archs.takeError());
}

TEST(GpuArch, ReadsEveryCudaSpelling) {
  for (const char* text : {"9.0", "90", "sm_90", "SM_90", "sm90", "90-real", " 9.0; "}) {
    EXPECT_EQ(cuda(text), "90,code=sm_90") << text;
  }
  EXPECT_EQ(cuda("100"), "100,code=sm_100");
  EXPECT_EQ(cuda("10.0f"), "100f,code=sm_100f");
  EXPECT_EQ(cuda("sm_90a"), "90a,code=sm_90a");
  EXPECT_EQ(cuda("12.0+PTX"), "120,code=sm_120 120,code=compute_120");
  EXPECT_EQ(cuda("compute_80"), "80,code=compute_80");
  EXPECT_EQ(cuda("80-virtual"), "80,code=compute_80");
  EXPECT_EQ(cuda(""), "");
}

TEST(GpuArch, ReadsNamesAsPyTorchDoes) {
  EXPECT_EQ(cuda("Blackwell"), cuda("10.0 10.3 12.0 12.1+PTX"));
  EXPECT_EQ(cuda("Ampere+Tegra;Blackwell+Tegra Volta+Tegra Maxwell+Tegra"),
            cuda("5.3 7.2 8.7 11.0"));
}

TEST(GpuArch, ReadsCudaarchsAsCMakeDoes) {
  const auto cmake = [](std::string_view text) {
    return llvm::cantFail(parse_cmake_cuda_archs(text));
  };
  EXPECT_EQ(cmake("80;90a;86-real;75-virtual;all-major"),
            llvm::cantFail(parse_cuda_archs("8.0+PTX 9.0a+PTX 8.6 compute_75 all-major")));
  for (const char* text : {"OFF", "no", "False", "0", "ARCHS-NOTFOUND", ""})
    EXPECT_TRUE(cmake(text).empty()) << text;
}

TEST(GpuArch, OrderAndRepeatsChangeNothing) {
  EXPECT_EQ(cuda("10.0 9.0a,compute_80;90 80 9.0"), cuda("8.0+PTX 9.0 9.0a 10.0"));
  EXPECT_EQ(cuda("100 90a 90"), "90,code=sm_90 90a,code=sm_90a 100,code=sm_100");
}

TEST(GpuArch, NamesTheCudaEntryAtFault) {
  for (const char* text : {"9", "12", "9.", ".90", "8.10", "9.0b", "sm_", "+PTX", "090", "1000",
                           "-90", "gfx90a", "99999999999999999999"}) {
    EXPECT_TRUE(cuda(cat("8.0;", text)).starts_with(cat("'", text, "' is not a CUDA"))) << text;
  }
}

TEST(GpuArch, ReadsHipArchs) {
  EXPECT_EQ(hip("gfx90a;gfx1030, GFX90A"), "gfx1030 gfx90a");
  EXPECT_EQ(hip("gfx90a:xnack-:sramecc+ gfx11-generic"), "gfx11-generic gfx90a:sramecc+:xnack-");
  for (const char* text : {"90a", "gfx", "sm_90", "gfx90a:xnack", "gfx90a:", "gfx90a/x"}) {
    EXPECT_TRUE(hip(text).starts_with(cat("'", text, "' is not a HIP"))) << text;
  }
}

}  // namespace
}  // namespace kninja
