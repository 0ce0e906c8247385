#include "driver/adopt/call_check.h"

#include "rules/object/comparison.h"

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

}  // namespace

Expected<std::string> differs_from_plain(const Recipe& recipe, const ProcessResult& served) {
  const Given ours = given_by(recipe.call, served);
  const auto plain_call = [&]() -> Expected<Given> {
    KNINJA_ASSIGN(CallRunner runner, CallRunner::create(recipe));
    KNINJA_ASSIGN(const ProcessResult run, runner.compile_plainly());
    return given_by(recipe.call, run);
  };
  KNINJA_ASSIGN(const Given plain, plain_call());
  Strings different;
  for (const auto& [name, bytes] : ours) {
    if (!same_but_for_debug_info(bytes, plain.at(name))) different.push_back(name);
  }
  if (different.empty()) return "";
  // Some outputs differ each time, as coverage notes do.
  KNINJA_ASSIGN(const Given again, plain_call());
  std::erase_if(different,
                [&](const std::string& name) { return again.at(name) != plain.at(name); });
  return join(different, ", ");
}

}  // namespace kninja
