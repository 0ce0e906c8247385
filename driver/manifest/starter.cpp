// The manifest that `kninja init` writes.
#include <llvm/Support/JSON.h>
#include <llvm/Support/YAMLParser.h>

#include "driver/base/files.h"
#include "driver/manifest/glob.h"
#include "driver/manifest/manifest.h"
#include "driver/manifest/source_text.h"

namespace kninja {
namespace {

constexpr std::string_view kHead =
    R"(# 'kninja build' makes kninja-out/lib/libops.so and kninja-out/include/ops.h from this file.
libraries:
  ops:
    kernels:
)";

constexpr std::string_view kInlineKernel = R"(      - name: scale
        code: |
          extern "C" void scale(float* x, int n, float factor) {
            for (int i = 0; i < n; ++i) x[i] *= factor;
          }
)";

constexpr std::string_view kTail = R"(      # - src/*.cpp
      # - source: src/gemm.cu
      #   entry: gemm
      #   variants: {DTYPE: [float, half], TILE: [64, 128]}
      #   where: TILE <= 64 or DTYPE == "half"
    # defines: {UNROLL: 4}
    # isa: native
    # link: [m]
)";

std::string yaml_scalar(const std::string& path) {
  const bool plain = is_word_char(path[0]) && has_only_words_and(path, "/.-");
  return plain ? path : cat("\"", llvm::yaml::escape(path, /*EscapePrintable=*/false), "\"");
}

}  // namespace

std::string starter_manifest(const std::string& dir) {
  std::string kernels;
  const auto found = value_of(manifest::expand_glob(dir, "**", join_path(dir, "kninja-out")));
  for (const std::string& path : found.value_or(Strings())) {
    // CMake and Python's packages leave test programs there, each with a main().
    if (!language_from_path(path) || contains_any(path, {"CMakeFiles/", "/site-packages/"}))
      continue;
    if (llvm::json::isUTF8(path)) kernels += cat("      - ", yaml_scalar(path), "\n");
  }
  const bool has_headers = !list_directory(join_path(dir, "include")).empty();
  return cat(kHead, kernels.empty() ? kInlineKernel : kernels, kTail,
             has_headers ? "    " : "    # ", "include_dirs: [include]\n");
}

}  // namespace kninja
