// From a project's spec to its actions, each with its key. Nothing is looked up or written yet.
#pragma once

#include "driver/probe/toolchain_finder.h"
#include "driver/remote/remote.h"

namespace kninja {

struct PlannedKernel {
  KernelAction action;  ///< A file's text is read only when needed: see Actions::load_text().

  size_t job = 0;      ///< Into Actions::setups.
  size_t library = 0;  ///< The first that has it.
  bool has_text = false;
  bool depends_on_place = false;  ///< See AuxNeeds.
};

struct PlannedLibrary {
  LinkJob job;
  std::vector<size_t> kernels;
  std::vector<size_t> siblings;  ///< As job.siblings, by index.
};

/// A kernel that several libraries have alike is one action.
struct Actions {
  std::vector<CompileJob> setups;  ///< Without their actions.
  std::vector<RecipeKey> setup_keys;
  std::vector<PlannedKernel> kernels;
  std::vector<PlannedLibrary> libraries;
  Environment kernel_headers;  ///< See CompileJob.
  Strings notes;
  bool lacks_timings = false;  ///< For an entry point, which the remote may yet have.
  std::map<std::string, SharedText> file_texts;  ///< By path, of the sources read so far.

  /// If the source was edited since its key was made, the key follows.
  Error load_text(size_t kernel);
};

/// `remote` is asked only for tuning results, and may be null.
Expected<Actions> make_actions(const ProjectSpec& project, const JobContext& context,
                               const Environment& environment, ToolchainFinder& toolchains,
                               DigestCache& digests, Remote* remote);

}  // namespace kninja
