#include "rules/batch/sharing.h"

#include <map>

#include "toolchains/support/text.h"

namespace kninja {
namespace {

using Section = ObjectFile::Section;

/// Past this, copies would cost more than compiling alone saves.
constexpr uint64_t kLargestCopies = uint64_t{1} << 20;

/// Goes by the first name in the symbol, since a later one may be that of a type.
bool registers_gpu_code(std::string_view symbol) {
  if (symbol.starts_with("_Z"))
    symbol.remove_prefix(std::min(symbol.find_first_not_of("GVZL0123456789", 1), symbol.size()));
  return starts_with_any(
      symbol, {"__device_stub__", "__nv_", "__cuda", "__hip", "__fatDeviceText", "fatbinData"});
}

/// The program cannot name it, or is promised no address of its own for it.
bool is_like_literal(std::string_view symbol) {
  return starts_with_any(symbol, {".L", "CSWTCH.", "C.", "$", "_ZT"}) ||
         contains_any(symbol, {"__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"});
}

/// By section: the name of what it holds, if no other file can name that. Otherwise nothing.
std::vector<std::optional<std::string>> private_names(const ObjectFile& object) {
  std::vector<std::optional<std::string>> names(object.sections.size(), "");
  for (const ObjectFile::Symbol& symbol : object.symbols) {
    std::optional<std::string>& name = names[symbol.section];
    if (!symbol.is_local() || registers_gpu_code(symbol.name)) name.reset();
    if (name && symbol.type() != STT_SECTION && !is_like_literal(symbol.name)) name = symbol.name;
  }
  names[0].reset();
  return names;
}

bool is_call(const ObjectFile& object, const Section& from, const Elf64_Rela& relocation) {
  const uint32_t type = ELF64_R_TYPE(relocation.r_info);
  if (object.machine() == EM_AARCH64)
    return type == R_AARCH64_CALL26 || type == R_AARCH64_JUMP26 || type == R_AARCH64_CONDBR19;
  if (object.machine() != EM_X86_64 || !from.is_code() || relocation.r_offset < 1 ||
      relocation.r_offset > from.data.size() || (type != R_X86_64_PC32 && type != R_X86_64_PLT32))
    return false;
  // An operand that is relative to the instruction pointer has 00???101 here. A jump has its
  // opcode.
  return (static_cast<uint8_t>(from.data[relocation.r_offset - 1]) & 0xc7) != 0x05;
}

/// A function's tables of jumps, and its cold part, lie in sections that are named after it.
bool is_part_of(const Section& part, const std::string& function) {
  const std::string whole = function.substr(0, function.rfind(".cold"));
  return part.name.ends_with("." + whole);
}

bool is_of_gpu_runtime(const ObjectFile::Symbol& symbol) {
  return contains_any(symbol.name, {"cudaLaunch", "hipLaunch", "cudaFuncGet", "hipFuncGet",
                                    "cudaOccupancy", "hipOccupancy"});
}

bool is_unknown_import(const ObjectFile::Symbol& symbol) {
  return !symbol.is_defined() &&
         !starts_with_any(symbol.name, {"cuda", "hip", "__", "_Unwind_", "_GLOBAL_", "_ZSt",
                                        "_ZNSt", "_ZNKSt", "_Zn", "_Zd"}) &&
         !is_one_of(symbol.name,
                    {"memcpy", "memset", "printf", "fprintf", "stderr", "abort", "exit"});
}

class Separator {
 public:
  Separator(ObjectFile& object, const Reach& reach)
      : object_(object),
        reach_(reach),
        names_(private_names(object)),
        users_(object.sections.size()) {
    for (const ObjectFile::Symbol& symbol : object.symbols)
      configures_kernels_ |= configures_gpu_kernel(symbol.name);
    for (size_t member = 0; member < reach.by_member.size(); ++member) {
      for (size_t section = 0; section < users_.size(); ++section) {
        if (reach.by_member[member][section]) users_[section].push_back(member);
      }
    }
  }

  std::vector<SharedSection> run() {
    std::map<uint32_t, std::vector<Reference>> references;
    for (uint32_t from = 0; from < users_.size(); ++from) {
      if (users_[from].empty()) continue;
      for (Elf64_Rela& relocation : object_.sections[from].relocations) {
        const uint32_t to = object_.target(relocation).section;
        if (names_[to] && users_[to].size() > 1) references[to].push_back({from, &relocation});
      }
    }
    std::vector<SharedSection> shared;
    for (auto& [section, from] : references) {
      std::vector<size_t> members = separate(section, std::move(from));
      if (members.size() < 2) continue;
      const std::string& name = *names_[section];
      shared.push_back(
          {section, name.empty() ? object_.sections[section].name : name, std::move(members)});
    }
    return shared;
  }

 private:
  struct Reference {
    uint32_t from;
    Elf64_Rela* relocation;
  };

