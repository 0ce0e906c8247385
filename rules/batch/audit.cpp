#include "rules/batch/audit.h"

#include "rules/object/exports.h"
#include "rules/object/mangling.h"

namespace kninja {
namespace {

using Symbol = ObjectFile::Symbol;

/// What the start-up code of standard headers touches. Running it once or many times is the same.
bool is_harmless_at_load(std::string_view symbol) {
  return starts_with_any(symbol, {"_ZNSt8ios_base4Init", "_ZGVNSt", "DW.ref."}) ||
         (symbol.starts_with("_ZNSt") && symbol.ends_with("2idE")) ||
         is_one_of(symbol,
                   {"__cxa_atexit", "__dso_handle", "_GLOBAL_OFFSET_TABLE_", "__stack_chk_fail"});
}

/// What it takes to fill a container, and to fail at that.
bool only_manages_memory(std::string_view symbol) {
  return starts_with_any(symbol, {"_Znw", "_Zna", "_Zdl", "_Zda"}) ||
         (symbol.starts_with("_ZSt") && contains(symbol, "__throw_")) ||
         is_one_of(symbol,
                   {"memcpy", "memmove", "memset", "_Unwind_Resume", "__gxx_personality_v0"});
}

class Audit {
 public:
  Audit(ObjectFile& object, const Members& members, const AuditContext& context)
      : object_(object),
        members_(members),
        context_(context),
        roots_(members.size()),
        exports_(members.size()) {
    for (size_t i = 0; i < members.size(); ++i) {
      for (const auto& [name, renaming] : members[i]->owned) {
        if (!members[i]->renamed.contains(name)) c_owners_.emplace(name, i);
      }
    }
  }

  std::optional<std::vector<Strings>> run() {
    for (size_t i = 1; i < object_.symbols.size(); ++i) check_symbol(i);
    check_entries();
    check_strings();
    check_initializers();
    check_references();
    check_state();
    if (!passed_) return std::nullopt;
    for (const auto& [index, name] : new_names_) {
      if (name.empty()) {
        object_.make_local(index);
      } else {
        object_.symbols[index].name = name;
        if (entries_.contains(name)) object_.symbols[index].make_visible();
      }
    }
    for (Strings& names : exports_) sort_unique(names);
    return exports_;
  }

 private:
  void blame(std::optional<size_t> member, const std::string& reason) {
    passed_ = false;
    for (size_t i = 0; i < members_.size(); ++i) {
      if ((!member || *member == i) && members_[i]->obstacle.empty())
        members_[i]->obstacle = reason;
    }
  }

  std::optional<size_t> marked(std::string_view text) const {
    const auto index = find_marker(text);
    return index && *index < members_.size() ? index : std::nullopt;
  }

  /// A name with C linkage has no namespace, and neither has a static variable of such a function.
  std::optional<size_t> owner(const Symbol& symbol) const {
    if (const auto index = marked(symbol.name)) return index;
    const std::string name =
        demangled(symbol.name.starts_with("_ZGVZ") ? "_Z" + symbol.name.substr(4) : symbol.name);
    const bool is_gcc_static =
        name.find('.') < name.size() - 1 && is_digit(name[name.find('.') + 1]);
    const auto found = c_owners_.find(std::string_view(name).substr(0, name.find_first_of(":.(")));
    return found == c_owners_.end() || is_gcc_static ? std::nullopt : std::optional(found->second);
  }

  /// The symbol that it would be without the batch.
  static std::optional<std::string> name_alone(const Symbol& symbol, size_t member) {
    const std::string marker = member_marker(member);
    if (symbol.name.starts_with(marker)) return symbol.name.substr(marker.size());
    if (!contains(symbol.name, marker)) return symbol.name;
    auto name = outside_namespace(symbol.name, marker);
    return name && !contains(*name, marker) ? name : std::nullopt;
  }

  static std::string readable(const Symbol& symbol) {
    return without_markers(demangled(symbol.name));
  }

  void check_symbol(size_t index) {
    const Symbol& symbol = object_.symbols[index];
    if (symbol.type() == STT_SECTION || symbol.type() == STT_FILE) return;
    const ObjectFile::Section& section = object_.sections[symbol.section];
    const std::optional<size_t> member = owner(symbol);
    if (member && (symbol.name.starts_with("_ZTS") || symbol.type() == STT_GNU_IFUNC)) {
      blame(member, cat("it has ", readable(symbol), ", which would show the batch"));
    } else if (!symbol.is_defined()) {
      if (marked(symbol.name)) check_import(index, *member);
    } else if (symbol.is_local()) {
      // The assembler binds a call that the compiler made up, as to memcpy, to a static of that
      // name.
      if (member && section.is_code()) local_code_[symbol.section] = *member;
    } else if (is_compiler_internal(symbol.name)) {
      new_names_[index] = "";
    } else if (symbol.is_strong() && section.group == 0) {
      check_export(index, member);
    } else {
      check_inline(index, member);
    }
  }

