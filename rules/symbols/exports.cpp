#include "rules/symbols/exports.h"

#include <cstring>
#include <map>
#include <set>

#include "rules/source/declarations.h"
#include "rules/symbols/mangling.h"

namespace kninja {
namespace {

Error missing_entry(const ObjectFile& object, const Kernel& kernel) {
  const bool mangled = std::ranges::any_of(object.symbols, [&](const ObjectFile::Symbol& symbol) {
    return symbol.is_defined() && symbol.name.starts_with("_Z") &&
           !symbol.name.starts_with("_ZL") &&
           demangled(symbol.name).starts_with(kernel.entry + "(");
  });
  return failure(cat("its entry '", kernel.entry, "' ",
                     mangled ? "must be declared extern \"C\"" : "is not defined, or is static"));
}

/// A dead function keeps one byte, so that its unwind entry still has an address of its own.
/// Returns the sections whose unwind entries cannot be changed to match.
std::vector<bool> shorten_unwind_entries(ObjectFile& object, const std::vector<bool>& dead) {
  std::vector<bool> fixed(dead.size());
  for (ObjectFile::Section& section : object.sections) {
    if (section.name != ".eh_frame") continue;
    for (const Elf64_Rela& relocation : section.relocations) {
      const ObjectFile::Symbol& start = object.target(relocation);
      if (!dead[start.section] || !object.sections[start.section].is_code()) continue;
      const uint32_t type = ELF64_R_TYPE(relocation.r_info);
      const uint32_t length = 1;
      if ((type == R_X86_64_PC32 || type == R_AARCH64_PREL32) &&
          start.header.st_value + relocation.r_addend == 0 &&
          relocation.r_offset + 2 * sizeof(length) <= section.data.size()) {
        std::memcpy(&section.data[relocation.r_offset + sizeof(length)], &length, sizeof(length));
      } else {
        fixed[start.section] = true;
      }
    }
  }
  return fixed;
}

std::vector<uint32_t> sections_of_wanted(const ObjectFile& object,
                                         const std::set<size_t>& unwanted) {
  std::vector<uint32_t> roots;
  for (size_t i = 0; i < object.symbols.size(); ++i) {
    const ObjectFile::Symbol& symbol = object.symbols[i];
    // A weak definition that is not inline is a header's, and every member would have it alone. An
    // inline one keeps this flag even once it is a member's own.
    const bool is_inline = (object.sections[symbol.section].header.sh_flags & SHF_GROUP) != 0;
    const bool is_kept = symbol.is_strong() || (!symbol.is_local() && !is_inline);
    if (is_kept && !unwanted.contains(i)) roots.push_back(symbol.section);
  }
  return roots;
}

/// An instance of a GPU kernel's template can be weak. If only a member that is cut out used it,
/// that member's next compile must not be joined to it, or a launch could run the old code.
void hide_unused_gpu_code(ObjectFile& object, std::vector<uint32_t> wanted) {
  const std::vector<bool> registered = object.reachable(initializers(object, /*registering=*/true));
  append(wanted, initializers(object, /*registering=*/false));
  const std::vector<bool> used = object.reachable(wanted);
  for (size_t i = 1; i < object.symbols.size(); ++i) {
    const ObjectFile::Symbol& symbol = object.symbols[i];
    if (!symbol.is_local() && registered[symbol.section] && !used[symbol.section])
      object.make_local(i);
  }
}

/// Whatever the wanted members, which have the `roots`, and the start-up code do not reach.
std::vector<bool> sections_of_others(const ObjectFile& object, std::vector<uint32_t> roots) {
  std::vector<bool> dead(object.sections.size());
  for (size_t i = 0; i < object.sections.size(); ++i) {
    const ObjectFile::Section& section = object.sections[i];
    dead[i] = starts_with_any(section.name, {".text", ".rodata", ".data", ".bss", ".tdata", ".tbss",
                                             ".ldata", ".lbss", ".lrodata", ".gcc_except_table"}) &&
              section.header.sh_size > 0 && !contains(section.name, "_personality_") &&
              (section.header.sh_flags & SHF_MERGE) == 0;
    // .eh_frame refers to every function.
    if (!dead[i] && section.is_loaded() && section.name != ".eh_frame") roots.push_back(i);
  }
  const std::vector<bool> live = object.reachable(roots);
  for (size_t i = 0; i < dead.size(); ++i) dead[i] = dead[i] && !live[i];
  return dead;
}

/// Whether an inline function or variable comes of something that the kernel's source declares. A
/// copy too many of code does no harm, but data must keep its one address.
bool is_own(const std::string& symbol, const SourceNames& own, bool is_code) {
  const auto is_named = [&](std::string_view name) {
    return own.names.contains(name.substr(name.starts_with(kLaunchStub) ? kLaunchStub.size() : 0));
  };
  if (is_named(symbol)) return true;
  if (std::ranges::none_of(mangled_identifiers(symbol), is_named)) return false;
  const std::string name = is_code ? symbol : demangled(symbol);
  if (name == symbol) return true;
  const Tokens tokens = tokenize(name, false);
  for (size_t at = 0; at < tokens.size(); ++at) {
    const bool is_scoped = at > 1 && tokens[at - 1].is("::");
    if (is_named(tokens[at].text) &&
        (!is_scoped || own.namespaces.contains(tokens[at - 2].text) ||
         (own.has_more && own.with_inline_data.contains(tokens[at].text) &&
          !tokens[at - 2].is(")"))))
      return true;
  }
  return false;
}

/// Variables are so only if a header depends on the variant's macros.
bool is_private_to_variant(const ObjectFile& object, const ObjectFile::Symbol& symbol,
                           bool headers_see_variant) {
  const ObjectFile::Section& section = object.sections[symbol.section];
  if (section.is_code()) return true;
  if (symbol.name.starts_with("DW.ref.")) return false;
  const bool standard = starts_with_any(
      symbol.name, {"_ZSt", "_ZNSt", "_ZGVNSt", "_ZZNSt", "_ZZNKSt", "_ZGVZNSt", "_ZGVZNKSt"});
  return headers_see_variant && !(standard && section.is_mutable());
}

bool instantiates_explicitly(std::string_view text) {
  const Tokens tokens = tokenize(text, false);
  for (size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (tokens[i].is("template") && !tokens[i + 1].is("<") &&
        (i == 0 || !is_one_of(tokens[i - 1].text, {".", "::", "->", "extern"})))
      return true;
  }
  return false;
}

/// By section: whether it may be the one definition of something that other files only declare.
/// That is an explicit instantiation, or the vtable of a class whose key function is here.
std::vector<bool> wanted_by_others(const ObjectFile& object, std::string_view text) {
  std::vector<bool> wanted(object.sections.size(), true);
  if (instantiates_explicitly(text)) return wanted;
  std::vector<uint32_t> roots;
  for (size_t i = 0; i < object.sections.size(); ++i) {
    const ObjectFile::Section& section = object.sections[i];
    if (section.is_loaded() && section.name != ".eh_frame" &&
        (section.group == 0 || section.lists_initializers()))
      roots.push_back(i);
  }
  wanted = object.reachable(roots);
  wanted.flip();
  for (const ObjectFile::Symbol& symbol : object.symbols) {
    if (!symbol.name.starts_with("_ZTV")) continue;
    for (const Elf64_Rela& relocation : object.sections[symbol.section].relocations) {
      if (object.target(relocation).is_strong()) wanted[symbol.section] = true;
    }
  }
  return wanted;
}

}  // namespace

SourceNames read_source_names(std::string_view text) {
  Tokens tokens = tokenize(text);
  std::erase_if(tokens, [](const Token& token) {
    return token.kind == TokenKind::Directive ||
           is_one_of(token.text, {"__global__", "__device__", "__host__", "__forceinline__"});
  });
  SourceNames found;
  for (const Declaration& declaration : find_declarations(tokens, 0, tokens.size())) {
    found.has_more |= declaration.unsure;
    for (const Name& name : declaration.names) {
      if (name.kind == NameKind::Namespace) found.namespaces.insert(name.text);
      if (name.kind > NameKind::Variable || !name.qualifier.empty()) continue;
      found.names.insert(name.text);
      if (name.kind == NameKind::Type || declaration.unsure ||
          (!declaration.internal && (declaration.is_inline || declaration.is_template)))
        found.with_inline_data.insert(name.text);
    }
    // An unexpanded macro before a function's name hides that name from the reader.
    for (size_t i = declaration.begin; declaration.body < declaration.end && i < declaration.body;
         ++i) {
      if (tokens[i].is_identifier() && tokens[i + 1].is("(")) found.names.insert(tokens[i].text);
    }
  }
  return found;
}

bool is_compiler_internal(std::string_view symbol) {
  return contains_any(symbol, {"__device_stub__Z", "_GLOBAL__N_", "_INTERNAL_"}) ||
         symbol.starts_with("__hip_");
}

std::string exported_name(const Kernel& kernel, const std::string& symbol) {
  if (is_compiler_internal(symbol)) return "";
  if (symbol == kernel.entry) return kernel.symbol;
  if (kernel.entry.empty() || kernel.variant.empty()) return symbol;
  const bool names_variant =
      !symbol.starts_with("_Z") && std::ranges::all_of(kernel.variant, [&](const Macro& macro) {
        return contains(symbol, macro.value);
      });
  return names_variant && symbol != kernel.symbol ? symbol : "";
}

bool leads_to_code(const ObjectFile& object, const ObjectFile::Symbol& symbol) {
  const ObjectFile::Section& section = object.sections[symbol.section];
  return section.is_code() || starts_with_any(symbol.name, {"_ZTV", "_ZTC", "_ZTT"}) ||
         std::ranges::any_of(section.relocations, [&](const Elf64_Rela& relocation) {
           return object.sections[object.target(relocation).section].is_code();
         });
}

Exposure exposure_of(const ObjectFile& object, const ObjectFile::Symbol& symbol,
                     const Kernel& kernel, const SourceNames& own, Privacy privacy) {
  const ObjectFile::Section& section = object.sections[symbol.section];
  const bool is_mutable = section.is_mutable();
  // A variable must not be split. The linker takes the copy of the lowest ISA that has one.
  if (privacy.above_baseline && !is_mutable && leads_to_code(object, symbol))
    return Exposure::Kernel;
  const bool is_private =
      kernel.variant.empty()
          ? !is_mutable && is_own(symbol.name, own, section.is_code())
          : is_own(symbol.name, own, section.is_code()) ||
                (own.has_more && !is_mutable && !symbol.name.starts_with("_ZT")) ||
                is_private_to_variant(object, symbol, privacy.headers_see_variant);
  if (!is_private) return Exposure::Everyone;
  return is_mutable ? Exposure::Kernel : Exposure::KernelFirst;
}

Expected<Strings> settle_exports(ObjectFile& object, const Kernel& kernel, Privacy privacy) {
  const std::vector<bool> wanted =
      privacy.above_baseline ? wanted_by_others(object, kernel.text) : std::vector<bool>();
  const SourceNames own_names = read_source_names(kernel.text);
  bool has_entry = kernel.entry.empty();
  Strings exports;
  for (size_t i = 0, count = object.symbols.size(); i < count; ++i) {
    ObjectFile::Symbol& symbol = object.symbols[i];
    // The profile runtime reads these of clang's, to learn what kind of profile to write, and
    // where.
    if (symbol.is_local() || symbol.section == 0 || symbol.name.starts_with("__llvm_profile_"))
      continue;
    const ObjectFile::Section& section = object.sections[symbol.section];
    if (symbol.name == kernel.entry || (symbol.is_strong() && section.group == 0)) {
      has_entry |= symbol.name == kernel.entry;
      if (symbol.name == kernel.entry) symbol.make_visible();
      std::string name = exported_name(kernel, symbol.name);
      if (name.empty()) {
        object.make_local(i);
      } else {
        if (symbol.is_strong()) exports.push_back(name);
        symbol.name = std::move(name);
      }
    } else if (section.group != 0) {
      const Exposure exposure = exposure_of(object, symbol, kernel, own_names, privacy);
      if (exposure == Exposure::Everyone) continue;
      // Its references now stay within the object. Others may still need the definition, as they
      // do an explicit instantiation's, so a second symbol offers it under the old name.
      ObjectFile::Symbol offered = symbol;
      const bool is_offered =
          exposure == Exposure::KernelFirst ||
          (privacy.above_baseline && !section.is_mutable() && wanted[symbol.section]);
      offered.set_binding(STB_WEAK);
      object.make_local(i);
      if (is_offered) object.symbols.push_back(std::move(offered));
    }
  }
  if (!has_entry) return missing_entry(object, kernel);
  sort_unique(exports);
  return exports;
}

std::vector<uint32_t> initializers(const ObjectFile& object, bool registering) {
  std::vector<uint32_t> found;
  for (const ObjectFile::Section& section : object.sections) {
    if (!section.lists_initializers()) continue;
    for (const Elf64_Rela& relocation : section.relocations) {
      const uint32_t target = object.target(relocation).section;
      const std::string& name = object.sections[target].name;
      if (contains_any(name, {"cudaRegisterAll", "__hip_module_", "__cuda_module_"}) == registering)
        found.push_back(target);
    }
  }
  return found;
}

std::string repeated_export(const std::string& name, size_t member) {
  return cat(name, ".kninja", std::to_string(member));
}

std::string instance_root(size_t member) { return cat("kninja.instance.", std::to_string(member)); }

void keep_only(ObjectFile& object, const std::vector<MemberExport>& wanted) {
  std::map<std::string, size_t> others;
  for (size_t i = 0; i < object.symbols.size(); ++i) {
    if (object.symbols[i].is_strong()) others.emplace(object.symbols[i].name, i);
  }
  for (const auto& [member, name] : wanted) {
    const auto repeated = others.find(repeated_export(name, member));
    if (repeated != others.end()) object.symbols[repeated->second].name = name;
    others.erase(repeated != others.end() ? repeated_export(name, member) : name);
  }
  std::set<size_t> unwanted;
  for (const auto& [name, index] : others) unwanted.insert(index);
  std::vector<uint32_t> roots = sections_of_wanted(object, unwanted);
  NameSet instance_roots;
  for (const auto& [member, name] : wanted) {
    if (name == instance_root(member)) instance_roots.insert(name);
  }
  for (const ObjectFile::Symbol& symbol : object.symbols) {
    if (instance_roots.contains(symbol.name)) roots.push_back(symbol.section);
  }
  hide_unused_gpu_code(object, roots);
  const std::vector<bool> dead = sections_of_others(object, roots);
  const std::vector<bool> fixed = shorten_unwind_entries(object, dead);

  std::vector<bool> needed(object.symbols.size());
  for (size_t i = 0; i < object.sections.size(); ++i) {
    ObjectFile::Section& section = object.sections[i];
    if (dead[i]) {
      section.relocations.clear();
      if (!fixed[i]) section.header.sh_size = 1;
      if (section.header.sh_type != SHT_NOBITS) section.data.assign(section.header.sh_size, '\0');
    }
    for (const Elf64_Rela& relocation : section.relocations) {
      if (section.is_loaded()) needed[ELF64_R_SYM(relocation.r_info)] = true;
    }
  }
  for (size_t i = 1; i < object.symbols.size(); ++i) {
    ObjectFile::Symbol& symbol = object.symbols[i];
    if (!symbol.is_defined() && !needed[i]) {
      // Under its name it would still give a definition its visibility, or clash with its type.
      symbol.name = cat("kninja.unused.", std::to_string(symbol.type()));
      symbol.set_binding(STB_WEAK);
      symbol.header.st_other = STV_HIDDEN;
    }
    if (symbol.type() == STT_SECTION || (!dead[symbol.section] && !unwanted.contains(i))) continue;
    object.make_local(i);
    symbol.name = "kninja.unused";
    if (dead[symbol.section]) symbol.header.st_value = symbol.header.st_size = 0;
  }
}

}  // namespace kninja
