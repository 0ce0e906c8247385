#include "driver/inputs/compile_watch.h"

#include "rules/adopt/depfile.h"
#include "rules/source/preprocessed.h"

namespace kninja {

CompileWatch::CompileWatch(const Toolchain& toolchain, const Command& command, bool verifies)
    : is_untracked_(!toolchain.untracked.empty()),
      if_unseen_(toolchain.is_wrapped ? Cause::UnwatchedWrapper : Cause::None),
      has_odd_option_(command.first_with(kUntracked) != nullptr ||
                      !std::ranges::all_of(command.arguments(), &Argument::known)),
      verifies_(verifies) {}

Expected<ProcessResult> CompileWatch::run(Process command) {
  if (is_untracked_ || (!learns() && !verifies_)) return run_process(command);
  // Its own files would pass for inputs, and its result might be stale.
  command.environment["CCACHE_DISABLE"] = "1";
  return run_watched(std::move(command), uses_);
}

Strings CompileWatch::unlisted(const Inputs& inputs, const std::string& root,
                               const Strings& keyed) const {
  const auto identity = [&](const std::string& path) {
    const Stamp stamp = stamp_of(join_path(root, path)).value_or(Stamp());
    return std::pair(stamp.device, stamp.inode);
  };
  Strings files = uses_.files_read();
  if (files.empty()) return files;
  std::set<std::pair<uint64_t, uint64_t>> known;
  // nvcc starts its steps with it.
  known.insert(identity("/bin/sh"));
  for (const std::string& path : keyed) known.insert(identity(path));
  for (const Input& input : inputs) {
    // __has_include opens a file. But a wrapper could hide from the list that it was read too.
    if (input.kind == Input::Kind::Content || (input.kind == Input::Kind::Present && !learns()))
      known.insert(identity(input.name));
  }
  std::erase_if(files, [&](const std::string& path) { return known.contains(identity(path)); });
  return files;
}

Error CompileWatch::add_unlisted(Observer& observer, const std::string& root,
                                 const Strings& keyed) const {
  if (is_untracked_) observer.refuse(Cause::UnwatchedWrapper);
  if (!saw_all() && if_unseen_) observer.refuse(if_unseen_);
  if (!saw_all() && verifies_) observer.refuse(Cause::UnwatchedCheck);
  if (observer.refusal() || uses_.opened.empty()) return Error::success();
  const Strings files = unlisted(observer.inputs(), root, keyed);
  if (!learns() && !files.empty()) return failure(unlisted_complaint(files));
  const std::string inside = absolute_path(root) + "/";
  for (const std::string& path : files) {
    observer.add(path, Input::Kind::Content);
    // In another checkout, it may be this file that is read, or its counterpart there.
    if (path.starts_with(inside)) observer.add(path.substr(inside.size()), Input::Kind::Content);
    // It may hold flags that the prefix was made without.
    if (read_start(path, 4) != "\177ELF") observer.distrust_prefix();
  }
  observer.expect(uses_.files_gone());
  if (learns()) add_tested(observer, root, keyed);
  return Error::success();
}

void CompileWatch::add_tested(Observer& observer, const std::string& root,
                              const Strings& keyed) const {
  const std::string inside = absolute_path(root) + "/";
  std::set<std::string> known;
  for (const std::string& path : keyed) known.insert(absolute_path(join_path(root, path)));
  for (const std::string& path : uses_.written) known.insert(absolute_path(path));
  for (const std::string& path : uses_.paths_tried()) {
    const auto seen = uses_.seen_by_wrapper.find(path);
    if (seen == uses_.seen_by_wrapper.end()) continue;
    const std::string real = absolute_path(path);
    // Every shell looks at its working directory, which may be another one next time.
    if (inside.starts_with(join_path(real, "")) ||
        (known.contains(real) && link_target(path).empty()))
      continue;
    observer.add_status(path, seen->second);
    if (path.starts_with(inside)) observer.add_status(path.substr(inside.size()), seen->second);
    if (is_file(path) && !known.contains(real) && read_start(path, 4) != "\177ELF")
      observer.distrust_prefix();
  }
}

void CompileWatch::check_outputs(Observer& observer, const Strings& outputs) const {
  if (uses_.written.empty()) return;
  Strings known;
  for (const std::string& path : outputs) known.push_back(absolute_path(path));
  const std::string stem = with_suffix(known[0], ".");
  for (const std::string& spelled : uses_.files_left()) {
    const std::string path = absolute_path(spelled);
    if (std::ranges::count(known, path) > 0 || is_under_any(path, known)) continue;
    // A scratch folder is full of temporary files, and a wrapper may keep a log of its own.
    const bool is_output =
        is_in_scratch(path) ? path.starts_with(stem) &&
                                  is_one_of(path.substr(stem.size()), {"gcno", "su", "dwo", "ci"})
                            : path.starts_with(stem) || uses_.written_by_compiler.contains(spelled);
    if (is_output) observer.refuse({Cause::UnknownOutput, printable(file_name(path))});
  }
}

std::string unlisted_complaint(const Strings& files) {
  constexpr size_t kMostNamed = 8;
  Strings names;
  for (const std::string& file : files) names.push_back(cat("'", printable(file), "'"));
  if (names.size() > kMostNamed) {
    names.resize(kMostNamed);
    names.back() = cat("and ", counted(files.size() - kMostNamed + 1, "other file"));
  }
  return cat("read ", join(names, ", "), ", which kninja did not count among its inputs");
}

}  // namespace kninja
