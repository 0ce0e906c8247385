// One run of a compiler in a scratch folder: the command, and the files that it needs there.
#pragma once

#include "rules/compile/compile.h"
#include "rules/prefix/prefix.h"

namespace kninja {

/// Compilers run in the project's root. What they read from the scratch folder is named so that
/// neither the object nor a diagnostic shows where that folder, or the root, is.
class Invocation {
 public:
  struct File {
    std::string path;
    std::string text;
  };
  /// A symbolic link that gives a path a spelling that is safe in an #include and for nvcc, which
  /// hands its arguments to a shell.
  struct Alias {
    std::string link;
    std::string target;  ///< As the user spells it: absolute, or from the root.
  };

  /// The one alias that is there already, and the same for every build.
  static constexpr const char* kWorkingDirectory = "/proc/self/cwd";

  /// Where a command finds the scratch folder open, if names_scratch_by_descriptor().
  static constexpr int kScratchDescriptor = 99;

  /// `scratch` is absolute and shell-safe. `seed` replaces what a compiler would take from chance
  /// or from the path of the source.
  Invocation(const CompileSetup& setup, std::string root, std::string scratch, std::string seed);

  void set_macros(std::vector<Macro> macros) { macros_ = std::move(macros); }
  /// Compiles the kernel's own source.
  void set_kernel(const Kernel& kernel);
  /// Compiles generated text that holds `members` kernels.
  void set_batch(std::string text, size_t members);

  /// What nvcc is to take for the source's path, which it hashes into the names of internal
  /// symbols, and clang for its -cuid. It is the seed unless this is called.
  void set_module_name(std::string name) { module_name_ = std::move(name); }

  /// Loads a shared prefix before the source, or with null, none. The caller makes its link.
  void set_prefix(const Prefix* prefix) { prefix_ = prefix; }
  const std::string& source() const { return source_; }

  /// Lets any file include this one by its name, if no folder on the include path has such a file.
  void add_header(const std::string& name, std::string text);
  std::string header_folder() const { return inputs_ + "/kninja.include"; }

  /// A safe spelling of `path`.
  std::string alias(const std::string& path);

  Strings compile_command();
  /// compile_command() in two steps, of which the second needs no file but `preprocessed`.
  Strings first_step_command(const std::string& preprocessed);
  Strings second_step_command(const std::string& preprocessed) const;
  /// Writes to standard output. `pass` is one of preprocessor_passes().
  Strings preprocess_command(const Strings& pass);

  /// To be created before a command runs.
  const std::vector<File>& files() const { return files_; }
  const std::vector<Alias>& aliases() const { return aliases_; }

  bool names_scratch_by_descriptor() const { return inputs_ != scratch_; }
  /// Where one of those paths is for any other process.
  std::string on_disk(const std::string& path) const {
    return path.starts_with(inputs_ + "/") ? scratch_ + path.substr(inputs_.size()) : path;
  }

  /// The value for PWD, which a compiler writes into debug information.
  const std::string& root_name() const { return root_; }
  const std::string& object() const { return object_; }
  /// Where the compile writes what a flag would have it write to `path`.
  std::string stand_in_for(const std::string& path) const;
  /// Where nvcc leaves its intermediate files.
  std::string keep_folder() const;
  /// A Makefile rule for C and C++, and a list of files for clang's GPU code. For nvcc the files
  /// are in the line markers of the "*.ii" files in keep_folder(). Depfiles miss GPU passes.
  std::string dependency_file() const { return scratch_ + "/kninja.deps"; }

  /// `text` with aliases spelled as the user knows them.
  std::string without_aliases(std::string_view text) const;

 private:
  enum class Purpose : uint8_t { Compile, Preprocess };

  Strings common_arguments(Purpose purpose);
  Strings words_of(const Argument& argument, Purpose purpose) const;
  void add_nvcc_flags(Purpose purpose, Strings& argv);
  void add_code_flags(Strings& argv) const;
  void add_path_maps(Strings& argv) const;
  void add_host_flags(const Strings& flags, Strings& argv) const;
  std::string add_file(const std::string& name, std::string text);

  const CompileSetup& setup_;
  Command given_;  ///< All that the user has chosen.
  std::string root_;
  std::string scratch_;
  std::string object_;
  std::string aux_folder_;
  std::string inputs_;  ///< The scratch folder, as the names of inputs spell it.
  std::string seed_;
  std::string module_name_ = seed_;
  std::string source_;
  const Prefix* prefix_ = nullptr;
  size_t members_ = 1;
  bool safe_root_ = true;
  bool has_headers_ = false;
  std::vector<Macro> macros_;
  std::vector<File> files_;
  std::vector<Alias> aliases_;
};

/// Those flags of a gcc or clang compile that bear on its headers, and name no scratch folder.
Strings header_flags(const CompileSetup& setup, const std::string& root,
                     const std::vector<Macro>& macros);

/// "#define NAME value\n".
std::string define_line(const Macro& macro);

}  // namespace kninja
