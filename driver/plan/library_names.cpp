#include "driver/plan/library_names.h"

#include "driver/link/outputs.h"

namespace kninja {
namespace {

/// Such a header is a wrapper of the generated one.
bool includes_its_namesake(const std::string& path) {
  const std::string text = read_if_present(path).value_or("");
  const std::string_view name = file_name(path);
  return std::ranges::any_of(split(text, "\n"), [&](std::string_view line) {
    return trim(line).starts_with('#') && contains(line, "include") &&
           contains_any(line, {cat("/", name, "\""), cat("/", name, ">"), cat("<", name, ">")});
  });
}

}  // namespace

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
      const Command command = command_of(setups[index].setup);
      for (const Meaning meaning : {Meaning::IncludeDir, Meaning::SystemDir}) {
        for (const std::string& dir : command.values(meaning)) folders.insert(dir);
      }
    }
    setup.header_yields = std::ranges::any_of(folders, [&](const std::string& folder) {
      const std::string path = join_path(join_path(context.root, folder), setup.header);
      return is_users_header(path) && !includes_its_namesake(path);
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
