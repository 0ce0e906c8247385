#include "driver/compile/unlisted_inputs.h"

#include "driver/inputs/header_inputs.h"
#include "driver/inputs/own_pch.h"
#include "rules/compile/invocation.h"

namespace kninja {
namespace {

/// What an #include could have called the files.
Strings names_of_headers(const Scans& scans, std::string_view beside, const SearchReport& search) {
  Strings dirs = {std::string(beside)};
  for (const Strings& list : search.lists) append(dirs, list);
  Strings names;
  for (const auto& [path, scan] : scans) {
    for (const std::string& dir : scan.from_vendor ? Strings() : dirs) {
      const std::string start = join_path(tidy_path(dir), "");
      if (path.starts_with(start)) names.push_back(path.substr(start.size()));
    }
  }
  return names;
}

}  // namespace

UnlistedInputs::UnlistedInputs(const CompileJob& job)
    : job_(job), watch_(job.setup.toolchain, whole_command_of(job.setup), job.context.verifies) {}

void UnlistedInputs::speak_for(const Kernel& kernel, const std::vector<Macro>& macros) {
  kernel_ = &kernel;
  const Command flags = whole_command_of(job_.setup);
  std::string text = as_directives(flags);
  for (const Macro& macro : macros) text += define_line(macro);
  text += without_bom(kernel.text);
  pch_names_ = precompilable_names(flags, job_.setup.toolchain.family, text);
  if (!pch_names_) watch_.require(Cause::UnwatchedPch);
  const bool is_here = kernel.is_inline || flags.last(Meaning::ForcedInclude) != nullptr;
  beside_ = is_here ? "." : parent_path(kernel.source);
}

Expected<ProcessResult> UnlistedInputs::run(
    const Process& command, const Kernel& kernel, const std::vector<Macro>& macros,
    llvm::function_ref<Expected<ProcessResult>()> unwatched) {
  speak_for(kernel, macros);
  KNINJA_ASSIGN(ProcessResult result, watch_.is_needed() ? watch_.run(command) : unwatched());
  diagnostics_ = take_search_report(result.err).rest;
  return result;
}

void UnlistedInputs::look_for_own_pch(const Strings& folders) {
  for (const std::string& path :
       pch_paths(pch_names_.value_or(Strings()), job_.setup.toolchain.family, beside_, {{folders}}))
    if (!had_pch_.contains(path)) had_pch_[path] = is_file(join_path(job_.context.root, path));
}

bool UnlistedInputs::add_own_pch(Observer& observer, const SearchReport& search,
                                 const Scans& scans) const {
  // The watch has seen a computed one if it was taken. These are for one that appears later.
  const Strings names = pch_names_ ? *pch_names_ : names_of_headers(scans, beside_, search);
  const Strings paths = pch_paths(names, job_.setup.toolchain.family, beside_, search);
  const bool has_one = !observe_own_pch(observer, job_.context.root, paths).empty();
  for (const std::string& path : pch_names_ ? paths : Strings()) {
    const auto before = had_pch_.find(path);
    if (before != had_pch_.end() && before->second) observer.expect({path});
    if (before == had_pch_.end() && !is_under_any(path, search.missing))
      observer.add_sought(path, Input::Kind::Content);
  }
  if (!has_one) return false;
  observer.distrust_prefix();
  return true;
}

Error UnlistedInputs::add_rest(Observer& observer, Strings others,
                               const std::string& object) const {
  Strings keyed = std::move(others);
  for (const KernelAction& action : job_.actions) keyed.push_back(tidy_path(action.kernel.source));
  if (job_.setup.toolchain.host == Family::Gcc) observe_quoted_files(observer, diagnostics_, keyed);
  for (const auto& [path, stamp] : job_.declared) keyed.push_back(path);
  Error error = watch_.add_unlisted(observer, job_.context.root, keyed);
  Strings outputs = {object};
  if (!kernel_->aux_folder.empty()) outputs.push_back(kernel_->aux_folder);
  watch_.check_outputs(observer, outputs);
  if (!error) return error;
  return failure(cat("the compile of ", kernel_->name, " ", llvm::toString(std::move(error))));
}

}  // namespace kninja