  /// clang keeps a pointer to each caught type in one section, which a cut leaves whole. That does
  /// no harm where the type is the standard library's, or every member catches it.
  bool holds_common_types(uint32_t index, const std::vector<Reference>& references) const {
    std::map<uint64_t, std::vector<size_t>> catchers;  // By the pointer's place.
    for (const auto& [from, relocation] : references) {
      if (!object_.sections[from].name.starts_with(".gcc_except_table")) return false;
      std::vector<size_t>& members =
          catchers[object_.target(*relocation).header.st_value + relocation->r_addend];
      append(members, users_[from]);
      sort_unique(members);
    }
    return std::ranges::all_of(object_.sections[index].relocations, [&](const Elf64_Rela& pointer) {
      const ObjectFile::Symbol& type = object_.target(pointer);
      const bool is_standard =
          !type.is_defined() && (starts_with_any(type.name, {"_ZTISt", "_ZTINSt"}) ||
                                 std::ranges::none_of(type.name, is_digit));
      return is_standard || catchers[pointer.r_offset] == users_[index];
    });
  }

  bool refers_to(uint32_t section, bool (*test)(const ObjectFile::Symbol&)) const {
    return std::ranges::any_of(object_.sections[section].relocations, [&](const auto& relocation) {
      return test(object_.target(relocation));
    });
  }

  /// A GPU kernel has settings, which go by its address. So members may share one only if that
  /// address goes straight to the runtime, and they call nothing that could pass it on.
  bool may_be_configured(uint32_t kernel, const std::vector<Reference>& references) const {
    if (configures_kernels_) return true;
    bool is_taken = false;
    for (const auto& [index, relocation] : references) {
      const Section& from = object_.sections[index];
      if (is_call(object_, from, *relocation) || (!from.is_code() && reach_.registered[index]))
        continue;
      if (!refers_to(index, is_of_gpu_runtime)) return true;
      // A kernel's own stub does nothing else with it.
      is_taken |= !reach_.registered[index];
    }
    for (uint32_t section = 0; is_taken && section < users_.size(); ++section) {
      if (std::ranges::find_first_of(users_[section], users_[kernel]) != users_[section].end() &&
          refers_to(section, is_unknown_import))
        return true;
    }
    return false;
  }

  /// Returns those that still share it.
  std::vector<size_t> separate(uint32_t index, std::vector<Reference> references) {
    Section& section = object_.sections[index];
    const std::string& name = *names_[index];
    if (name.empty() && holds_common_types(index, references)) return {};
    if (section.is_mutable()) return users_[index];
    if (name.empty() || (section.header.sh_flags & SHF_MERGE) != 0) return {};
    if (reach_.registered[index]) {
      // clang names a kernel by a pointer to its stub.
      const bool is_kernel = section.is_code() || !section.relocations.empty();
      return is_kernel && may_be_configured(index, references) ? users_[index]
                                                               : std::vector<size_t>();
    }
    bool has_common = false;
    std::erase_if(references, [&](const Reference& reference) {
      const Section& from = object_.sections[reference.from];
      // Alone too, the linker keeps just one file's copy of an inline function.
      const bool is_common = from.group != 0 && !names_[reference.from] &&
                             users_[reference.from].size() > 1 && !reach_.inline_code_is_private;
      has_common |= is_common;
      return is_common ||
             (section.is_code() &&
              (is_call(object_, from, *reference.relocation) ||
               (is_part_of(from, name) && (!from.is_code() || reference.from != index))));
    });
    std::vector<size_t> members;
    for (const Reference& reference : references) append(members, users_[reference.from]);
    sort_unique(members);
    // Common code would go on using the first copy, and hand that to members with another.
    const bool can_copy = !has_common && !section.is_code() && section.relocations.empty() &&
                          !section.data.empty() &&
                          section.data.size() * members.size() <= kLargestCopies &&
                          std::ranges::all_of(references, [&](const Reference& reference) {
                            return users_[reference.from].size() == 1;
                          });
    if (members.size() < 2 || !can_copy) return members;
    copy_for_each(section, members, references);
    return {};
  }

  /// The copies follow one another in the section.
  void copy_for_each(Section& section, const std::vector<size_t>& members,
                     const std::vector<Reference>& references) {
    const uint64_t alignment = std::max<uint64_t>(section.header.sh_addralign, 1);
    section.data.resize((section.data.size() + alignment - 1) / alignment * alignment);
    const std::string one = section.data;
    for (size_t i = 1; i < members.size(); ++i) section.data += one;
    section.header.sh_size = section.data.size();
    for (const Reference& reference : references) {
      const auto place = std::ranges::lower_bound(members, users_[reference.from][0]);
      reference.relocation->r_addend += (place - members.begin()) * std::ssize(one);
    }
  }

  ObjectFile& object_;
  const Reach& reach_;
  bool configures_kernels_ = false;
  std::vector<std::optional<std::string>> names_;
  std::vector<std::vector<size_t>> users_;  ///< By section: the members that reach it.
};

}  // namespace

std::vector<SharedSection> separate_members(ObjectFile& object, const Reach& reach) {
  return Separator(object, reach).run();
}

bool configures_gpu_kernel(std::string_view function) {
  return starts_with_any(function, {"cudaFuncSet", "cuFuncSet", "hipFuncSet"});
}

Strings private_variables(const ObjectFile& object) {
  Strings variables;
  for (size_t i = 0; const std::optional<std::string>& name : private_names(object)) {
    const Section& section = object.sections[i++];
    variables.push_back(!name || !section.is_mutable() ? "" : name->empty() ? section.name : *name);
  }
  return variables;
}

}  // namespace kninja
