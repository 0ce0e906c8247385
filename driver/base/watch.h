// Runs a program, and notes which files it and its children use.
#pragma once

#include <map>
#include <set>

#include "driver/base/process.h"

namespace kninja {

/// The absolute paths that were given to the kernel, whether or not anything was there.
struct FileUses {
  std::set<std::string> opened;    ///< To be read or run.
  std::set<std::string> written;   ///< Or made by a rename or a link.
  std::set<std::string> examined;  ///< Only asked about.
  /// What programs other than a compiler's own opened or asked about, and whether anything was
  /// there when they last did.
  std::map<std::string, bool> seen_by_wrapper;
  std::set<std::string> found_by_compiler;  ///< Opened, and there at that time.
  std::set<std::string> written_by_compiler;
  /// False if a run went unseen: the system forbids ptrace, or a debugger was there first.
  bool is_complete = true;

  /// The regular files that were opened and never written. Left out are kninja's own files, and
  /// those that any program reads as it starts. Call it while the run's folders are still there.
  Strings files_read() const;
  /// The files that the compiler's own programs opened and never wrote, and that are gone now.
  Strings files_gone() const;
  /// The other paths whose presence the program could have acted on.
  Strings paths_tried() const;
  /// The regular files that were written, and are still there.
  Strings files_left() const;
};

/// As run_process(), adding to `uses`. Each system call then takes some microseconds longer.
/// Of a child whose program's name begins with `unwatched`, only that program's file is noted.
Expected<ProcessResult> run_watched(Process command, FileUses& uses,
                                    std::string_view unwatched = "");

/// Whether the path leads through the folder of a Scratch.
inline bool is_in_scratch(std::string_view path) { return contains(path, "/kninja-scratch-"); }

/// The C and C++ runtimes do not change what a compiler writes, and differ between machines.
bool is_runtime_library(std::string_view path);

}  // namespace kninja
