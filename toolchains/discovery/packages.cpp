#include "toolchains/discovery/packages.h"

#include "toolchains/discovery/discovery.h"
#include "toolchains/generators/generator.h"

namespace kninja {
namespace {

const Package kCutlassPackage = {
    .name = kCutlass,
    .title = "CUTLASS",
    .python_package = "cutlass_library",
    .home_variables = {"CUTLASS_DIR", "CUTLASS_PATH", "TORCHINDUCTOR_CUTLASS_DIR"},
    .in_python_package = "/source",
    .header = "cutlass/cutlass.h",
    .more_includes = {"tools/util/include"},
    .advice = "pip install nvidia-cutlass"};

const Package kCkPackage = {.name = kComposableKernel,
                            .title = "Composable Kernel",
                            .python_package = "ck4inductor",
                            .home_variables = {"CK_DIR", "TORCHINDUCTOR_CK_DIR"},
                            .header = "ck/ck.hpp",
                            .more_includes = {"library/include"},
                            .advice = "install ROCm's composablekernel-dev"};

std::vector<Package> all_packages() {
  std::vector<Package> packages = {kCutlassPackage, kCkPackage};
  for (const Language language : kGenerators) packages.push_back(generator_package(language));
  return packages;
}

Package package_named(const std::string& name) {
  const std::vector<Package> packages = all_packages();
  return *std::ranges::find(packages, name, &Package::name);
}

/// `dir`, and its folders with `part` in their name: Debian has include/NAME14 and lib/<triple>.
Strings with_subfolders(const std::string& dir, std::string_view part, Prober& prober) {
  Strings dirs = {dir};
  for (const std::string& name : prober.list_directory(dir)) {
    if (contains(name, part)) dirs.push_back(join_path(dir, name));
  }
  return dirs;
}

bool add_library(const Package& package, const std::string& home, Prober& prober,
                 Toolchain& toolchain) {
  Strings dirs = with_subfolders(home + "/lib", "-linux-gnu", prober);
  dirs.push_back(home + "/lib64");
  for (const std::string& dir : dirs) {
    for (const std::string& name : prober.list_directory(dir)) {
      if (!name.starts_with(package.library) || !name.ends_with(".so")) continue;
      toolchain.files.push_back(join_path(dir, name));
      toolchain.runtime_flags = {toolchain.files.back(), "-Xlinker", "-rpath", "-Xlinker", dir};
      for (const std::string& folder : with_subfolders(dir, package.name, prober)) {
        for (const std::string& plugin : prober.list_directory(folder)) {
          if (package.plugins.empty() || !plugin.starts_with(package.plugins)) continue;
          toolchain.files.push_back(join_path(folder, plugin));
          toolchain.tool_dir = folder;
        }
      }
      return true;
    }
  }
  return false;
}

std::optional<Toolchain> look_in(const std::string& home, const Package& package, Prober& prober) {
  const std::string include = home + "/include";
  for (const std::string& dir : package.library.empty()
                                    ? Strings{include}
                                    : with_subfolders(include, package.name, prober)) {
    const std::string header = join_path(dir, package.header);
    if (!prober.has(std::string(parent_path(header)), file_name(header))) continue;
    Toolchain toolchain;
    toolchain.command = {home};
    toolchain.version = package.title;
    toolchain.files = {header};
    toolchain.include_dirs = {dir};
    for (const std::string_view more : package.more_includes) {
      if (!prober.list_directory(join_path(home, more)).empty())
        toolchain.include_dirs.push_back(join_path(home, more));
    }
    if (package.library.empty() || add_library(package, home, prober, toolchain)) return toolchain;
  }
  return std::nullopt;
}

}  // namespace

bool is_package_variable(std::string_view name) {
  return std::ranges::any_of(all_packages(), [&](const Package& package) {
    return is_one_of(name, package.home_variables);
  });
}

ToolRequest package_request(const std::string& package, const Environment& environment,
                            Prober& prober) {
  ToolRequest request{
      Role::Package, *std::ranges::find_if(kGenerators, is_python), {""}, {package}};
  if (auto python =
          llvm::expectedToOptional(locate_compiler(request.language, environment, prober)))
    request.command = {(*python)[0]};
  // The first is the user's own choice, or empty.
  request.places = {""};
  for (const std::string_view name : package_named(package).home_variables) {
    if (request.places[0].empty()) request.places[0] = variable(environment, name);
  }
  for (const char* name : {"CONDA_PREFIX", "ROCM_PATH", "ROCM_HOME"}) {
    if (std::string home = variable(environment, name); !home.empty())
      request.places.push_back(std::move(home));
  }
  append(request.places, {"/opt/rocm", "/usr/local", "/usr"});
  return request;
}

Expected<Toolchain> probe_package(const ToolRequest& request, Prober& prober) {
  const Package package = package_named(request.flags[0]);
  const std::string_view home_variable = *package.home_variables.begin();
  Strings homes = request.places;
  if (!homes[0].empty()) {
    if (auto found = look_in(homes[0], package, prober)) return std::move(*found);
    return failure(cat(home_variable, " is '", homes[0], "', which does not hold ", package.title,
                       ": include/", package.header,
                       package.library.empty() ? "" : cat(" or ", package.library, ".so"),
                       " is missing"));
  }
  const std::string dir = python_package_dir(request.command[0], package.python_package, prober);
  if (!dir.empty()) homes[0] = dir + package.in_python_package;
  for (const std::string& home : homes) {
    if (auto found = home.empty() ? std::nullopt : look_in(home, package, prober))
      return std::move(*found);
  }
  return failure(
      cat(package.title, " was not found: ", package.advice, ", or set ", home_variable));
}

}  // namespace kninja
