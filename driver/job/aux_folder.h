// A kernel's auxiliary files on disk and in the store. See rules/compile/aux_files.h.
//
// They are stored in one blob with the object, so a cache never has one without the other.
#pragma once

#include "driver/job/job.h"

namespace kninja {

/// By name, without the counts of a run.
using AuxFiles = std::map<std::string, std::string>;

AuxFiles read_aux_folder(const std::string& folder);

/// Empties the folder for a compile, and returns what it held.
Expected<AuxFiles> clear_aux_folder(const std::string& folder);
/// After that compile. If it failed, what belongs to the last good library comes back.
Error settle_aux_folder(const std::string& folder, const AuxFiles& before, bool compiled);

std::string pack_output(const std::string& object, const AuxFiles& files);
/// The object in a compile's output, whether that was packed or not.
std::string object_in(std::string output);

/// Gives each of a library's kernels its files, from the build's own copies of their outputs, and
/// removes those of kernels that have none any more.
Error put_aux_files_in_place(const LinkJob& job, const std::vector<const Record*>& members);
/// Removes all that it has made for the library, with the counts of runs.
void remove_aux_folders(const std::string& build_dir, const std::string& library);

}  // namespace kninja
