// What a kernel's flags take from outside themselves: response files, variables and other files.
#pragma once

#include "driver/job/job.h"

namespace kninja {

/// `flags` with each response or option file replaced by what it holds. What clang's configuration
/// files hold comes first, as for clang. Paths start from `root`.
Strings open_flag_files(Dialect dialect, const Strings& flags, const std::string& root);

/// `flags` with those of NVCC_PREPEND_FLAGS and NVCC_APPEND_FLAGS around them, and files opened.
/// A host compiler or an arch stays in its variable, where it ranks as nvcc has it rank.
Strings with_nvcc_variables(const Strings& flags, const std::string& root,
                            const Environment& environment);
/// Takes out of those variables what with_nvcc_variables() has made flags of.
void reduce_nvcc_variables(const std::string& root, Environment& environment);

/// Refuses an option whose value is missing, which would take a word of kninja's for it.
Error check_flag_values(const Command& command, const std::string& owner);

/// No table knows what a linker's or a plugin's options read, so any piece of a word may be a file.
Strings possible_inputs(const Argument& argument);

/// Why a compile with these flags may read files that kninja cannot name, if it may.
Reason hidden_inputs_reason(const Command& command, const std::string& root);

}  // namespace kninja
