// The steps of one nvcc compile, read from what --dryrun prints.
//
// That text is no documented interface. So every line must be recognised, and every intermediate
// file must be accounted for, or there is no plan.
#pragma once

#include "rules/steps/step.h"
#include "toolchains/support/toolchain.h"

namespace kninja {

struct NvccPlan {
  Environment settings;     ///< The variables that nvcc gives its steps.
  std::string warnings;     ///< nvcc's own.
  std::vector<Step> steps;  ///< In nvcc's order.
};

/// The call must keep its intermediate files in `folder`.
std::optional<NvccPlan> read_nvcc_plan(std::string_view dry_run, const std::string& folder);

/// A file that defines no external symbol gets a module id by chance, and that id is in the names
/// of its internal ones. This has it made from `seed`, unless the user has given one.
void seed_module_id(Step& step, const std::string& seed);
/// Without the source's absolute path, if a later option gives the step another in its place.
std::string without_replaced_path(std::string command);
/// Whether the step chooses such an id, for an object that goes into a device link.
bool makes_linked_module_id(const Step& step);

/// cicc's second output, if there is host code: the functions that launch the kernels.
inline const std::string& stub_of(const Step& cicc) { return cicc.writes[1]; }

/// A CompileDevice step that stops before the optimiser, and so writes NVVM IR in place of PTX.
/// Its files are the step's, in `folder`. Its last leftover is the same code as C text.
Step front_end_of(const Step& cicc, const std::string& folder);

/// As nvcc lists them. It takes any marker of a first line, and so some names that `#line` gave.
Strings files_for_depfile(std::string_view preprocessed, bool with_system);

/// The source files that PTX has line information for.
Strings ptx_sources(std::string_view ptx);

}  // namespace kninja
