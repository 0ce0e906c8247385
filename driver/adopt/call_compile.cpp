#include "driver/adopt/call_compile.h"

#include <unistd.h>

#include "driver/adopt/call_inputs.h"
#include "driver/adopt/coming_calls.h"
#include "driver/inputs/publish.h"
#include "driver/job/failure_summary.h"
#include "driver/schedule/slots.h"

namespace kninja {
namespace {

class CallCompiler {
 public:
  CallCompiler(const Recipe& recipe, const Store& store, DigestCache& digests, CallRunner& runner,
               SearchReport search, Outcome& outcome)
      : recipe_(recipe),
        call_(recipe.call),
        store_(store),
        digests_(digests),
        runner_(runner),
        inputs_(recipe, runner, std::move(search), digests),
        outcome_(outcome) {}

  /// Nothing if a prefix may have hidden a header. The call is then to be compiled without one.
  Expected<std::optional<CompiledCall>> run(bool shows_paths, bool may_use_prefix,
                                            const PastCompile& expected) {
    KNINJA_ASSIGN(const std::string text, read_file(call_.source));
    const bool has_own_pch = inputs_.add_own_pch(text);
    bool is_sent = false;
    if (!has_own_pch && may_use_prefix) {
      KNINJA_ASSIGN(is_sent, run_on_cluster(expected));
    }
    if (auto setting =
            has_own_pch || !may_use_prefix || is_sent ? std::nullopt : prefix_setting(recipe_)) {
      prefixes_.emplace(std::move(*setting), store_, digests_);
      prefix_ = prefixes_->choose({call_.source, call_.source, text},
                                  std::bind_front(&CallRunner::preprocess_after, &runner_));
    }
    if (!is_sent) KNINJA_TRY(compile());
    if (!made_.run.ok()) {
      outcome_.kind = Outcome::Kind::Failed;
      // A compiler leaves a depfile even then. If a header is missing, clang removes the old one.
      if (is_gpu(call_.language)) return std::move(made_);
      if (!files_.empty()) best_effort(write_depfile());
      if (files_.empty() && recipe_.tool.toolchain.family == Family::Clang)
        ::unlink(call_.depfile.path.c_str());
      return std::move(made_);
    }
    const bool is_whole = read_outputs();
    if (is_whole) KNINJA_TRY(inputs_.add_compile(files_, shows_paths, result_));
    if (prefix_ && outcome_.used_prefix && inputs_.distrusts_prefix()) {
      prefixes_->note_misfire(*prefix_);
      ::unlink(call_.outputs[0].c_str());
      outcome_.used_prefix = false;
      outcome_.saved_microseconds = 0;
      return std::nullopt;
    }
    KNINJA_TRY(write_depfile());
    if (prefixes_ && !prefix_) prefixes_->note_size(inputs_.text_size());
    if (const std::string said = made_.run.out + made_.run.err; !said.empty())
      inputs_.add_diagnostics(said);
    store(is_whole ? inputs_.refusal() : Reason(Cause::OutputMissing));
    return std::move(made_);
  }

 private:
  /// The compiler must not be credited with an earlier run's files.
  void note_old_outputs() {
    for (const std::string& path : call_.outputs) before_[path] = stamp_of(path).value_or(Stamp());
  }

  Expected<bool> run_on_cluster(const PastCompile& expected) {
    if (recipe_.context.cluster.address.empty()) return false;
    note_old_outputs();
    KNINJA_ASSIGN(Placement placement, runner_.compile_on_cluster(expected));
    if (!placement.run) return false;
    made_.run = std::move(*placement.run);
    microseconds_ = placement.microseconds;
    outcome_.steps.push_back({"compile", "", StepRun::How::Cluster, placement.begin, now()});
    KNINJA_ASSIGN(files_, runner_.files_read());
    return true;
  }

  Error run_compiler(const Prefix* prefix) {
    note_old_outputs();
    const int64_t begin = now();
    KNINJA_ASSIGN(made_.run, runner_.compile(prefix));
    microseconds_ = (now() - begin) / 1000;
    KNINJA_ASSIGN(files_, runner_.files_read());
    return Error::success();
  }

  /// Only a plain compile ever reports an error, or a warning that a prefix could have changed.
  Error compile() {
    if (!prefix_) {
      KNINJA_TRY(run_compiler(nullptr));
      outcome_.used_prefix = runner_.steps_used_prefix();
      outcome_.made_prefix |= runner_.steps_made_prefix();
      if (outcome_.used_prefix) inputs_.add_variable(kPrefixVariable);
      return Error::success();
    }
    outcome_.made_prefix = prefix_->is_new;
    outcome_.saved_microseconds =
        prefix_->is_new ? -static_cast<int64_t>(prefix_->microseconds) : 0;
    KNINJA_TRY(run_compiler(&*prefix_));
    // That is no fault of the prefix, and a plain compile in the same slot would fare no better.
    if (ran_out_of_memory(made_.run) && outcome_.kills == 0) return Error::success();
    const std::string object = made_.run.ok() ? read_if_present(call_.outputs[0]).value_or("") : "";
    const std::string said = made_.run.out + made_.run.err;
    if (auto files = object.empty() ? std::nullopt
                                    : as_plain_compile(*prefix_, {call_.directory, call_.source,
                                                                  files_, said, object})) {
      inputs_.add_prefix(*prefix_, files_);
      files_ = std::move(*files);
      outcome_.used_prefix = true;
      // A use saves about this share of the time that the prefix took to make.
      const uint64_t saved = prefix_->microseconds / (prefix_->is_clang ? 3 : 4);
      outcome_.saved_microseconds += static_cast<int64_t>(saved);
      microseconds_ += saved;
      return Error::success();
    }
    // A failed compile leaves no object.
    if (!object.empty()) ::unlink(call_.outputs[0].c_str());
    KNINJA_TRY(run_compiler(nullptr));
    if (made_.run.ok()) prefixes_->note_misfire(*prefix_);
    return Error::success();
  }

