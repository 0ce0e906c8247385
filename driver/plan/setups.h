// From a kernel's options to the compiler setups that it is built with, each with its key.
#pragma once

#include "driver/probe/toolchain_finder.h"
#include "rules/compile/aux_files.h"
#include "rules/compile/gpu.h"

namespace kninja {

/// Changes whenever the same recipe would give another object or library: a new flag in
/// rules/compile/invocation.cpp, a new rule for batches or symbols, an edit in rules/embedded/.
inline constexpr std::string_view kRulesVersion = "6";

/// One of the builds of a kernel: there is one for each ISA of a list, and for a device-only
/// library one for each arch.
struct Build {
  size_t setup = 0;
  std::string label;  ///< What tells it from the kernel's other builds, or "".
  IsaGroup group;
  Strings runtime_flags;
  bool needs_device_link = false;
  Strings link_flags;  ///< Those of its flags that the link needs.
  AuxNeeds aux;
};

class SetupMaker {
 public:
  SetupMaker(const JobContext& context, const Environment& environment, ToolchainFinder& toolchains,
             DigestCache& digests);

  /// The result lives as long as this object.
  Expected<const std::vector<Build>*> builds_of(const KernelSpec& kernel, LibraryKind kind);

  /// Any word of a flag that names a file is taken to be read: a plugin, a profile, a version
  /// script, a response file and the files that one names.
  Error declare_named_files(const Command& command, KeyParts& parts, DeclaredFiles& declared);

  Expected<Digest> digest_of_source(const std::string& path);

  std::vector<CompileJob> setups;  ///< Without their actions.
  std::vector<RecipeKey> keys;

 private:
  struct FullOptions : CompileOptions {
    Strings command;  ///< The compiler's. Empty for a generator, whose C takes it as it is.
  };

  Expected<FullOptions> full_options(const KernelSpec& kernel);
  Expected<Strings> isas_of(const KernelSpec& kernel, const FullOptions& options);
  Expected<CompileJob> make_job(const KernelSpec& kernel, const FullOptions& options,
                                const std::string& isa);
  Error add_generator(const KernelSpec& kernel, const CompileOptions& options, CompileJob& job);
  Expected<size_t> add_setup(CompileJob job);

  const JobContext& context_;
  const Environment& environment_;
  Roots roots_;
  ToolchainFinder& toolchains_;
  DigestCache& digests_;
  ArchSource archs_;
  std::optional<Strings> gpus_;
  std::map<std::shared_ptr<const CompileOptions>, Digest> shared_parts_;
  std::map<std::tuple<Digest, Language, std::string_view, bool, bool, LibraryKind>,
           std::vector<Build>>
      builds_;
  std::map<RecipeKey, size_t> setup_of_key_;
};

}  // namespace kninja
