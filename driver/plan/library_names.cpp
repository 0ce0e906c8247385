#include "driver/plan/library_names.h"

#include "driver/link/outputs.h"

namespace kninja {

void add_names(const LibrarySpec& library, PlannedLibrary& planned,
               const std::vector<PlannedKernel>& kernels, const std::vector<CompileJob>& setups) {
  const JobContext& context = planned.job.context;
  LinkSetup& setup = planned.job.setup;
  setup.version = library.version;
  setup.soname = soname_of(library, setup.flags);
  setup.header = library.header_name();

  std::set<size_t> used;
  std::set<std::string> folders = {".", "include"};
  for (const size_t index : planned.kernels) {
    const Kernel& kernel = kernels[index].action.kernel;
    used.insert(kernels[index].job);
    folders.emplace(parent_path(kernel.source));
    if (setups[kernels[index].job].setup.debug_root != kDebugRoot) continue;
    setup.debug_paths[std::string(kDebugRoot)] = context.reproducible ? "." : context.root;
    if (kernel.is_inline && !context.reproducible && !library.is_replaceable)
      setup.debug_paths[kernel.source] = join_path(context.build_dir, inline_file(kernel));
  }
  if (!setup.header.empty() && !library.is_replaceable) {
    for (const size_t index : used) {
      const Strings dirs = command_of(setups[index].setup).values(Meaning::IncludeDir);
      folders.insert(dirs.begin(), dirs.end());
    }
    setup.header_yields = std::ranges::any_of(folders, [&](const std::string& folder) {
      return is_users_header(join_path(join_path(context.root, folder), setup.header));
    });
  }

  Strings paths;
  for (const auto& [from, to] : setup.debug_paths) paths.push_back(to);
  append(planned.job.parts,
         {{"name, version, soname and header",
           {setup.name, setup.version, setup.soname, setup.header}},
          {"the paths in debug information", paths},
          {"whether it is loaded as it is built", {setup.is_replaceable ? "yes" : "no"}}});
}

}  // namespace kninja
