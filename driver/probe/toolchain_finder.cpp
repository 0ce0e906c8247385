#include "driver/probe/toolchain_finder.h"

#include <set>

#include "driver/base/machine.h"
#include "driver/base/process.h"
#include "driver/base/scratch.h"
#include "driver/job/failure_summary.h"
#include "driver/job/settings.h"
#include "driver/schedule/claims.h"
#include "rules/adopt/depfile.h"
#include "rules/spec/reason.h"
#include "toolchains/discovery/discovery.h"
#include "toolchains/discovery/packages.h"
#include "toolchains/flags/choices.h"

namespace kninja {
namespace {

/// Changes whenever a probe's answer means something new.
constexpr int kProbeVersion = 4;

bool is_dynamic_program(const std::string& path) {
  const std::string head = read_start(path, 4096);
  return head.starts_with("\177ELF") && contains(head, "/ld-linux");
}

/// A package is only looked for, and a generator's Python reports what it reads by itself.
bool runs_a_compiler(const ToolRequest& request) {
  return request.role != Role::Package && !is_python(request.language);
}

}  // namespace

struct ToolchainFinder::Answer {
  Toolchain toolchain;
  std::vector<Digest> contents;  ///< Of the toolchain's files.
  /// A wrapper script finds its compiler on PATH, so a program installed there may change the
  /// answer.
  std::vector<Stamp> path_folders;
  TriedPaths tried;
  Environment mentioned;
  size_t named_files = 0;  ///< The toolchain's files past these were found by watching.

