#include "driver/adopt/coming_calls.h"

#include <unistd.h>

#include <span>

#include "driver/adopt/call_compile.h"
#include "driver/adopt/real_compiler.h"
#include "driver/base/machine.h"
#include "driver/base/process_info.h"
#include "driver/schedule/claims.h"
#include "toolchains/discovery/discovery.h"

namespace kninja {
namespace {

/// Each set of flags costs a look at the toolchain, which so few sources would not repay.
constexpr size_t kFewestAlike = 2;
constexpr double kSecondsForNinja = 10;

/// The Ninja that started this call, perhaps through a shell and a launcher, or 0.
pid_t calling_ninja() {
  pid_t pid = ::getppid();
  for (int steps = 0; steps < 3 && pid > 1; ++steps) {
    const ProcessInfo info = process_info(std::to_string(pid));
    if (info.is_ninja()) return pid;
    pid = info.parent;
  }
  return 0;
}

/// What a Ninja's command line asks for.
struct NinjaRequest {
  std::string file = "build.ninja";
  Strings targets;
  unsigned jobs = 0;
};

NinjaRequest read_ninja_request(const std::string& command_line) {
  const std::vector<std::string_view> words = split(command_line, std::string_view("\0", 1));
  NinjaRequest request;
  for (size_t i = 1; i < words.size(); ++i) {
    if (!words[i].starts_with('-')) request.targets.emplace_back(words[i]);
    const std::string_view option = words[i].substr(0, 2);
    if (!is_one_of(option, {"-C", "-d", "-f", "-j", "-k", "-l", "-w"})) continue;
    std::string value(words[i].substr(2));
    if (value.empty() && ++i < words.size()) value = words[i];
    if (option == "-f") request.file = value;
    if (option == "-j") request.jobs = std::atoi(value.c_str());
  }
  return request;
}

/// Whether the command runs this compiler for an object that was not written after `since`. Nothing
/// else is looked at, so no other program of the build is ever probed.
bool is_wanted_compile(const Strings& argv, const std::string& compiler, int64_t since) {
  const auto output = std::ranges::find(argv, "-o");
  // A launcher, or a variable that may hold one, can stand in front.
  const auto start = std::span(argv).first(std::min<size_t>(argv.size(), 2));
  const auto is_compiler = [&](const std::string& word) {
    return file_name(word) == file_name(compiler);
  };
  if (argv.end() - output < 2 || std::ranges::count(argv, "-c") == 0 ||
      std::ranges::none_of(start, is_compiler))
    return false;
  const std::optional<Stamp> object = stamp_of(output[1]);
  return !object || object->modified < since;
}

struct NinjaCalls {
  std::vector<Strings> calls;
  unsigned jobs = 0;
};

Expected<NinjaCalls> wanted_calls(pid_t ninja, const Recipe& recipe, int64_t since) {
  const std::string folder = cat("/proc/", std::to_string(ninja));
  if (link_target(folder + "/cwd") != recipe.call.directory)
    return failure("Ninja runs in another folder");
  KNINJA_ASSIGN(const std::string command_line, read_file(folder + "/cmdline"));
  const NinjaRequest request = read_ninja_request(command_line);
  // This tool reads the graph alone, and none of the logs that the running Ninja writes.
  Process process{{folder + "/exe", "-f", request.file, "-t", "commands"},
                  ".",
                  recipe.environment,
                  kSecondsForNinja};
  append(process.argv, request.targets);
  KNINJA_ASSIGN(const ProcessResult listed, run_process(process));
  const unsigned cores = usable_cores();
  NinjaCalls found{.jobs = request.jobs == 0 ? cores : std::min(request.jobs, cores)};
  for (const std::string_view line : split(listed.out, "\n")) {
    Strings argv = contains(line, " -c ") ? split_words(line) : Strings();
    if (is_wanted_compile(argv, recipe.call.compiler, since))
      found.calls.push_back(std::move(argv));
  }
  return found;
}

Error announce_ninja(pid_t ninja, const Recipe& recipe) {
  KNINJA_ASSIGN(NinjaCalls found, wanted_calls(ninja, recipe, INT64_MIN));
  std::erase_if(found.calls, [&](const Strings& argv) {
    return file_name(argv[0]) != file_name(recipe.call.compiler) && !is_cache_name(argv[0]);
  });
  return announce_calls(found.calls, recipe.environment, found.jobs);
}

}  // namespace

Error announce_calls(const std::vector<Strings>& calls, const Environment& environment,
                     unsigned jobs) {
  KNINJA_ASSIGN(const JobContext context, call_context(environment));
  if (!context.precompiles) return Error::success();
  std::map<Strings, std::vector<Call>> groups;
  for (const Strings& words : calls) {
    const std::optional<Strings> argv = value_of(with_real_compiler(words, environment));
    if (!argv) continue;
    Call call = read_call(*argv, dialect_by_name(argv->at(0)), environment);
    if (call.reason != PassReason::None) continue;
    Strings alike = call.command.words_where(shapes_headers);
    append(alike, {call.compiler, std::string(language_name(call.language))});
    append(alike, call.command.values(Meaning::ForcedInclude));
    groups[alike].push_back(std::move(call));
  }

  const Store store(context.store);
  DigestCache digests(store, Memo::of_digests());
  for (const auto& [alike, members] : groups) {
    if (members.size() < kFewestAlike) continue;
    const std::optional<Recipe> recipe =
        value_of(make_recipe(members[0], context, environment, false, store, digests));
    if (!recipe || recipe->call.reason != PassReason::None) continue;
    std::vector<PrefixSource> sources;
    for (const Call& call : members)
      sources.push_back({.name = call.source, .path = call.source, .call = &call.command});
    if (std::optional<PrefixSetting> setting = prefix_setting(*recipe))
      Prefixes(std::move(*setting), store, digests).announce(sources, jobs);
  }
  return Error::success();
}

void announce_outer_build(const Recipe& recipe, const Store& store) {
  const pid_t ninja = stamp_of(recipe.call.outputs[0]) ? 0 : calling_ninja();
  if (ninja == 0) return;
  const Memo memo = Memo::of_notes();
  const RecipeKey key = make_key(std::string_view("announced"), host_identity(), ninja,
                                 process_info(std::to_string(ninja)).started, recipe.call.compiler);
  if (memo.get<bool>(key)) return;
  // The calls that start beside the first wait briefly for its forecast, and then do without.
  const Claims claims(store);
  if (!value_of(claims.wait_and_claim(key, std::chrono::milliseconds(100))).value_or(false) ||
      memo.get<bool>(key))
    return;
  best_effort(announce_ninja(ninja, recipe));
  memo.put(key, encode(true));
}

std::optional<size_t> count_coming_calls(const Recipe& recipe) {
  const pid_t ninja = calling_ninja();
  if (ninja == 0) return std::nullopt;
  const int64_t start = now() - process_info(std::to_string(ninja)).age();
  const std::optional<NinjaCalls> found = value_of(wanted_calls(ninja, recipe, start));
  // This call is one of them, so none means that its commands could not be read.
  if (!found || found->calls.empty()) return std::nullopt;
  return found->calls.size() + 1 - std::min<size_t>(found->calls.size(), found->jobs);
}

}  // namespace kninja
