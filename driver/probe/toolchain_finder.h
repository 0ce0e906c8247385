// Finds toolchains and fingerprints them, probing each once and keeping the answer in the store.
#pragma once

#include "driver/job/job.h"
#include "driver/probe/wrappers.h"

namespace kninja {

/// A toolchain, ready to go into keys and jobs.
struct Tool {
  Toolchain toolchain;
  KeyParts parts;           ///< The content of its files, its identity and its environment.
  DeclaredFiles declared;   ///< Its files.
  Environment environment;  ///< All that it gets.

  TriedPaths tried;
  Environment mentioned;  ///< See names_in_scripts().
};

class ToolchainFinder : private Prober {
 public:
  ToolchainFinder(const JobContext& context, const Environment& environment, const Store& store,
                  DigestCache& digests);

  /// The result lives as long as the toolchains.
  Expected<const Tool*> get(Role role, Language language, const Strings& flags,
                            const std::string& isa = "", const Strings& command = {});
  /// The language's compiler driver, with the fastest linker that is installed.
  Expected<const Tool*> get_linker(Language language, const Strings& flags, const Strings& command,
                                   bool avoids_mold);
  /// What get() runs, unless it is given another `command`.
  Expected<Strings> command_for(Language language);
  /// For a compiler that the caller has found.
  Expected<Tool> load(const ToolRequest& request);
  /// See toolchains/discovery/packages.h.
  Expected<const Tool*> get_package(const std::string& name);
  Expected<bool> is_nvcc(Language language);

  /// Of the variables that wrapper scripts mention and do not get.
  const Strings& warnings() const { return warnings_; }

  /// For a toolchains that serves many builds. Tools that it has handed out may be destroyed.
  void forget_changed();

 private:
  struct Answer;

  Expected<const Tool*> get(ToolRequest request);

  Expected<std::string> run(const Strings& argv, const Environment& extra) override;
  Expected<std::string> run_on(const Strings& argv, const std::string& text) override;
  std::optional<std::string> find_program(const std::string& name,
                                          const std::string& search_path) override;
  Strings list_directory(const std::string& dir) override;
  bool is_same_program(const std::string& one, const std::string& other) override;
  std::string real_path(const std::string& path) override { return absolute_path(path); }

  Expected<Answer> ask(const ToolRequest& request);
  Expected<Answer> ask_watching(const ToolRequest& request);
  Expected<Tool> recall_or_ask(const ToolRequest& request, bool watches);
  void add_named_files(const ToolRequest& request, Toolchain& toolchain) const;
  Expected<Tool> fingerprint(const Answer& answer, std::vector<Digest>& contents);
  Strings shared_libraries_of(const std::string& program);
  std::string locate(const std::string& file);
  std::vector<Stamp> stamp_path() const;

  const JobContext& context_;
  const Environment& environment_;
  const Store& store_;
  DigestCache& digests_;
  Environment probe_environment_;
  std::map<std::string, Tool> tools_;
  std::vector<Stamp> path_folders_;  ///< As they were before any of those was found.
  bool has_volatile_ = false;
  std::optional<FileUses> uses_;  ///< While a probe is watched.
  std::string only_watched_;      ///< If set, no other program is watched unless it is a script.
  Strings warnings_;
};

}  // namespace kninja
