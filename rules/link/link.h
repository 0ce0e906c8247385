// The embed and link actions: from objects and constants to a library.
#pragma once

#include "rules/elf/debug_paths.h"
#include "rules/link/device_link.h"

namespace kninja {

/// Where a library's outputs lie, from the build directory.
struct OutputNames {
  std::string folder;
  std::string stem;
  std::string suffix;

  std::string stable() const { return cat(folder, "/", stem, suffix); }
  /// `hash` is 16 hex digits.
  std::string hashed(std::string_view hash) const {
    return cat(folder, "/", stem, "-", hash, suffix);
  }
  /// Whether a file in the folder has a hashed name of this library.
  bool is_hashed(std::string_view file) const;
};
OutputNames output_names(const std::string& library, LibraryKind kind);
OutputNames side_file_names(const std::string& library, LibraryKind kind);

struct LinkSetup {
  std::string name;
  LibraryKind kind = LibraryKind::Shared;
  Toolchain linker;    ///< For a device-only kind, the compiler.
  Toolchain archiver;  ///< For static libraries.
  Strings flags;       ///< What follows the objects.
  bool links_shared_sibling = false;
  bool has_segments = false;  ///< See rules/constants/segments.h.

  std::vector<DeviceLink> device_links;

  std::string version;
  std::string soname;           ///< Of a shared library.
  std::string header;           ///< See LibrarySpec::header_name().
  bool header_yields = false;   ///< The project has a header of that name too.
  bool is_replaceable = false;  ///< See LibrarySpec.
  DebugPaths debug_paths;
  CmakeTarget cmake;
  bool needs_cpp = false;

  /// Whether the objects only go into an archive, for another link.
  bool is_archive() const { return kind == LibraryKind::Static || (cmake && is_linked(kind)); }
  /// Whether the output is ready to load.
  bool is_final() const { return is_linked(kind) && !cmake; }
  OutputNames output() const;

  KNINJA_FIELDS(name, kind, linker, archiver, flags, links_shared_sibling, has_segments,
                device_links, version, soname, header, header_yields, is_replaceable, debug_paths,
                cmake, needs_cpp)
};

/// What `flags` ask for, or else what the library's versions give. Empty unless it is shared.
std::string soname_of(const LibrarySpec& library, const Strings& flags);
/// The other names of a shared library's file: that with its version, if it has one, and then its
/// soname. None is the stable name.
Strings versioned_names(const std::string& library, const std::string& version,
                        const std::string& soname);

/// The arguments for one item of `link:` that is not a library of the project.
Strings link_arguments(const std::string& item, const std::string& root);

/// How a compiler driver is given the C or the assembly that kninja writes for constants.
Strings embed_arguments(const std::string& source);
/// Compiles it by itself, for an archive.
Strings embed_command(const LinkSetup& setup, const std::string& source, const std::string& object);

/// A response file that lists the inputs, so that their number is no matter.
std::string response_text(const Strings& inputs);
/// The linker lists what it read in `depfile`, for the kinds that read more than their inputs.
/// `binding` is from rules/link/binding.h.
Strings link_command(const LinkSetup& setup, const std::string& response_file,
                     const std::string& output, const std::string& depfile,
                     const Strings& binding = {});
/// What follows the objects in the link of a shared library or an executable.
Strings flags_after_objects(const LinkSetup& setup);
/// What a C++ compiler that drives a link with these flags adds, and a C compiler lacks.
std::string cpp_runtime(const Strings& flags);

/// For each file or -l library among the link's flags, the paths where it is looked for, in order.
std::vector<Strings> places_of_link_inputs(const LinkSetup& setup);

/// Where the linker looked, and found nothing, before it found the libraries among `read`.
Strings paths_searched_first(const LinkSetup& setup, const Strings& read);

}  // namespace kninja
