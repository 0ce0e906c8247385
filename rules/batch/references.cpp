#include "rules/batch/references.h"

#include "rules/batch/instances.h"
#include "rules/symbols/exports.h"
#include "rules/symbols/mangling.h"

namespace kninja {
namespace {

using References = std::set<std::pair<std::string, std::string>>;

/// Without the marker, and the numbers that a compiler counts up through a file. Empty for what it
/// makes up for its own ends.
std::string comparable_name(const std::string& symbol) {
  if (is_compiler_internal(symbol) && !contains(symbol, "_GLOBAL__N_")) return "";
  if (starts_with_any(symbol, {".", "$", "C.", "__cuda", "__nv", "__hip", "__omp", "__const.",
                               "__compound_literal", "GCC_except", "DW.ref."}) ||
      contains_any(symbol, {"__device_stub__", "__func__", "__FUNCTION__"}))
    return "";
  const std::string whole = without_markers(demangled(symbol.substr(0, symbol.find('.'))));
  std::string name;
  bool is_counted = false;
  for (const char c : whole) {
    if (!is_counted || !is_digit(c)) name += c;
    is_counted = name.ends_with("$_") || name.ends_with("'lambda") || name.ends_with("'unnamed");
  }
  // A name that could not be demangled may hold any of those numbers.
  return name.starts_with("_Z") ? "" : name;
}

OwnedNames instances_of(const ObjectFile& batch, size_t member) {
  OwnedNames names;
  for (const ObjectFile::Symbol& symbol : batch.symbols) {
    if (pointer_owner(symbol.name) != member) continue;
    for (const Elf64_Rela& relocation : batch.sections[symbol.section].relocations)
      names.insert(comparable_name(batch.target(relocation).name));
  }
  names.erase("");
  return names;
}

References references_from(const ObjectFile& object, const OwnedNames& instances,
                           const std::function<bool(const std::string&)>& is_root) {
  Strings names(object.sections.size());
  std::vector<uint32_t> roots;
  for (const ObjectFile::Symbol& symbol : object.symbols) {
    if (symbol.section == 0 || symbol.type() == STT_SECTION || symbol.type() == STT_NOTYPE)
      continue;
    names[symbol.section] = comparable_name(symbol.name);
    if (symbol.is_strong() && object.sections[symbol.section].group == 0 &&
        !is_compiler_internal(symbol.name) && !pointer_owner(symbol.name) && is_root(symbol.name))
      roots.push_back(symbol.section);
    if (instances.contains(names[symbol.section]) &&
        (!find_marker(symbol.name) || is_root(symbol.name)))
      roots.push_back(symbol.section);
  }
  const std::vector<bool> reached = object.reachable(roots);
  References references;
  for (size_t from = 0; from < reached.size(); ++from) {
    if (!reached[from] || names[from].empty()) continue;
    for (const Elf64_Rela& relocation : object.sections[from].relocations) {
      const ObjectFile::Symbol& target = object.target(relocation);
      std::string to = target.section == 0 ? comparable_name(target.name) : names[target.section];
      if (!to.empty()) references.emplace(names[from], std::move(to));
    }
  }
  return references;
}

}  // namespace

std::string differing_reference(const ObjectFile& batch, const Owners& owners, size_t member,
                                const ObjectFile& alone) {
  const OwnedNames instances = instances_of(batch, member);
  const References together = references_from(batch, instances, [&](const std::string& symbol) {
    return owners.of_symbol(symbol) == member;
  });
  const References apart =
      references_from(alone, instances, [](const std::string&) { return true; });
  for (const auto& [from, to] : together) {
    if (!apart.contains({from, to}))
      return cat("'", from, "' refers to '", to, "' in the batch, and not alone");
  }
  for (const auto& [from, to] : apart) {
    if (!together.contains({from, to}))
      return cat("'", from, "' refers to '", to, "' alone, and not in the batch");
  }
  return "";
}

}  // namespace kninja
