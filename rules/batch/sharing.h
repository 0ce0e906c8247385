// What members would share in a batch, and have each for itself alone: the variables, constants and
// functions that a header makes static.
#pragma once

#include "rules/object/object_file.h"

namespace kninja {

struct SharedSection {
  uint32_t section = 0;
  std::string symbol;
  std::vector<size_t> members;
};

/// `reached` has the sections that each member reaches. Gives each its own copy of a constant where
/// it can, and returns what is shared still: variables, other constants, and functions whose
/// address is taken.
std::vector<SharedSection> separate_members(ObjectFile& object,
                                            const std::vector<std::vector<bool>>& reached);

/// For each section that is a variable which no other file can name, its name. Otherwise "".
std::vector<std::string> private_variables(const ObjectFile& object);

}  // namespace kninja
