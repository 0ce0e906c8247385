#include "rules/batch/gpu_resources.h"

#include <map>

#include "rules/elf/elf_bytes.h"
#include "rules/elf/elf_reader.h"
#include "rules/elf/offload_bundle.h"
#include "rules/source/tokens.h"

namespace kninja {
namespace {

/// Each kernel has a descriptor, which begins with the size of its fixed shared memory.
bool has_calls_and_shared_memory(std::string_view code) {
  Expected<ElfHeaders> headers = elf_headers(code);
  if (!headers) return llvm::errorToBool(headers.takeError());
  Expected<std::vector<ObjectFile::Symbol>> symbols = elf_symbols(code, SHT_SYMTAB);
  if (!symbols) return llvm::errorToBool(symbols.takeError());
  int64_t helpers = symbols->empty() ? 1 : 0;
  bool has_memory = symbols->empty();
  for (const ObjectFile::Symbol& symbol : *symbols) {
    helpers += symbol.type() == STT_FUNC ? 1 : 0;
    if (!symbol.name.ends_with(".kd") || symbol.section >= headers->sections.size()) continue;
    --helpers;
    const Elf64_Shdr& section = headers->sections[symbol.section].header;
    has_memory |=
        number_at(code, section.sh_offset + symbol.header.st_value - section.sh_addr, 4) != 0;
  }
  return helpers > 0 && has_memory;
}

/// ptxas gives every kernel's dynamic shared memory the largest alignment that the file asks for.
bool spreads_alignment(std::string_view ptx) {
  constexpr std::string_view kDeclaration = ".extern .shared .align ";
  constexpr uint64_t kUsual = 16;
  std::map<uint64_t, std::vector<std::string_view>> names;
  for (size_t at = 0; (at = ptx.find(kDeclaration, at)) != std::string_view::npos;) {
    at += kDeclaration.size();
    const std::vector<std::string_view> words = split(ptx.substr(at, ptx.find('[', at) - at), " ");
    if (!words.empty()) names[std::strtoull(&ptx[at], nullptr, 10)].push_back(words.back());
  }
  if (names.empty() || names.rbegin()->first <= kUsual) return false;
  for (size_t at = 0; (at = ptx.find(".entry ", at)) != std::string_view::npos; ++at) {
    const std::string_view kernel = ptx.substr(at, ptx.find("\n}", at) - at);
    if (std::ranges::none_of(names.rbegin()->second,
                             [&](auto name) { return has_word(kernel, name); }))
      return true;
  }
  return false;
}

}  // namespace

bool amd_kernels_may_share_resources(std::string_view object) {
  // The magic, and the identification up to the ABI, which is HSA's.
  constexpr std::string_view kCodeObject = "\177ELF\2\1\1\100";
  Strings places = expand_offload_bundles(object);
  places.emplace_back(object);
  for (const std::string& bytes : places) {
    for (size_t at = 0; (at = bytes.find(kCodeObject, at)) != std::string::npos; ++at) {
      // The copy is aligned, as the reader needs it.
      if (has_calls_and_shared_memory(bytes.substr(at))) return true;
    }
  }
  return false;
}

bool ptx_kernels_may_share_resources(std::string_view ptx) {
  return contains_any(ptx, {".callprototype", ".calltargets"}) || spreads_alignment(ptx);
}

}  // namespace kninja