  bool read_outputs() {
    for (const std::string& path : call_.outputs) {
      std::optional<std::string> bytes = read_if_present(path);
      if (!bytes || stamp_of(path) == before_[path]) return false;
      result_.files.push_back(std::move(*bytes));
    }
    return !result_.files[0].empty();
  }

  Error write_depfile() {
    const DepfileRequest& request = call_.depfile;
    if (is_gpu(call_.language)) {
      result_.headers(request) = runner_.depfile_list();
      return Error::success();
    }
    result_.all_headers = files_;
    if (request.path.empty()) return Error::success();
    if (result_.headers(request).empty()) {
      KNINJA_ASSIGN(result_.headers(request), runner_.ask_for_headers(request.with_system));
    }
    if (result_.headers(request).empty()) return failure("the compiler did not list its headers");
    return write_file(request.path,
                      depfile_text(request, result_.headers(request), recipe_.tool.toolchain));
  }

  void store(Reason refusal) {
    const CallRoots& roots = recipe_.place.roots();
    const std::string said = made_.run.out + made_.run.err;
    if (!refusal && said.find('\0') != std::string::npos) refusal = Cause::BinaryDiagnostics;
    best_effort(store_.add_history(
        recipe_.history_name,
        {recipe_.key, {}, recipe_.parts, describe(refusal), microseconds_, made_.run.peak_memory}));
    outcome_.holds_paths = result_.holds_paths;
    if (refusal) {
      outcome_.reason = PassReason::Inputs;
      outcome_.detail = describe(refusal);
      return;
    }
    result_.out = roots.hide_in_message(made_.run.out);
    result_.err = roots.hide_in_message(made_.run.err);
    for (Strings* list : {&result_.all_headers, &result_.user_headers}) {
      for (std::string& path : *list) path = roots.hide_path(path);
    }
    Record record{.microseconds = microseconds_, .peak_memory = made_.run.peak_memory};
    if (Error error =
            publish_bytes(store_, inputs_.inputs(), encode(result_), recipe_.key, record)) {
      outcome_.reason = PassReason::Cache;
      outcome_.detail = llvm::toString(std::move(error));
      return;
    }
    made_.record = std::move(record);
  }

  const Recipe& recipe_;
  const Call& call_;
  const Store& store_;
  DigestCache& digests_;
  CallRunner& runner_;
  CallInputs inputs_;
  Outcome& outcome_;
  std::optional<Prefixes> prefixes_;
  std::optional<Prefix> prefix_;
  std::map<std::string, Stamp> before_;
  Strings files_;
  uint64_t microseconds_ = 0;
  CallResult result_;
  CompiledCall made_;
};

}  // namespace

std::optional<PrefixSetting> prefix_setting(const Recipe& recipe) {
  const Call& call = recipe.call;
  if (!recipe.context.precompiles || call.is_assembly || call.is_header ||
      !can_use_prefixes(call.command, call.language, recipe.tool.toolchain))
    return std::nullopt;
  Strings words = recipe.place.map_flags();
  append(words, call.command.words_where([](const Argument&) { return true; }));
  return PrefixSetting{recipe.tool.toolchain,
                       call.language,
                       Command(call.command.dialect(), words),
                       recipe.tools,
                       call.directory,
                       recipe.environment,
                       recipe.context.temp_dir,
                       0,
                       recipe.context.shares_instances};
}

Expected<CompiledCall> compile_call(const Recipe& recipe, const Store& store, DigestCache& digests,
                                    RemoteOnDemand& remote, bool shows_paths, uint64_t memory,
                                    Outcome& outcome) {
  const std::vector<PastCompile> past = store.history(recipe.history_name);
  const OuterBuild outer = OuterBuild::around_call(recipe.environment);
  const Slots slots(recipe.context, outer);
  const int64_t asked = now();
  KNINJA_ASSIGN(std::optional<Slot> slot, slots.acquire(memory));
  outcome.waited_microseconds += std::max<int64_t>(now() - asked, 0) / 1000;
  StepMeans means{&store, slots, slot, outcome.steps, recipe.context.precompiles};
  means.count_coming = [&] { return count_coming_calls(recipe); };
  Cluster cluster(recipe.context.cluster, slots);
  means.cluster = cluster.if_set();
  means.remote = &remote;
  // The others may well be in the cache if only this one's own text is new to it.
  if (recipe.context.precompiles && !is_gpu(recipe.call.language) &&
      (past.empty() || std::ranges::count(past[0].parts, recipe.parts.back()) > 0))
    announce_outer_build(recipe, store);
  KNINJA_ASSIGN(CallRunner runner, CallRunner::create(recipe));
  if (recipe.context.uses_steps) runner.allow_steps(means);
  KNINJA_ASSIGN(const SearchReport search, runner.search_path(store));
  const PastCompile expected{.microseconds = past.empty() ? 0 : past[0].microseconds,
                             .peak_memory = memory};
  for (bool may_use_prefix = true;; may_use_prefix = false) {
    KNINJA_ASSIGN(std::optional<CompiledCall> made,
                  CallCompiler(recipe, store, digests, runner, search, outcome)
                      .run(shows_paths, may_use_prefix, expected));
    if (!made) continue;
    // If it fails here too, the fault is the source's.
    if (made->run.ok() && outcome.warning.empty()) outcome.warning = cluster.warning();
    return std::move(*made);
  }
}

}  // namespace kninja
