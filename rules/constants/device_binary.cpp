#include "rules/constants/device_binary.h"

#include "rules/elf/elf_bytes.h"
#include "rules/elf/elf_reader.h"
#include "rules/spec/span_error.h"

namespace kninja {
namespace {

constexpr std::string_view kFatbinMark = "\x50\xED\x55\xBA";
constexpr std::string_view kBundleMark = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view kPackedBundleMark = "CCOB";

Error truncated() { return usage_error("it is truncated"); }

Error check_elf(std::string_view bytes, const std::string& kernel) {
  if (llvm::errorToBool(elf_headers(bytes).takeError())) return truncated();
  for (const uint32_t table : {SHT_SYMTAB, SHT_DYNSYM}) {
    auto symbols = elf_symbols(bytes, table);
    if (llvm::errorToBool(symbols.takeError())) return truncated();
    if (std::ranges::count(*symbols, kernel, &ObjectFile::Symbol::name) > 0)
      return Error::success();
  }
  return usage_error(
      cat("it has no kernel ", in_quotes(kernel), "; a C++ kernel goes by its mangled name"));
}

/// A count, then for each target its offset, its size and its name with its length.
Error check_bundle(std::string_view bytes, const std::string& kernel) {
  uint64_t at = kBundleMark.size() + 8;
  std::string_view code;
  for (uint64_t left = number_at(bytes, kBundleMark.size()); left > 0; --left) {
    const uint64_t offset = number_at(bytes, at);
    const uint64_t size = number_at(bytes, at + 8);
    const uint64_t name_size = number_at(bytes, at + 16);
    if (!fits(bytes, offset, size) || !fits(bytes, at + 24, name_size)) return truncated();
    if (size > 0) code = bytes.substr(offset, size);
    at += 24 + name_size;
  }
  return check_elf(code, kernel);
}

}  // namespace

Error check_device_binary(const DeviceBinarySpec& spec, std::string_view bytes) {
  const uint64_t machine =
      bytes.starts_with("\177ELF") ? number_at(bytes, offsetof(Elf64_Ehdr, e_machine), 2) : 0;
  const bool nvidia = machine == EM_CUDA || bytes.starts_with(kFatbinMark);
  if (!nvidia && machine != EM_AMDGPU &&
      !starts_with_any(bytes, {kBundleMark, kPackedBundleMark})) {
    return usage_error("it is not a cubin, a fatbin or an hsaco");
  }
  if (nvidia != spec.arch.starts_with("sm_")) {
    return usage_error(
        cat("it is code for ", nvidia ? "an NVIDIA" : "an AMD", " GPU, not for ", spec.arch));
  }
  if (machine != 0) return check_elf(bytes, spec.kernel);
  if (bytes.starts_with(kBundleMark)) return check_bundle(bytes, spec.kernel);
  // What is inside these two may be compressed. A fatbin gives its header's size, then the rest's.
  return !nvidia || fits(bytes, number_at(bytes, 6, 2), number_at(bytes, 8)) ? Error::success()
                                                                             : truncated();
}

}  // namespace kninja
