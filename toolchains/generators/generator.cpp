#include "toolchains/generators/generator.h"

namespace kninja {
namespace {

/// Prints the interpreter, its version, the package's folder and the module path, each after a
/// mark.
constexpr const char* kLocate = R"(
import sys
del sys.path[0]
import importlib.util, os
spec = importlib.util.find_spec(sys.argv[1])
folder = spec.submodule_search_locations[0] if spec and spec.origin and spec.submodule_search_locations else "-"
for answer in sys.executable, sys.version.split()[0], folder, str(sys.path).replace(os.getcwd() + "/", ""):
    print("kninja:" + answer)
)";

Expected<Strings> locate(Strings python, const std::string& package, Prober& prober) {
  append(python, {"-B", "-c", kLocate, package});
  KNINJA_ASSIGN(const std::string output, prober.run(python, {}));
  Strings answers;
  for (const std::string_view line : split(output, "\n")) {
    if (line.starts_with("kninja:")) answers.emplace_back(line.substr(7));
  }
  if (answers.size() != 4) return failure(cat("'", python[0], "' is not Python 3"));
  return answers;
}

void add_files(const std::string& dir, Prober& prober, Strings& files) {
  for (const std::string& name : prober.list_directory(dir)) {
    if (starts_with_any(name, {"__pycache__", "include", "share", "cupti", "profiler", "libproton",
                               "cmake", "instrumentation", "."}))
      continue;
    const std::string path = join_path(dir, name);
    if (name.ends_with(".py") || name.ends_with(".bc") || name.ends_with(".so") ||
        name.starts_with("ptxas") || name == "ld.lld") {
      files.push_back(path);
    } else if (!contains(name, ".")) {
      add_files(path, prober, files);
    }
  }
}

std::string installed_version(const std::string& dir, Prober& prober) {
  const std::string start = cat(file_name(dir), "-");
  for (const std::string& name : prober.list_directory(std::string(parent_path(dir)))) {
    if (name.starts_with(start) && name.ends_with(".dist-info"))
      return " " + name.substr(start.size(), name.rfind('.') - start.size());
  }
  return "";
}

}  // namespace

const Package& generator_package(Language language) {
#define KNINJA_CASE(id, generator, ...)       \
  extern const Package k##generator##Package; \
  if (language == Language::id) return k##generator##Package;
  KNINJA_GENERATORS(KNINJA_CASE)
#undef KNINJA_CASE
  static constexpr Package kNone{};
  return kNone;
}

std::string python_package_dir(const std::string& python, const std::string& package,
                               Prober& prober) {
  const auto answers = llvm::expectedToOptional(locate({python}, package, prober));
  return answers && (*answers)[2] != "-" ? (*answers)[2] : "";
}

Expected<Toolchain> probe_python(const ToolRequest& request, Prober& prober) {
  const Package& package = generator_package(request.language);
  const std::string name = package.python_package;
  KNINJA_ASSIGN(const Strings answers, locate(request.command, name, prober));
  const std::string& python = answers[0];
  const std::string& dir = answers[2];
  if (dir == "-") {
    return failure(cat("'", python, "' has no package ", name, package.python_condition, ": run '",
                       python, " -m pip install ", name,
                       "', or set KNINJA_PYTHON to another Python"));
  }
  Toolchain toolchain;
  toolchain.command = {python};
  toolchain.version = cat(name, installed_version(dir, prober), " in Python ", answers[1]);
  // A record names the modules that it used by their paths, which hold only for this search path.
  toolchain.identity = toolchain.version + answers[3];
  toolchain.files = {python};
  toolchain.library_dirs = {dir};
  add_files(dir, prober, toolchain.files);
  if (const std::string library = toolchain.file(cat(package.library, ".so")); !library.empty())
    toolchain.tool_dir = parent_path(library);
  return toolchain;
}

}  // namespace kninja
