#include "driver/adopt/call_check.h"

#include "rules/elf/comparison.h"

namespace kninja {
namespace {

/// By name, all that a call gave.
using Given = std::map<std::string, std::string>;

Given given_by(const Call& call, const ProcessResult& run) {
  Given given = {{"its exit status", std::to_string(run.status)},
                 {"its standard output", run.out},
                 {"its diagnostics", run.err}};
  for (const std::string& path : call.outputs) given[path] = read_if_present(path).value_or("");
  if (call.depfile.path.empty()) return given;
  // gcc lists a header again when it is reached under another name, but not within a prefix.
  const std::string text = read_if_present(call.depfile.path).value_or("");
  Strings files = parse_depfile(text);
  sort_unique(files);
  given[call.depfile.path] = cat(text.substr(0, text.find(':')), join(files, "\n"));
  return given;
}

Expected<Given> given_plainly(const Call& call, CallRunner& runner) {
  KNINJA_ASSIGN(const ProcessResult run, runner.compile_plainly());
  return given_by(call, run);
}

Expected<std::string> differences_from_plain(const Recipe& recipe, const ProcessResult& served,
                                             CallRunner& runner) {
  const Given ours = given_by(recipe.call, served);
  KNINJA_ASSIGN(const Given plain, given_plainly(recipe.call, runner));
  Strings different;
  for (const auto& [name, bytes] : ours) {
    if (!same_but_for_debug_info(bytes, plain.at(name))) different.push_back(name);
  }
  if (different.empty()) return "";
  // Some outputs differ each time, as coverage notes do.
  KNINJA_ASSIGN(CallRunner second, CallRunner::create(recipe));
  KNINJA_ASSIGN(const Given again, given_plainly(recipe.call, second));
  std::erase_if(different,
                [&](const std::string& name) { return again.at(name) != plain.at(name); });
  return join(different, ", ");
}

}  // namespace

Expected<CallCheck> check_against_plain(const Recipe& recipe, const ProcessResult& served,
                                        const std::optional<Inputs>& inputs) {
  KNINJA_ASSIGN(CallRunner runner, CallRunner::create(recipe, true));
  KNINJA_ASSIGN(const std::string different, differences_from_plain(recipe, served, runner));
  if (!different.empty()) return CallCheck{"differs from the plain call in: " + different};
  if (!inputs) return CallCheck();
  if (!runner.watch().saw_all())
    return CallCheck{
        "", cat("kninja: warning: a call's inputs were not verified: ", kCannotWatch, "\n")};
  Inputs here = *inputs;
  for (Input& input : here) input.name = recipe.place.roots().show(input.name);
  const Strings files = runner.watch().unlisted(here, recipe.call.directory, recipe.keyed_files());
  return CallCheck{files.empty() ? "" : "the plain call " + unlisted_complaint(files)};
}

}  // namespace kninja
