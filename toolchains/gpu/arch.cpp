#include "toolchains/gpu/arch.h"

#include <llvm/ADT/StringRef.h>

#include <array>
#include <optional>

#include "toolchains/support/text.h"

namespace kninja {
namespace {

constexpr std::string_view kSeparators = ";, \t\r\n";
/// Anything lower is a major version without its minor one, such as "12".
constexpr int kOldestCudaArch = 30;

/// The generations' names, as TORCH_CUDA_ARCH_LIST takes them. "" for any other entry.
std::string_view named_archs(std::string_view entry) {
  constexpr std::array<std::pair<const char*, const char*>, 15> kNames = {
      {{"kepler", "3.5+PTX"},
       {"maxwell", "5.0;5.2+PTX"},
       {"pascal", "6.0;6.1+PTX"},
       {"volta", "7.0+PTX"},
       {"turing", "7.5+PTX"},
       {"ampere", "8.0;8.6+PTX"},
       {"ada", "8.9+PTX"},
       {"hopper", "9.0+PTX"},
       {"blackwell", "10.0;10.3;12.0;12.1+PTX"},
       {"rubin", "10.7+PTX"},
       {"kepler+tesla", "3.7"},
       {"maxwell+tegra", "5.3"},
       {"volta+tegra", "7.2"},
       {"ampere+tegra", "8.7"},
       {"blackwell+tegra", "11.0"}}};
  for (const auto& [name, archs] : kNames) {
    if (llvm::StringRef(entry).equals_insensitive(name)) return archs;
  }
  return "";
}

std::optional<CudaArch> parse_cuda_arch(std::string_view entry) {
  const std::string lower = llvm::StringRef(entry).lower();
  llvm::StringRef text = lower;
  if (text == "native") return CudaArch{CudaArch::kNative};
  if (text == "all") return CudaArch{CudaArch::kAll};
  if (text == "all-major") return CudaArch{CudaArch::kAllMajor};
  CudaArch arch;
  if (text.consume_front("compute_") || text.consume_back("-virtual")) {
    arch.sass = false;
    arch.ptx = true;
  } else {
    if (!text.consume_front("sm_")) text.consume_front("sm");
    arch.ptx = text.consume_back("+ptx");
    if (!arch.ptx) text.consume_back("-real");
  }
  if (!text.empty() && (text.back() == 'a' || text.back() == 'f')) {
    arch.suffix = text.back();
    text = text.drop_back();
  }
  std::string digits = text.str();
  if (digits.size() >= 3 && digits[digits.size() - 2] == '.') digits.erase(digits.size() - 2, 1);
  if (digits.size() > 3 || digits.starts_with('0') ||
      llvm::StringRef(digits).getAsInteger(10, arch.number) || arch.number < kOldestCudaArch) {
    return std::nullopt;
  }
  return arch;
}

std::optional<std::string> parse_hip_arch(std::string_view entry) {
  const std::string lower = llvm::StringRef(entry).lower();
  if (lower == "native") return lower;
  const std::string processor = lower.substr(0, lower.find(':'));
  if (!processor.starts_with("gfx") || processor.size() < 6 || !is_digit(processor[3]) ||
      processor.ends_with('-') ||
      !std::ranges::all_of(processor, [](char c) { return is_word_char(c) || c == '-'; })) {
    return std::nullopt;
  }
  // Features come out in clang's canonical order, so that equal targets are equal strings.
  std::string arch = processor;
  for (const std::string_view feature : {":sramecc", ":xnack"}) {
    if (contains(lower, cat(feature, "+"))) {
      arch += cat(feature, "+");
    } else if (contains(lower, cat(feature, "-"))) {
      arch += cat(feature, "-");
    }
  }
  if (arch.size() != lower.size()) return std::nullopt;
  return arch;
}

}  // namespace

std::string CudaArch::id() const {
  std::string text = std::to_string(number);
  if (suffix != 0) text += suffix;
  return text;
}

Expected<std::vector<CudaArch>> parse_cuda_archs(std::string_view text) {
  std::vector<CudaArch> archs;
  for (const std::string_view entry : split(text, kSeparators)) {
    if (const std::string_view named = named_archs(entry); !named.empty()) {
      append(archs, llvm::cantFail(parse_cuda_archs(named)));
      continue;
    }
    const std::optional<CudaArch> arch = parse_cuda_arch(entry);
    if (!arch) {
      return usage_error(
          cat("'", entry, "' is not a CUDA arch; write it like 8.0, 9.0a, ",
              "12.0+PTX, 90, sm_90a, compute_80, 80-real, 80-virtual, Hopper or native"));
    }
    archs.push_back(*arch);
  }
  return archs;
}

Expected<std::vector<CudaArch>> parse_cmake_cuda_archs(std::string_view text) {
  const std::string lower = llvm::StringRef(trim(text)).lower();
  if (is_one_of(lower, {"0", "off", "no", "false", "n", "ignore", "notfound"}) ||
      lower.ends_with("-notfound"))
    return std::vector<CudaArch>();
  Strings entries;
  for (const std::string_view entry : split(text, kSeparators)) {
    const bool is_bare = is_digit(entry[0]) && std::ranges::all_of(entry, is_word_char) &&
                         parse_cuda_arch(entry).has_value();
    entries.push_back(cat(entry, is_bare ? "+PTX" : ""));
  }
  return parse_cuda_archs(join(entries, ";"));
}

std::vector<CudaArch> normalized(std::vector<CudaArch> archs) {
  std::sort(archs.begin(), archs.end());
  std::vector<CudaArch> merged;
  for (const CudaArch& arch : archs) {
    if (merged.empty() || merged.back().id() != arch.id()) {
      merged.push_back(arch);
    } else {
      merged.back().sass |= arch.sass;
      merged.back().ptx |= arch.ptx;
    }
  }
  return merged;
}

std::vector<std::string> gencode_flags(const CudaArch& arch) {
  const std::string id = arch.id();
  Strings flags;
  if (arch.sass) flags.push_back(cat("-gencode=arch=compute_", id, ",code=sm_", id));
  if (arch.ptx) flags.push_back(cat("-gencode=arch=compute_", id, ",code=compute_", id));
  return flags;
}

Expected<std::vector<std::string>> parse_hip_archs(std::string_view text) {
  Strings archs;
  for (const std::string_view entry : split(text, kSeparators)) {
    std::optional<std::string> arch = parse_hip_arch(entry);
    if (!arch) {
      return usage_error(
          cat("'", entry, "' is not a HIP arch; write it like gfx90a, gfx1030 or gfx90a:xnack-"));
    }
    archs.push_back(std::move(*arch));
  }
  sort_unique(archs);
  return archs;
}

}  // namespace kninja
