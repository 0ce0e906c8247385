#include "rules/constants/constants.h"
#include "rules/dispatch/dispatch.h"
#include "rules/symbols/mangling.h"

namespace kninja {
namespace {

using Symbol = ObjectFile::Symbol;
using Objects = std::vector<ObjectFile*>;

/// Its vtable leads to code. Its type information, and the standard library's state, must stay one.
bool is_same_for_all_isas(const ObjectFile& object, const Symbol& symbol) {
  return starts_with_any(symbol.name, {"DW.ref.", "_ZTI", "_ZTS"}) ||
         (starts_with_any(symbol.name, {"_ZNSt", "_ZGVNSt"}) &&
          object.sections[symbol.section].is_mutable());
}

struct Definition {
  bool is_function = false;
  bool is_inline = false;
  bool hidden = false;
};
using Definitions = std::map<std::string, Definition>;

Definitions definitions_in(const Objects& objects) {
  Definitions found;
  for (const ObjectFile* object : objects) {
    for (const Symbol& symbol : object->symbols) {
      if (symbol.is_local() || !symbol.is_defined() || is_same_for_all_isas(*object, symbol))
        continue;
      const ObjectFile::Section& section = object->sections[symbol.section];
      const bool is_inline =
          section.group != 0 || (!symbol.is_strong() && symbol.name.starts_with("_Z"));
      const Definition definition{section.is_code(), is_inline,
                                  ELF64_ST_VISIBILITY(symbol.header.st_other) == STV_HIDDEN};
      if (!found.emplace(symbol.name, definition).second && !is_inline)
        found[symbol.name] = definition;
    }
  }
  return found;
}

void add_suffix(ObjectFile& object, const Definitions& definitions, const std::string& suffix) {
  std::set<size_t> renamed;
  for (size_t i = 0; i < object.symbols.size(); ++i) {
    Symbol& symbol = object.symbols[i];
    if (symbol.is_local() || !definitions.contains(symbol.name)) continue;
    symbol.make_visible();
    symbol.header.st_other |= STV_HIDDEN;
    renamed.insert(i);
    // A linker tells copies apart by the symbol that names their section group.
    if (const uint32_t group = object.sections[symbol.section].group; group != 0)
      renamed.insert(object.sections[group].header.sh_info);
  }
  for (const size_t i : renamed) object.symbols[i].name += suffix;
}

void take_calls(ObjectFile& object, const std::string& prefix, Dispatch::Build& build) {
  constexpr int kLast = 65535;
  for (size_t i = 0; i < object.sections.size(); ++i) {
    ObjectFile::Section& section = object.sections[i];
    if (!section.lists_initializers()) continue;
    const size_t dot = section.name.find('.', 1);
    const Dispatch::Calls& calls = build.calls.emplace_back(
        Dispatch::Calls{cat(prefix, std::to_string(build.calls.size()), build.suffix),
                        section.header.sh_size / sizeof(uint64_t),
                        dot == std::string::npos ? kLast : std::atoi(&section.name[dot + 1]),
                        starts_with_any(section.name, {".fini", ".dtors"})});
    section.name = ".data.rel.ro.kninja";
    section.header.sh_type = SHT_PROGBITS;
    Symbol start{{0, ELF64_ST_INFO(STB_WEAK, STT_OBJECT), STV_HIDDEN,
                  static_cast<uint16_t>(i < SHN_LORESERVE ? i : SHN_XINDEX)},
                 calls.symbol,
                 static_cast<uint32_t>(i)};
    object.symbols.push_back(std::move(start));
  }
}

std::set<std::string> needs_of(const Objects& objects) {
  std::set<std::string> names;
  for (const ObjectFile* object : objects) {
    for (const Symbol& symbol : object->symbols) {
      if (!symbol.is_defined() && symbol.binding() == STB_GLOBAL) names.insert(symbol.name);
    }
  }
  return names;
}

Error add_list(const std::string& library, const Strings& isas, const std::vector<IsaGroup>& groups,
               const std::vector<GroupedObject>& objects, Dispatch& dispatch) {
  Dispatch::List& list = dispatch.lists.emplace_back();
  std::map<std::string, Objects> of_isa;
  for (const auto& [object, group] : objects)
    of_isa[groups[group].list == isas ? groups[group].isa : ""].push_back(object);
  const std::set<std::string> needed = needs_of(of_isa[""]);

  std::map<std::string, std::pair<Definition, size_t>> all;
  for (const std::string& isa : isas) {
    // The library's name keeps the inline functions of two archives apart.
    Dispatch::Build& build = list.builds.emplace_back(Dispatch::Build{
        isa,
        cat(".", isa, ".", as_identifier(library), "_", std::to_string(dispatch.lists.size()))});
    for (const IsaGroup& group : groups)
      append(build.features, group.list == isas && group.isa == isa ? group.features : Strings());
    sort_unique(build.features);
    const Definitions definitions = definitions_in(of_isa[isa]);
    for (const auto& [name, definition] : definitions)
      ++all.try_emplace(name, definition, 0).first->second.second;
    for (ObjectFile* object : of_isa[isa]) {
      add_suffix(*object, definitions, build.suffix);
      take_calls(*object, "kninja_calls_", build);
    }
  }

  for (const auto& [name, seen] : all) {
    const auto& [definition, builds] = seen;
    if (definition.is_inline && !needed.contains(name)) continue;
    if (definition.is_function && builds == isas.size()) {
      list.functions.push_back({name, definition.hidden || definition.is_inline});
    } else if (needed.contains(name) && !definition.is_inline) {
      return failure(cat("'", demangled(name), "' is ",
                         definition.is_function ? "not defined for every ISA"
                                                : "a variable, of which each ISA has its own",
                         ", so only kernels with the same list of ISAs can use it"));
    } else {
      dispatch.made_private.insert(name);
    }
  }
  return Error::success();
}

}  // namespace

Expected<Dispatch> separate_isas(const std::string& library, const std::vector<IsaGroup>& groups,
                                 const std::vector<GroupedObject>& objects) {
  std::set<Strings> lists;
  for (const IsaGroup& group : groups) lists.insert(group.list);
  lists.erase(Strings());
  Dispatch dispatch;
  for (const Strings& isas : lists) KNINJA_TRY(add_list(library, isas, groups, objects, dispatch));
  return dispatch;
}

}  // namespace kninja