  KNINJA_FIELDS(toolchain, contents, path_folders, tried, mentioned, named_files)
};

ToolchainFinder::ToolchainFinder(const JobContext& context, const Environment& environment,
                                 const Store& store, DigestCache& digests)
    : context_(context),
      environment_(environment),
      store_(store),
      digests_(digests),
      path_folders_(stamp_path()) {}

std::vector<Stamp> ToolchainFinder::stamp_path() const {
  std::vector<Stamp> stamps;
  const std::string path = variable(context_.tool_environment, "PATH");
  for (const std::string_view dir : split(path, ":"))
    stamps.push_back(stamp_of(std::string(dir)).value_or(Stamp()));
  return stamps;
}

void ToolchainFinder::forget_changed() {
  const std::vector<Stamp> before = std::exchange(path_folders_, stamp_path());
  if (std::exchange(has_volatile_, false) || before != path_folders_) tools_.clear();
  std::erase_if(tools_, [](const auto& entry) {
    return !first_changed(entry.second.declared).empty() || !entry.second.tried.are_unchanged();
  });
  warnings_.clear();
}

Expected<std::string> ToolchainFinder::run(const Strings& argv, const Environment& extra) {
  KNINJA_ASSIGN(const Scratch scratch, Scratch::create(context_.temp_dir));
  constexpr int kTimeLimit = 120;
  Process command{argv, context_.root, extra, kTimeLimit};
  command.environment.insert(probe_environment_.begin(), probe_environment_.end());
  command.environment["TMPDIR"] = scratch.path();
  const bool watches =
      uses_ && (only_watched_.empty() || argv[0] == only_watched_ || is_script(argv[0]));
  if (watches) command.environment["CCACHE_DISABLE"] = "1";
  // AMD's script asks several clangs for their versions, which makes up most of its system calls.
  const std::string_view unwatched = watches && is_amds_script(argv[0]) ? "clang" : "";
  KNINJA_ASSIGN(const ProcessResult result,
                watches ? run_watched(command, *uses_, unwatched) : run_process(command));
  if (result.ok()) return cat(result.out, "\n", result.err);
  return failure(cat("'", shell_join(argv), "' failed, so this toolchain cannot be used: ",
                     summarize_failure(result, "compiler", kTimeLimit * 1000), "\n",
                     trim(result.err + result.out)));
}

Expected<std::string> ToolchainFinder::run_on(const Strings& argv, const std::string& text) {
  KNINJA_ASSIGN(const Scratch scratch, Scratch::create(context_.temp_dir));
  Strings command = argv;
  KNINJA_TRY(write_file(command.emplace_back(scratch.path() + "/probe"), text));
  return run(command, {});
}

std::optional<std::string> ToolchainFinder::find_program(const std::string& name,
                                                         const std::string& search_path) {
  return kninja::find_program(
      name, search_path.empty() ? variable(context_.tool_environment, "PATH") : search_path);
}

Strings ToolchainFinder::list_directory(const std::string& dir) {
  return kninja::list_directory(dir);
}

bool ToolchainFinder::is_same_program(const std::string& one, const std::string& other) {
  return is_same_file(program_behind(locate(one)), program_behind(locate(other)));
}

std::string ToolchainFinder::locate(const std::string& file) {
  return contains(file, "/") ? join_path(context_.root, file)
                             : find_program(file, "").value_or(file);
}

/// Most of clang, of lld and of the assembler is in shared libraries. The loader lists them.
Strings ToolchainFinder::shared_libraries_of(const std::string& program) {
  if (!is_dynamic_program(program)) return {};
  const std::string listing =
      value_of(run({program}, {{"LD_TRACE_LOADED_OBJECTS", "1"}})).value_or("");
  Strings libraries;
  for (const std::string_view line : split(listing, "\n")) {
    const size_t arrow = line.find(" => /");
    if (arrow == std::string_view::npos) continue;
    const std::string_view path = line.substr(arrow + 4, line.rfind(" (0x") - arrow - 4);
    if (!is_runtime_library(path)) libraries.emplace_back(path);
  }
  return libraries;
}

/// Those that a variable's options name, such as CXX="g++ @flags".
void ToolchainFinder::add_named_files(const ToolRequest& request, Toolchain& toolchain) const {
  const auto read = [&](const std::string& path) {
    const std::string full = join_path(context_.root, path);
    return is_file(full) ? read_if_present(full) : std::nullopt;
  };
  const Command fixed(dialect_of(request), {request.command.begin() + 1, request.command.end()},
                      read, probe_environment_);
  Strings files = fixed.opened_files();
  for (const Argument& argument : fixed.arguments()) {
    if (argument.has(kReadsFile) && is_file(join_path(context_.root, argument.value)))
      files.push_back(argument.value);
    // These could hide headers from the compiler's list, or read files that are on none.
    toolchain.is_wrapped |= argument.has(kUntracked) || is_depfile_option(argument);
  }
  for (const std::string& file : files)
    toolchain.files.push_back(contains(file, "/") ? file : "./" + file);
}

Expected<ToolchainFinder::Answer> ToolchainFinder::ask(const ToolRequest& request) {
  Answer answer;
  Toolchain& toolchain = answer.toolchain;
  KNINJA_ASSIGN(toolchain, probe(request, *this));
  Strings& files = toolchain.files;
  sort_unique(files);
  for (const std::string& file : Strings(files)) {
    append(files, shared_libraries_of(locate(file)));
    // hipcc is only asked for the command that is run in its place.
    const bool is_run = request.language != Language::Hip || file != request.command[0] ||
                        file == toolchain.command[0];
    toolchain.is_wrapped |=
        runs_a_compiler(request) && is_run && is_script(program_behind(locate(file)));
  }
  if (runs_a_compiler(request)) add_named_files(request, toolchain);
  sort_unique(files);
  answer.named_files = files.size();
  toolchain.identity = digest_of(toolchain.identity).hex();
  return answer;
}

Expected<ToolchainFinder::Answer> ToolchainFinder::ask_watching(const ToolRequest& request) {
  uses_.emplace();
  // The clang that hipcc names is a plain compiler, and watching its long answers takes seconds.
  const bool is_hipcc = request.language == Language::Hip && is_script(request.command[0]);
  only_watched_ = is_hipcc ? request.command[0] : "";
  std::optional<Answer> watched = value_of(ask(request));
  const FileUses uses = *std::exchange(uses_, std::nullopt);
  // A wrapper may also fail only when it is watched, as one that calls sudo does.
  if (!watched || !uses.is_complete) {
    KNINJA_ASSIGN(Answer answer, watched ? std::move(*watched) : ask(request));
    if (answer.toolchain.is_wrapped) answer.toolchain.untracked = describe(Cause::UnwatchedWrapper);
    return answer;
  }
  Strings& files = watched->toolchain.files;
  std::set<std::string> known;
  for (const std::string& file : files) known.insert(absolute_path(locate(file)));
  Strings read = uses.files_read();
  // What the clangs that went unwatched are made of.
  for (const std::string& file : is_amds_script(request.command[0]) ? read : Strings()) {
    if (file_name(file).starts_with("clang")) append(read, shared_libraries_of(file));
  }
  sort_unique(read);
  for (const std::string& file : read) {
    if (!known.contains(absolute_path(file))) files.push_back(file);
  }
  watched->tried = TriedPaths::of(uses);
  watched->mentioned = names_in_scripts(read);
  return std::move(*watched);
}

/// Paths are left out, so the same toolchain has the same fingerprint wherever it is.
Expected<Tool> ToolchainFinder::fingerprint(const Answer& answer, std::vector<Digest>& contents) {
  const Toolchain& toolchain = answer.toolchain;
  Tool tool{toolchain};
  std::set<std::pair<std::string, Digest>> files;
  for (const std::string& file : toolchain.files) {
    const std::string path = locate(file);
    KNINJA_ASSIGN(const FileState state, digests_.state_of_tool(path));
    const std::string_view kind =
        contents.size() < answer.named_files ? kToolPart : kWrapperFilePart;
    contents.push_back(state.digest);
    files.emplace(cat(kind, file_name(path)), state.digest);
    tool.declared[path] = state.stamp;
  }
  for (const auto& [name, digest] : files) tool.parts.push_back({name, {digest.hex()}});
  tool.parts.push_back({cat(kCompilerPart, "target or built-in settings"), {toolchain.identity}});
  return tool;
}

Expected<Tool> ToolchainFinder::recall_or_ask(const ToolRequest& request, bool watches) {
  // A wrapper may read files of the folder that it runs in.
  const RecipeKey key = make_key(kProbeVersion, request, probe_environment_, cpu_identity(),
                                 watches ? context_.root : "");
  std::optional<Answer> answer;
  std::optional<Tool> tool;
  const auto recall = [&] {
    answer = store_.read<Answer>(Category::Probes, key);
    if (!answer || answer->path_folders != path_folders_ || !answer->tried.are_unchanged()) return;
    std::vector<Digest> contents;
    tool = value_of(fingerprint(*answer, contents));
    if (contents != answer->contents) tool.reset();
    store_.mark_used(Category::Probes, key.digest);
  };
  std::optional<Claims> claims;
  if (!is_volatile(request)) recall();
  if (!is_volatile(request) && !tool && !store_.location().frozen) {
    // A probe takes no slot, and the first calls of `make -j64` would all run it at once.
    KNINJA_ASSIGN(const std::vector<bool> held, claims.emplace(store_).try_claim({key}));
    if (!held[0]) {
      KNINJA_TRY(claims->wait_and_claim(key, std::chrono::seconds(10)).takeError());
      claims.reset();
      recall();
    }
  }
  if (!tool) {
    KNINJA_ASSIGN(answer, watches ? ask_watching(request) : ask(request));
    KNINJA_ASSIGN(tool, fingerprint(*answer, answer->contents));
    answer->path_folders = path_folders_;
    // An answer that was not watched does not say when it ends.
    const bool is_unseen = watches && answer->tried.stamps.empty();
    has_volatile_ |= is_unseen;
    if (!is_volatile(request) && !is_unseen)
      best_effort(store_.write(Category::Probes, key, encode(*answer)));
  }
  tool->tried = std::move(answer->tried);
  tool->mentioned = std::move(answer->mentioned);
  return std::move(*tool);
}

Expected<Tool> ToolchainFinder::load(const ToolRequest& request) {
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
  const bool is_known_wrapper =
      runs_a_compiler(request) && is_script(program_behind(request.command[0]));
  KNINJA_ASSIGN(Tool tool, recall_or_ask(request, is_known_wrapper));
  if (tool.toolchain.is_wrapped && !is_known_wrapper) {
    KNINJA_ASSIGN(tool, recall_or_ask(request, true));
  }
  // A package's variables only say where to look.
  if (request.role == Role::Package) keyed.clear();
  for (const auto& [name, value] : keyed) tool.parts.push_back({"$" + name, {value}});
  tool.environment = all;
  return tool;
}

Expected<const Tool*> ToolchainFinder::get_package(const std::string& name) {
  if (const auto known = tools_.find(name); known != tools_.end()) return &known->second;
  ToolRequest request = package_request(name, environment_, *this);
  for (std::string& place : request.places)
    place = place.empty() ? "" : join_path(absolute_path("."), place);
  KNINJA_ASSIGN(Tool tool, load(request));
  return &tools_.emplace(name, std::move(tool)).first->second;
}

Expected<bool> ToolchainFinder::is_nvcc(Language language) {
  if (language != Language::Cuda) return false;
  KNINJA_ASSIGN(const Strings command, locate_compiler(language, environment_, *this));
  return !is_clang_command(command);
}

Expected<Strings> ToolchainFinder::command_for(Language language) {
  return locate_compiler(language, environment_, *this);
}

Expected<const Tool*> ToolchainFinder::get(Role role, Language language, const Strings& flags,
                                           const std::string& isa, const Strings& command) {
  return get({role, language, command, tool_choosing_flags(flags), {}, isa});
}

Expected<const Tool*> ToolchainFinder::get_linker(Language language, const Strings& flags,
                                                  const Strings& command, bool avoids_mold) {
  return get({Role::Linker, language, command, tool_choosing_flags(flags),
              avoids_mold ? Strings{"lld"} : Strings{"mold", "lld"}});
}

Expected<const Tool*> ToolchainFinder::get(ToolRequest request) {
  const Role role = request.role;
  const Language language = request.language;
  const std::string name = encode(request);
  auto known = tools_.find(name);
  if (known == tools_.end()) {
    KNINJA_ASSIGN(request.command,
                  request.command.empty() ? command_for(language) : request.command);
    std::erase_if(request.linkers,
                  [&](const std::string& linker) { return !find_program("ld." + linker, ""); });
    KNINJA_ASSIGN(Tool tool, load(request));
    known = tools_.emplace(name, std::move(tool)).first;
  }
  const Tool& tool = known->second;
  for (const auto& [word, script] : tool.mentioned) {
    if (variable(environment_, word).empty() || tool.environment.contains(word) ||
        (role != Role::Compiler && std::ranges::count(compiler_variables(language), word) > 0))
      continue;
    warnings_.push_back(cat("kninja: warning: '", printable(script), "' mentions the variable ",
                            word, ", which compilers do not get; to pass it on, add it to ",
                            "KNINJA_PASS_ENV\n"));
  }
  sort_unique(warnings_);
  return &tool;
}

}  // namespace kninja
