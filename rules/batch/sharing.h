// What members would share in a batch, and have each for itself alone: the variables, constants and
// functions that a header makes static.
#pragma once

#include "rules/elf/object_file.h"

namespace kninja {

struct SharedSection {
  uint32_t section = 0;
  std::string symbol;
  std::vector<size_t> members;
};

struct Reach {
  /// For each member, the sections that it reaches.
  std::vector<std::vector<bool>> by_member;
  /// Those that are registered with a GPU's runtime, which knows them by their addresses.
  std::vector<bool> registered;
  /// Whether each member has the headers' inline functions to itself, as variants do.
  bool inline_code_is_private = false;
};

/// Gives each member its own copy of a constant where it can, and returns what is shared still:
/// variables, other constants, and functions whose address is taken.
std::vector<SharedSection> separate_members(ObjectFile& object, const Reach& reach);

/// Whether this function of a GPU's runtime changes a setting that each copy of a kernel has.
bool configures_gpu_kernel(std::string_view function);

/// For each section that is a variable which no other file can name, its name. Otherwise "".
std::vector<std::string> private_variables(const ObjectFile& object);

}  // namespace kninja