  void check_import(size_t index, size_t member) {
    const Symbol& symbol = object_.symbols[index];
    // A renamed name is one that the member defines, so here a macro has built another from it.
    const auto name = symbol.name.starts_with("_Z") ? name_alone(symbol, member) : std::nullopt;
    // One declared in a block or as a friend would alone be the header's function of that name.
    const bool declared =
        name && members_[member]->declared.contains(Lexer(demangled(*name), false).next().text);
    if (!declared) return blame(member, cat("it needs '", readable(symbol), "' from another file"));
    new_names_[index] = *name;
  }

  void check_export(size_t index, std::optional<size_t> member) {
    const Symbol& symbol = object_.symbols[index];
    if (!member || symbol.section == 0)
      return blame(std::nullopt, cat("a header defines '", readable(symbol), "'"));
    const Kernel& kernel = *members_[*member]->kernel;
    const auto original = name_alone(symbol, *member);
    const std::string name = exported_name(kernel, original.value_or(symbol.name));
    roots_[*member].push_back(symbol.section);
    new_names_[index] = name;
    if (name.empty()) return;
    if (!original ||
        (symbol.name.starts_with("kninja_") && !members_[*member]->renamed.contains(*original))) {
      return blame(member,
                   cat("it exports '", readable(symbol), "', whose symbol a batch would change"));
    }
    if (!exporters_.emplace(name, index).second) new_names_[index] = repeated_export(name, *member);
    exports_[*member].push_back(name);
    if (name == kernel.symbol) entries_.insert(new_names_[index]);
  }

  void check_inline(size_t index, std::optional<size_t> member) {
    const Symbol& symbol = object_.symbols[index];
    const bool is_state = object_.sections[symbol.section].is_mutable();
    const bool is_variant = !members_[0]->kernel->variant.empty();
    if (member) {
      if ((is_state && !is_variant) || !symbol.name.starts_with("_Z")) {
        blame(member, cat("it shares '", readable(symbol), "' with other files"));
      }
      new_names_[index] = "";
    } else if (is_variant && object_.sections[symbol.section].group != 0 &&
               is_private_to_variant(object_, symbol, context_.privacy.headers_see_variant)) {
      if (is_state)
        blame(std::nullopt, cat("a header gives each variant its own '", readable(symbol), "'"));
      new_names_[index] = "";
    } else if (context_.privacy.above_baseline && object_.sections[symbol.section].group != 0 &&
               leads_to_code(object_, symbol)) {
      new_names_[index] = "";
    }
  }

  void check_entries() {
    for (size_t i = 0; i < members_.size(); ++i) {
      const Kernel& kernel = *members_[i]->kernel;
      if (!kernel.entry.empty() && std::ranges::count(exports_[i], kernel.symbol) == 0) {
        blame(i, "it does not define its entry");
      }
    }
  }

  /// A GPU object holds its kernels' mangled names, to register them; those are harmless.
  void check_strings() {
    for (const ObjectFile::Section& section : object_.sections) {
      if (!section.is_loaded() || section.is_code()) continue;
      const std::string_view data = section.data;
      for (size_t at = 0; (at = data.find("kninja_m", at)) != std::string_view::npos; ++at) {
        const std::string_view rest = data.substr(at, member_marker(members_.size()).size() + 2);
        const auto member = marked(rest);
        if (member && (!is_gpu(context_.language) || contains(rest, "_::"))) {
          blame(member, "one of its strings would show the batch");
        }
      }
    }
  }

  /// Inductor's tables of reciprocals, with their guards. Each is filled once in a program, and
  /// nothing else writes to it. For other templates' static members an object cannot show that.
  NameSet template_statics() const {
    NameSet names;
    for (const Symbol& symbol : object_.symbols) {
      if (symbol.name.starts_with("_ZGVN13WelfordHelperI") &&
          contains(symbol.name, "12weight_recps"))
        names.insert(symbol.name);
    }
    for (const Symbol& symbol : object_.symbols) {
      if (symbol.name.starts_with("_ZN") && names.contains("_ZGV" + symbol.name.substr(2)))
        names.insert(symbol.name);
    }
    return names;
  }

