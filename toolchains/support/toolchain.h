// What is installed for a language, found out by asking the tools themselves.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "toolchains/support/error.h"
#include "toolchains/support/fields.h"
#include "toolchains/support/language.h"
#include "toolchains/support/text.h"

namespace kninja {

using Environment = std::map<std::string, std::string, std::less<>>;

/// The variable's value, or "" if it is not set.
std::string variable(const Environment& environment, std::string_view name);

enum class Family : uint8_t { Gcc, Clang, Nvcc };

struct Toolchain {
  Family family = Family::Gcc;
  Family host = Family::Gcc;  ///< What compiles host code: differs from `family` for nvcc alone.
  Strings command;            ///< The program and the arguments that always follow it.
  std::string version;        ///< For people.
  /// Files whose bytes shape the output. A bare name is looked up on PATH each time.
  Strings files;
  /// What else shapes it: predefined macros, search paths, what "native" stands for.
  std::string identity;
  Strings include_dirs;   ///< The toolchain's own. Headers there count as the vendor's.
  Strings library_dirs;   ///< Where a linker looks for -l, in order.
  Strings runtime_flags;  ///< What a link needs for this toolchain's objects.
  Strings archs;          ///< GPU archs that it can compile for, such as "90" or "gfx90a".

  std::string tool_dir;      ///< HIP's LLVM programs, or a generator's plugins.
  std::string default_arch;  ///< nvcc's, such as "sm_75".
  std::string machine;       ///< What the code is for, as uname spells it.
  Strings cpu_features;  ///< Beyond the baseline, that code built with the probe's flags may use.

  /// Whether a script or a launcher stands in for one of its programs, and so may read anything.
  bool is_wrapped = false;
  std::string untracked;  ///< If `files` may lack some, why. Nothing that it compiles is stored.

  KNINJA_FIELDS(family, host, command, version, files, identity, include_dirs, library_dirs,
                runtime_flags, archs, tool_dir, default_arch, machine, cpu_features, is_wrapped,
                untracked)

  /// The one of `files` that has this name, or "".
  std::string file(std::string_view name) const;
};

/// The effects that probing needs.
class Prober {
 public:
  virtual ~Prober() = default;
  /// Standard output, then standard error. An exit status other than 0 is an error.
  virtual Expected<std::string> run(const Strings& argv, const Environment& extra) = 0;
  /// As run(), with the name of a file that holds `text` as one more argument.
  virtual Expected<std::string> run_on(const Strings& argv, const std::string& text) = 0;
  /// Looks on `search_path`, or on PATH if that is empty.
  virtual std::optional<std::string> find_program(const std::string& name,
                                                  const std::string& search_path) = 0;
  virtual Strings list_directory(const std::string& dir) = 0;
  /// Each is a path, or a name on PATH.
  virtual bool is_same_program(const std::string& one, const std::string& other) = 0;
  /// With its links resolved.
  virtual std::string real_path(const std::string& path) = 0;

  bool has(const std::string& dir, std::string_view name) {
    return std::ranges::count(list_directory(dir), name) > 0;
  }
};

enum class Role : uint8_t { Compiler, Linker, Archiver, Package };

/// All that a probe's answer depends on, besides the environment and the tools' own files.
struct ToolRequest {
  Role role = Role::Compiler;
  Language language = Language::Cpp;
  Strings command;  ///< From locate_compiler().
  Strings flags;    ///< Only those that choose tools or targets. For Role::Package, its name.
  Strings linkers;  ///< For Role::Linker: values for -fuse-ld to try, best first.

  std::string isa;  ///< The one that `flags` select, to be confirmed. May be empty.
  Strings places;   ///< For Role::Package: the folders that the environment names.

  KNINJA_FIELDS(role, language, command, flags, linkers, isa, places)
};

}  // namespace kninja
