#include "rules/batch/audit.h"

#include "rules/batch/instances.h"
#include "rules/batch/sharing.h"
#include "rules/symbols/mangling.h"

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
        owners_(members),
        roots_(members.size()),
        exports_(members.size()) {}

  std::optional<std::vector<Strings>> run() {
    for (size_t i = 1; i < object_.symbols.size(); ++i) check_symbol(i);
    if (context_.shares_gpu_resources) blame(std::nullopt, Cause::SharedGpuResources);
    check_entries();
    check_strings();
    check_references();
    check_initializers();
    const Reach reach{reached_, reached_on_load(/*registering=*/true),
                      !members_[0]->kernel->variant.empty()};
    for (const SharedSection& shared : separate_members(object_, reach)) {
      for (const size_t member : shared.members)
        blame(member, {Cause::PerFileState, readable(shared.symbol)});
    }
    if (!passed_) return std::nullopt;
    for (const auto& [index, name] : new_names_) {
      if (name.empty()) {
        object_.make_local(index);
      } else {
        object_.symbols[index].name = name;
        if (entries_.contains(name)) object_.symbols[index].make_visible();
      }
    }
    restore_local_names();
    for (const auto& [index, member] : pointers_) {
      object_.make_local(index);
      object_.symbols[index].name = instance_root(member);
    }
    append(object_.symbols, offered_);
    for (Strings& names : exports_) sort_unique(names);
    return exports_;
  }

 private:
  void blame(std::optional<size_t> member, const Reason& reason) {
    passed_ = false;
    for (size_t i = 0; i < members_.size(); ++i) {
      if ((!member || *member == i) && !members_[i]->obstacle) members_[i]->obstacle = reason;
    }
  }

  std::optional<size_t> marked(std::string_view text) const {
    const auto index = find_marker(text);
    return index && *index < members_.size() ? index : std::nullopt;
  }

  /// The symbol that it would be without the batch.
  std::string name_alone(std::string symbol, size_t member) const {
    const std::string marker = member_marker(member);
    if (!contains(symbol, marker)) return symbol;
    for (const auto& [name, renaming] : members_[member]->renamed) {
      symbol = with_identifier_replaced(symbol, marker + name, name);
      symbol =
          with_identifier_replaced(symbol, cat(kLaunchStub, marker, name), cat(kLaunchStub, name));
    }
    return symbol;
  }

  /// Debuggers and profilers show a local symbol's name, and take its file from the last symbol for
  /// a file before it.
  void restore_local_names() {
    const auto file_of = [&](size_t member) {
      return std::string(file_name(members_[member]->kernel->source));
    };
    for (Symbol& symbol : object_.symbols) {
      if (symbol.type() == STT_FILE) symbol.name = file_of(0);
      if (!symbol.is_local() || symbol.section == 0 || symbol.type() == STT_SECTION) continue;
      const std::optional<size_t> member = owners_.of_symbol(symbol.name);
      if (!member) continue;
      symbol.name = without_markers(name_alone(symbol.name, *member));
      symbol.rank = 2 * *member + 2;
    }
    for (size_t i = 0; i < members_.size(); ++i) {
      object_.symbols.push_back(
          {.header = {.st_info = ELF64_ST_INFO(STB_LOCAL, STT_FILE), .st_shndx = SHN_ABS},
           .name = file_of(i),
           .rank = static_cast<uint32_t>(2 * i + 1)});
    }
  }

  static std::string readable(const std::string& symbol) {
    return without_markers(demangled(symbol));
  }
  static std::string readable(const Symbol& symbol) { return readable(symbol.name); }

  void check_symbol(size_t index) {
    const Symbol& symbol = object_.symbols[index];
    if (symbol.type() == STT_SECTION || symbol.type() == STT_FILE) return;
    const ObjectFile::Section& section = object_.sections[symbol.section];
    const std::optional<size_t> member = owners_.of_symbol(symbol.name);
    const bool names_type = symbol.name.starts_with("_ZTS") && symbol.is_defined() &&
                            (!symbol.is_local() || marked(symbol.name));
    if (member && pointer_owner(symbol.name)) {
      check_instance(index, *member);
    } else if (member && (names_type || symbol.type() == STT_GNU_IFUNC)) {
      blame(member, {Cause::SymbolShows, readable(symbol)});
    } else if (!symbol.is_defined()) {
      if (marked(symbol.name)) check_import(index, *member);
    } else if (symbol.is_local()) {
      if (member) own_sections_[symbol.section] = *member;
    } else if (is_compiler_internal(symbol.name)) {
      new_names_[index] = "";
    } else if (symbol.is_strong() && section.group == 0) {
      check_export(index, member);
    } else {
      check_inline(index, member);
    }
  }

  /// The pointer stays, so that a cut can keep the instance with its member.
  void check_instance(size_t pointer, size_t member) {
    const auto& relocations = object_.sections[object_.symbols[pointer].section].relocations;
    const uint32_t section = relocations.size() == 1 ? object_.target(relocations[0]).section : 0;
    if (object_.sections[section].group == 0) return blame(member, Cause::Instantiation);
    roots_[member].push_back(section);
    pointers_.emplace(pointer, member);
  }

  /// If another member defines it, the linker joins the two, as it would their files.
  void check_import(size_t index, size_t member) {
    const Symbol& symbol = object_.symbols[index];
    new_names_[index] = name_alone(symbol.name, member);
    if (marked(new_names_[index])) blame(member, {Cause::RenamedImport, readable(symbol)});
  }

  void check_export(size_t index, std::optional<size_t> member) {
    const Symbol& symbol = object_.symbols[index];
    if (!member || symbol.section == 0)
      return blame(std::nullopt, {Cause::HeaderDefines, readable(symbol)});
    const Kernel& kernel = *members_[*member]->kernel;
    const std::string name = exported_name(kernel, name_alone(symbol.name, *member));
    roots_[*member].push_back(symbol.section);
    own_sections_[symbol.section] = *member;
    new_names_[index] = name;
    if (name.empty()) return;
    if (marked(name)) {
      return blame(member, {Cause::RenamedExport, readable(symbol)});
    }
    if (!exporters_.emplace(name, index).second) new_names_[index] = repeated_export(name, *member);
    exports_[*member].push_back(name);
    if (name == kernel.symbol) entries_.insert(new_names_[index]);
  }

  /// It gets the exposure that it has alone, unless a batch cannot give it that.
  void check_inline(size_t index, std::optional<size_t> member) {
    Symbol alone = object_.symbols[index];
    const ObjectFile::Section& section = object_.sections[alone.section];
    if (!member && section.group == 0) return;
    const Kernel& kernel = *members_[member.value_or(0)]->kernel;
    if (member) {
      alone.name = name_alone(alone.name, *member);
      own_sections_[alone.section] = *member;
      if (!sources_.contains(*member)) sources_[*member] = read_source_names(kernel.text);
    }
    const Exposure exposure = exposure_of(
        object_, alone, kernel, member ? sources_[*member] : SourceNames(), context_.privacy);
    // With its name unchanged it meets other files' copies as it does alone.
    const bool may_share =
        context_.language == Language::Cuda && !marked(object_.symbols[index].name);
    if (member && ((exposure == Exposure::Everyone && !may_share) || !alone.name.starts_with("_Z")))
      blame(member, {Cause::SharedSymbol, readable(alone)});
    if (exposure == Exposure::Everyone) return;
    if (!member && section.is_mutable() && !kernel.variant.empty())
      blame(std::nullopt, {Cause::PerVariantState, readable(alone)});
    new_names_[index] = "";
    alone.set_binding(STB_WEAK);
    if (exposure == Exposure::KernelFirst) offered_.push_back(std::move(alone));
  }

  void check_entries() {
    for (size_t i = 0; i < members_.size(); ++i) {
      const Kernel& kernel = *members_[i]->kernel;
      if (!kernel.entry.empty() && std::ranges::count(exports_[i], kernel.symbol) == 0) {
        blame(i, Cause::NoEntry);
      }
    }
  }

  /// A GPU object holds the symbols of its kernels, to register them; those are harmless.
  bool registers_symbol(const ObjectFile::Section& section, size_t at) const {
    if (!is_gpu(context_.language)) return false;
    const std::string_view data = section.data;
    const std::string_view rest = data.substr(at, data.find('\0', at) - at);
    return contains(section.name, "fatbin") || !contains_any(rest, {" ", "(", ":"});
  }

  void check_strings() {
    for (const ObjectFile::Section& section : object_.sections) {
      if (!section.is_loaded() || section.is_code()) continue;
      const std::string_view data = section.data;
      // clang numbers unnamed types as it meets them, and the host's pass meets others than a
      // GPU's.
      if (is_gpu(context_.language) && !contains(section.name, "fatbin") && contains(data, "_Z") &&
          contains(data, "$_"))
        blame(std::nullopt, Cause::UnnamedGpuType);
      for (size_t at = 0; (at = data.find("kninja_m", at)) != std::string_view::npos; ++at) {
        const auto member = marked(data.substr(at, member_marker(members_.size()).size()));
        if (member && !registers_symbol(section, at)) blame(member, Cause::StringShows);
      }
    }
  }

  /// For a static member of a header's class template, or its guard: the names of both. Else "".
  std::string set_once_name(const Symbol& symbol) const {
    if (!starts_with_any(symbol.name, {"_ZN", "_ZGVN"}) ||
        object_.sections[symbol.section].group == 0)
      return "";
    const std::string name = demangled(symbol.name);
    for (const std::string_view word : mangled_identifiers(symbol.name)) {
      if (context_.set_once.contains(word)) return cat(word, " ", name.substr(name.rfind(':') + 1));
    }
    return "";
  }

  /// By the code that registers GPU kernels, or by all other code that runs on load.
  std::vector<bool> reached_on_load(bool registering) const {
    return object_.reachable(initializers(object_, registering));
  }

  /// Such code runs once for a batch, and stays when a member is cut out. So none of it may be a
  /// member's, and the headers' may only set up what is set once in a program anyway.
  void check_initializers() {
    const std::vector<bool> reached = reached_on_load(/*registering=*/false);
    if (std::ranges::count(reached, true) == 0) return;
    bool has_suspects = false;
    for (size_t i = 0; i < members_.size(); ++i) {
      const auto is_own = [&](const auto& entry) {
        return entry.second == i && reached[entry.first];
      };
      if (!members_[i]->found.runs_code && std::ranges::none_of(own_sections_, is_own)) continue;
      blame(i, Cause::RunsOnLoad);
      has_suspects = true;
    }
    const std::string touched = has_suspects ? "" : touched_on_load(reached);
    if (!touched.empty()) blame(std::nullopt, {Cause::HeaderRunsOnLoad, touched});
  }

  std::string touched_on_load(const std::vector<bool>& reached) const {
    const Strings variables = private_variables(object_);
    std::string only_one;
    for (size_t i = 0; i < reached.size(); ++i) {
      if (!reached[i]) continue;
      const auto reaches = [&](const std::vector<bool>& by_member) { return by_member[i]; };
      if (!variables[i].empty() && std::ranges::any_of(reached_, reaches))
        return readable(variables[i]);
      for (const Elf64_Rela& relocation : object_.sections[i].relocations) {
        const Symbol& target = object_.target(relocation);
        const ObjectFile::Section& home = object_.sections[target.section];
        if (target.is_local() || is_harmless_at_load(target.name) ||
            only_manages_memory(target.name) || (home.group != 0 && !home.is_mutable()))
          continue;
        // With two such members, one's initialiser could change the other.
        const std::string name = set_once_name(target);
        if (only_one.empty()) only_one = name;
        if (name.empty() || name != only_one) return readable(target);
      }
    }
    return "";
  }

  /// A library may use a member without the rest of its batch, so none may lean on another.
  void check_references() {
    std::vector<std::optional<size_t>> section_owner(object_.sections.size());
    // Statics count too: the assembler binds a name in inline assembly, or a call of memcpy that
    // the compiler made up, to any static of that name.
    for (const auto& [section, member] : own_sections_) {
      if ((object_.sections[section].header.sh_flags & SHF_MERGE) == 0)
        section_owner[section] = member;
    }
    for (size_t i = 0; i < members_.size(); ++i) {
      for (const uint32_t section : roots_[i]) {
        if (section_owner[section].value_or(i) != i) blame(i, Cause::SharedSection);
        section_owner[section] = i;
      }
    }
    for (size_t i = 0; i < members_.size(); ++i) {
      const std::vector<bool>& reached = reached_.emplace_back(object_.reachable(roots_[i]));
      for (size_t section = 0; section < reached.size(); ++section) {
        if (reached[section] && section_owner[section].value_or(i) != i) {
          blame(section_owner[section], Cause::ReferredTo);
        }
      }
    }
  }

  ObjectFile& object_;
  const Members& members_;
  const AuditContext& context_;
  Owners owners_;
  std::map<std::string, size_t> exporters_;
  std::map<size_t, std::string> new_names_;  ///< By symbol. Empty makes it local.
  std::vector<std::vector<uint32_t>> roots_;
  std::vector<std::vector<bool>> reached_;   ///< By each member.
  std::map<uint32_t, size_t> own_sections_;  ///< Section to member.
  std::map<size_t, SourceNames> sources_;
  std::map<size_t, size_t> pointers_;  ///< To instances: symbol to member.
  std::vector<Symbol> offered_;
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
