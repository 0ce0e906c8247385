// Gets a library's objects ready for the linker: cuts members out of batches, and keeps ISAs apart.
#pragma once

#include "driver/link/link_job.h"
#include "rules/link/binding.h"

namespace kninja {

struct LinkObject {
  std::string path;  ///< The build's own copy, or a changed one in the scratch folder.
  bool is_relocatable_hip = false;
};

struct LinkObjects {
  std::vector<LinkObject> objects;
  Dispatch dispatch;
  DefinedSymbols symbols;  ///< For a shared library. Perhaps too many.
};

Expected<LinkObjects> gather_objects(const LinkJob& job, const LinkInputs& inputs,
                                     const std::string& scratch);

}  // namespace kninja
