#include "driver/plan/toolbox.h"

#include <set>

#include "driver/base/machine.h"
#include "driver/base/process.h"
#include "driver/base/scratch.h"
#include "driver/exec/failure_summary.h"
#include "driver/plan/settings.h"
#include "toolchains/packages.h"

namespace kninja {
namespace {

/// Changes whenever a probe's answer means something new.
constexpr int kProbeVersion = 1;

bool is_dynamic_program(const std::string& path) {
  const std::string head = read_start(path, 4096);
  return head.starts_with("\177ELF") && contains(head, "/ld-linux");
}

/// The C and C++ runtimes do not change what a compiler writes, and differ between machines.
bool shapes_output(std::string_view library) {
  return !starts_with_any(
      file_name(library),
      {"libc.so", "libm.so", "ld-linux", "libdl.so", "libpthread.so", "librt.so", "libgcc_s.so",
       "libstdc++.so", "libtinfo", "libedit", "libxml2", "libicu", "libz3", "libcrypto", "libffi",
       "libbsd", "libmd.", "liblzma"});
}

}  // namespace

struct Toolbox::Answer {
  Toolchain toolchain;
  std::vector<Digest> contents;  ///< Of the toolchain's files.
  /// A wrapper script finds its compiler on PATH, so a program installed there may change the
  /// answer.
  std::vector<Stamp> path_folders;

