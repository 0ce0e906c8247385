#include "toolchains/discovery/packages.h"

#include "toolchains/discovery/discovery.h"
#include "toolchains/generators/python.h"

namespace kninja {
namespace {

struct Package {
  const char* title;
  Strings variables;
  const char* python_package;
  const char* in_python_package;
  const char* header;  ///< From its include folder.
  Strings more_includes;
  const char* advice;
};

Package package_named(std::string_view name) {
  if (name == kCutlass) {
    return {"CUTLASS",
            {"CUTLASS_DIR", "CUTLASS_PATH", "TORCHINDUCTOR_CUTLASS_DIR"},
            "cutlass_library",
            "/source",
            "cutlass/cutlass.h",
            {"tools/util/include"},
            "pip install nvidia-cutlass"};
  }
  if (name == kComposableKernel) {
    return {
        "Composable Kernel", {"CK_DIR", "TORCHINDUCTOR_CK_DIR"},   "ck4inductor", "", "ck/ck.hpp",
        {"library/include"}, "install ROCm's composablekernel-dev"};
  }
  return {"Halide",
          {"HALIDE_ROOT", "Halide_ROOT"},
          "halide",
          "",
          "Halide.h",
          {},
          "pip install halide (or on Debian: libhalide14-0-dev)"};
}

/// `dir`, and its folders whose name starts so: Debian has include/halide14 and lib/<triple>.
Strings with_subfolders(const std::string& dir, std::string_view part, Prober& prober) {
  Strings dirs = {dir};
  for (const std::string& name : prober.list_directory(dir)) {
    if (contains(name, part)) dirs.push_back(join_path(dir, name));
  }
  return dirs;
}

bool add_halide_library(const std::string& home, Prober& prober, Toolchain& toolchain) {
  Strings dirs = with_subfolders(home + "/lib", "-linux-gnu", prober);
  dirs.push_back(home + "/lib64");
  for (const std::string& dir : dirs) {
    for (const std::string& name : prober.list_directory(dir)) {
      if (!name.starts_with("libHalide") || !name.ends_with(".so")) continue;
      toolchain.files.push_back(join_path(dir, name));
      toolchain.runtime_flags = {toolchain.files.back(), "-Xlinker", "-rpath", "-Xlinker", dir};
      for (const std::string& folder : with_subfolders(dir, "halide", prober)) {
        for (const std::string& plugin : prober.list_directory(folder)) {
          if (!plugin.starts_with("libautoschedule_")) continue;
          toolchain.files.push_back(join_path(folder, plugin));
          toolchain.tool_dir = folder;
        }
      }
      return true;
    }
  }
  return false;
}

std::optional<Toolchain> look_in(const std::string& home, std::string_view name, Prober& prober) {
  const Package package = package_named(name);
  const std::string include = home + "/include";
  for (const std::string& dir :
       name == kHalide ? with_subfolders(include, "halide", prober) : Strings{include}) {
    const std::string header = join_path(dir, package.header);
    if (!prober.has(std::string(parent_path(header)), file_name(header))) continue;
    Toolchain toolchain;
    toolchain.command = {home};
    toolchain.version = package.title;
    toolchain.files = {header};
    toolchain.include_dirs = {dir};
    for (const std::string& more : package.more_includes) {
      if (!prober.list_directory(join_path(home, more)).empty())
        toolchain.include_dirs.push_back(join_path(home, more));
    }
    if (name != kHalide || add_halide_library(home, prober, toolchain)) return toolchain;
  }
  return std::nullopt;
}

}  // namespace

Strings package_variables(std::string_view package) { return package_named(package).variables; }

ToolRequest package_request(const std::string& package, const Environment& environment,
                            Prober& prober) {
  ToolRequest request{Role::Package, Language::Triton, {""}, {package}};
  Expected<Strings> python = locate_compiler(request.language, environment, prober);
  if (python) request.command = {(*python)[0]};
  llvm::consumeError(python.takeError());
  // The first is the user's own choice, or empty.
  request.places = {""};
  for (const std::string& name : package_variables(package)) {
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
  const std::string& name = request.flags[0];
  const Package package = package_named(name);
  Strings homes = request.places;
  if (!homes[0].empty()) {
    if (auto found = look_in(homes[0], name, prober)) return std::move(*found);
    return failure(cat(package.variables[0], " is '", homes[0], "', which does not hold ",
                       package.title, ": include/", package.header,
                       name == kHalide ? " or libHalide.so" : "", " is missing"));
  }
  const std::string dir = python_package_dir(request.command[0], package.python_package, prober);
  if (!dir.empty()) homes[0] = dir + package.in_python_package;
  for (const std::string& home : homes) {
    if (auto found = home.empty() ? std::nullopt : look_in(home, name, prober))
      return std::move(*found);
  }
  return failure(
      cat(package.title, " was not found: ", package.advice, ", or set ", package.variables[0]));
}

}  // namespace kninja