  void check_initializers() {
    std::vector<uint32_t> roots;
    for (const ObjectFile::Section& section : object_.sections) {
      if (!section.lists_initializers()) continue;
      for (const Elf64_Rela& relocation : section.relocations) {
        const uint32_t target = object_.target(relocation).section;
        const std::string& name = object_.sections[target].name;
        if (!contains_any(name, {"cudaRegisterAll", "__hip_module_", "__cuda_module_"}))
          roots.push_back(target);
      }
    }
    const std::vector<bool> reached = object_.reachable(roots);
    const std::string reason = "it runs code when the library loads";
    const NameSet statics = template_statics();
    std::string touched;
    std::string state;
    bool sets_statics = false;
    bool blamed = false;
    for (size_t i = 0; i < reached.size(); ++i) {
      if (!reached[i]) continue;
      // gcc names the function that runs all initialisers after the first symbol of the file.
      const std::string& name = object_.sections[i].name;
      if (const auto member = marked(name); member && !contains(name, "_GLOBAL__sub_")) {
        blame(member, reason);
        blamed = true;
      }
      for (const Elf64_Rela& relocation : object_.sections[i].relocations) {
        const Symbol& target = object_.target(relocation);
        const ObjectFile::Section& home = object_.sections[target.section];
        if (is_harmless_at_load(target.name) || contains(home.name, "__ioinit")) continue;
        const bool is_static = statics.contains(target.name);
        sets_statics |= is_static;
        if (is_static || only_manages_memory(target.name) ||
            (home.group != 0 && !home.is_mutable()))
          continue;
        if (!target.is_local()) touched = readable(target);
        if (home.is_mutable()) state = home.name;
      }
    }
    if (sets_statics && touched.empty()) touched = state;
    if (!blamed && !touched.empty())
      blame(std::nullopt, cat("it or a header uses '", touched, "' when the library loads"));
  }

  /// A library may use a member without the rest of its batch, so none may lean on another.
  void check_references() {
    std::vector<std::optional<size_t>> section_owner(object_.sections.size());
    for (const auto& [section, member] : local_code_) section_owner[section] = member;
    for (size_t i = 0; i < members_.size(); ++i) {
      for (const uint32_t section : roots_[i]) {
        if (section_owner[section].value_or(i) != i) blame(i, "it has no section of its own");
        section_owner[section] = i;
      }
    }
    for (size_t i = 0; i < members_.size(); ++i) {
      const std::vector<bool>& reached = reached_.emplace_back(object_.reachable(roots_[i]));
      for (size_t section = 0; section < reached.size(); ++section) {
        if (reached[section] && section_owner[section].value_or(i) != i) {
          blame(section_owner[section], "another kernel refers to it");
        }
      }
    }
  }

  /// A writable section that no other file can name is one of which each member, alone, has its
  /// own.
  void check_state() {
    std::vector<bool> harmless(object_.sections.size());
    std::map<size_t, std::string> names;
    for (const Symbol& symbol : object_.symbols) {
      const bool registers_kernels = contains_any(
          symbol.name, {"__device_stub__", "__nv_", "__cuda", "__hip", "__fatDeviceText"});
      if (!symbol.is_local() || registers_kernels) harmless[symbol.section] = true;
      if (!symbol.name.empty()) names[symbol.section] = symbol.name;
    }
    for (size_t section = 1; section < harmless.size(); ++section) {
      if (harmless[section] || !object_.sections[section].is_mutable()) continue;
      if (std::ranges::count_if(
              reached_, [&](const std::vector<bool>& reached) { return reached[section]; }) < 2)
        continue;
      for (size_t i = 0; i < members_.size(); ++i) {
        if (reached_[i][section])
          blame(i, cat("it reaches '", demangled(names[section]),
                       "', which a header gives each file a copy of"));
      }
    }
  }

  ObjectFile& object_;
  const Members& members_;
  const AuditContext& context_;
  std::map<std::string, size_t, std::less<>> c_owners_;
  std::map<std::string, size_t> exporters_;
  std::map<size_t, std::string> new_names_;  ///< By symbol. Empty makes it local.
  std::vector<std::vector<uint32_t>> roots_;
  std::vector<std::vector<bool>> reached_;  ///< By each member.
  std::map<uint32_t, size_t> local_code_;   ///< Section to member.
  OwnedNames entries_;
  std::vector<Strings> exports_;
  bool passed_ = true;
};

}  // namespace

std::optional<std::vector<Strings>> audit_batch(ObjectFile& object, const Members& members,
                                                const AuditContext& context) {
  return Audit(object, members, context).run();
}

}  // namespace kninja
