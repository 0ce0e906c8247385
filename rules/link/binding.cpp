#include "rules/link/binding.h"

#include "rules/elf/elf_reader.h"
#include "rules/link/link_flags.h"

namespace kninja {
namespace {

bool needs_binding(const LinkSetup& setup) {
  // Link-time optimisation hides which definitions are weak.
  const bool has_lto = Command(kLinkDialect, setup.flags).last(Meaning::Lto) != nullptr;
  return setup.kind == LibraryKind::Shared && !setup.cmake && (!has_lto || setup.is_replaceable) &&
         !chooses_binding({kLinkDialect, setup.flags}) &&
         !chooses_binding({kLinkDialect, preset_flags(setup.linker)});
}

}  // namespace

void DefinedSymbols::add(std::string_view file, uint32_t table) {
  auto symbols = elf_symbols(file, table);
  if (llvm::errorToBool(symbols.takeError())) {
    may_hide = true;
    return;
  }
  for (const ObjectFile::Symbol& symbol : *symbols) {
    if (symbol.is_local()) continue;
    const int visibility = ELF64_ST_VISIBILITY(symbol.header.st_other);
    const bool is_hidden = visibility == STV_HIDDEN || visibility == STV_INTERNAL;
    may_hide |= (is_hidden && symbol.binding() == STB_GLOBAL) || symbol.name == "__gnu_lto_slim";
    if (is_hidden || !symbol.is_defined()) continue;
    const std::string name = symbol.name.substr(0, symbol.name.find('@'));
    const bool is_function = symbol.type() == STT_FUNC || symbol.type() == STT_GNU_IFUNC;
    all.insert(name);
    if (!is_function || !symbol.is_strong()) for_loader.insert(name);
    has_weak_functions |= is_function && !symbol.is_strong();
  }
}

std::string dynamic_list(const DefinedSymbols& symbols) {
  std::string text = "{\n";
  for (const std::string& name : symbols.for_loader) text += cat("\"", name, "\";\n");
  return text + "};\n";
}

Strings binding_flags(const LinkSetup& setup, const DefinedSymbols& symbols,
                      const std::string& list) {
  if (!needs_binding(setup)) return {};
  if (!symbols.has_weak_functions || setup.is_replaceable) return {"-Wl,-Bsymbolic-functions"};
  const Command link(kLinkDialect, setup.flags);
  const Argument* linker = link.last(Meaning::UseLinker);
  if (linker != nullptr && contains(linker->value, "mold")) return {};
  // Only lld has one flag for this.
  return {"-Wl,--dynamic-list=" + list};
}

std::optional<Strings> corrected_binding(const LinkSetup& setup, const DefinedSymbols& expected,
                                         std::string_view library, const DefinedSymbols& found,
                                         const std::string& list) {
  if (setup.is_replaceable || !(expected.has_weak_functions || found.has_weak_functions) ||
      !needs_binding(setup))
    return std::nullopt;
  // This is how mold signs its output. Given a list, it binds every symbol within the library.
  if (contains(library, "compatible with GNU ld)"))
    return binding_flags(setup, expected, list).empty() ? std::nullopt : std::optional(Strings());
  if (expected.has_weak_functions && std::ranges::includes(expected.for_loader, found.for_loader))
    return std::nullopt;
  return binding_flags(setup, found, list);
}

}  // namespace kninja