  KNINJA_FIELDS(toolchain, contents, path_folders)
};

Toolbox::Toolbox(const JobContext& context, const Environment& environment, const Store& store,
                 DigestCache& digests)
    : context_(context),
      environment_(environment),
      store_(store),
      digests_(digests),
      path_folders_(stamp_path()) {}

std::vector<Stamp> Toolbox::stamp_path() const {
  std::vector<Stamp> stamps;
  const std::string path = variable(context_.tool_environment, "PATH");
  for (const std::string_view dir : split(path, ":"))
    stamps.push_back(stamp_of(std::string(dir)).value_or(Stamp()));
  return stamps;
}

void Toolbox::forget_changed() {
  const std::vector<Stamp> before = std::exchange(path_folders_, stamp_path());
  if (std::exchange(has_volatile_, false) || before != path_folders_) tools_.clear();
  std::erase_if(tools_,
                [](const auto& entry) { return !first_changed(entry.second.declared).empty(); });
}

Expected<std::string> Toolbox::run(const Strings& argv, const Environment& extra) {
  KNINJA_ASSIGN(const Scratch scratch, Scratch::create(context_.temp_dir));
  constexpr int kTimeLimit = 120;
  Process command{argv, context_.root, extra, kTimeLimit};
  command.environment.insert(probe_environment_.begin(), probe_environment_.end());
  command.environment["TMPDIR"] = scratch.path();
  KNINJA_ASSIGN(const ProcessResult result, run_process(command));
  if (result.ok()) return cat(result.out, "\n", result.err);
  return failure(cat("'", shell_join(argv), "' failed, so this toolchain cannot be used: ",
                     summarize_failure(result, "compiler", kTimeLimit * 1000), "\n",
                     trim(result.err + result.out)));
}

Expected<std::string> Toolbox::run_on(const Strings& argv, const std::string& text) {
  KNINJA_ASSIGN(const Scratch scratch, Scratch::create(context_.temp_dir));
  Strings command = argv;
  KNINJA_TRY(write_file(command.emplace_back(scratch.path() + "/probe"), text));
  return run(command, {});
}

std::optional<std::string> Toolbox::find_program(const std::string& name,
                                                 const std::string& search_path) {
  return kninja::find_program(
      name, search_path.empty() ? variable(context_.tool_environment, "PATH") : search_path);
}

Strings Toolbox::list_directory(const std::string& dir) { return kninja::list_directory(dir); }

std::string Toolbox::locate(const std::string& file) {
  return contains(file, "/") ? join_path(context_.root, file)
                             : find_program(file, "").value_or(file);
}

/// Most of clang, of lld and of the assembler is in shared libraries. The loader lists them.
Strings Toolbox::shared_libraries_of(const std::string& program) {
  if (!is_dynamic_program(program)) return {};
  const std::string listing =
      value_of(run({program}, {{"LD_TRACE_LOADED_OBJECTS", "1"}})).value_or("");
  Strings libraries;
  for (const std::string_view line : split(listing, "\n")) {
    const size_t arrow = line.find(" => /");
    if (arrow == std::string_view::npos) continue;
    const std::string_view path = line.substr(arrow + 4, line.rfind(" (0x") - arrow - 4);
    if (shapes_output(path)) libraries.emplace_back(path);
  }
  return libraries;
}

Expected<Toolbox::Answer> Toolbox::ask(const ToolRequest& request) {
  Answer answer;
  KNINJA_ASSIGN(answer.toolchain, probe(request, *this));
  Strings& files = answer.toolchain.files;
  sort_unique(files);
  for (const std::string& file : Strings(files)) append(files, shared_libraries_of(locate(file)));
  sort_unique(files);
  answer.toolchain.identity = digest_of(answer.toolchain.identity).hex();
  return answer;
}

/// Paths are left out, so the same toolchain has the same fingerprint wherever it is.
Expected<Tool> Toolbox::fingerprint(const Toolchain& toolchain, std::vector<Digest>& contents) {
  Tool tool{toolchain};
  std::set<std::pair<std::string, Digest>> files;
  for (const std::string& file : toolchain.files) {
    const std::string path = locate(file);
    KNINJA_ASSIGN(const FileState state, digests_.state_of_tool(path));
    contents.push_back(state.digest);
    files.emplace(file_name(path), state.digest);
    tool.declared[path] = state.stamp;
  }
  for (const auto& [name, digest] : files) tool.parts.push_back({"tool " + name, {digest.hex()}});
  tool.parts.push_back({"the compiler's target or built-in settings", {toolchain.identity}});
  return tool;
}

Expected<Tool> Toolbox::load(const ToolRequest& request) {
  Environment keyed = keyed_environment(request.role, request.language, environment_);
  for (auto& [name, value] : keyed) {
    // Tools run in the root, so its folders can be named in a way that survives a move.
    if (name == "CPATH" || name.ends_with("_INCLUDE_PATH") || name == "LIBRARY_PATH") {
      value = replace_all(":" + value, cat(":", context_.root, "/"), ":./").substr(1);
    }
  }
  Environment all = context_.tool_environment;
  all.insert(keyed.begin(), keyed.end());
  // With these the probe would take the user's folders for the toolchain's own.
  probe_environment_ = all;
  std::erase_if(probe_environment_, [](const auto& entry) {
    return entry.first == "CPATH" || entry.first.ends_with("_INCLUDE_PATH");
  });

  has_volatile_ |= is_volatile(request);
  const RecipeKey key = make_key(kProbeVersion, request, probe_environment_, cpu_identity());

  std::optional<Tool> tool;
  if (const auto known =
          is_volatile(request) ? std::nullopt : store_.read<Answer>(Shelf::Probes, key);
      known && known->path_folders == path_folders_) {
    std::vector<Digest> contents;
    tool = value_of(fingerprint(known->toolchain, contents));
    if (contents != known->contents) tool.reset();
    store_.mark_used(Shelf::Probes, key.digest);
  }
  if (!tool) {
    KNINJA_ASSIGN(Answer answer, ask(request));
    KNINJA_ASSIGN(tool, fingerprint(answer.toolchain, answer.contents));
    answer.path_folders = path_folders_;
    if (!is_volatile(request)) best_effort(store_.write(Shelf::Probes, key, encode(answer)));
  }
  // A package's variables only say where to look.
  if (request.role == Role::Package) keyed.clear();
  for (const auto& [name, value] : keyed) tool->parts.push_back({"$" + name, {value}});
  tool->environment = all;
  return std::move(*tool);
}

Expected<const Tool*> Toolbox::get_package(const std::string& name) {
  if (const auto known = tools_.find(name); known != tools_.end()) return &known->second;
  ToolRequest request = package_request(name, environment_, *this);
  for (std::string& place : request.places)
    place = place.empty() ? "" : join_path(absolute_path("."), place);
  KNINJA_ASSIGN(Tool tool, load(request));
  return &tools_.emplace(name, std::move(tool)).first->second;
}

Expected<bool> Toolbox::is_nvcc(Language language) {
  if (language != Language::Cuda) return false;
  KNINJA_ASSIGN(const Strings command, locate_compiler(language, environment_, *this));
  return !is_clang_command(command);
}

Expected<const Tool*> Toolbox::get(Role role, Language language, const Strings& flags,
                                   const std::string& isa) {
  ToolRequest request{role, language, {}, tool_choosing_flags(flags), {}, isa};
  const std::string name = encode(request);
  if (const auto known = tools_.find(name); known != tools_.end()) return &known->second;
  KNINJA_ASSIGN(request.command, locate_compiler(language, environment_, *this));
  if (role == Role::Linker) request.linkers = locate_fast_linkers(*this);
  KNINJA_ASSIGN(Tool tool, load(request));
  return &tools_.emplace(name, std::move(tool)).first->second;
}

}  // namespace kninja
