#include "driver/adopt/launcher.h"

#include <unistd.h>

#include "driver/adopt/call_check.h"
#include "driver/adopt/call_hit.h"
#include "driver/adopt/call_log.h"
#include "driver/adopt/call_memory.h"
#include "driver/adopt/real_compiler.h"
#include "driver/base/interrupt.h"
#include "driver/remote/on_demand.h"
#include "driver/schedule/claims.h"
#include "driver/steps/nvcc_steps.h"
#include "driver/store/maintenance.h"

namespace kninja {
namespace {

/// A call with the store open, and if it is one that can be cached, with its recipe.
class OpenCall {
 public:
  OpenCall(const CallRequest& request, const Strings& argv) : request_(request) {
    Call call = read_call(argv, dialect_by_name(argv[0]), request.environment);
    describe(call);
    Expected<JobContext> context = call_context(request.environment);
    if (!context) {
      give_up(context.takeError());
      return;
    }
    store_.emplace(context->store);
    if (call.reason != PassReason::None) return;
    digests_.emplace(*store_, Memo::of_digests());
    Expected<Recipe> recipe = make_recipe(std::move(call), std::move(*context), request.environment,
                                          request.terminal, *store_, *digests_);
    if (!recipe) {
      give_up(recipe.takeError());
      return;
    }
    describe(recipe->call);
    if (outcome.reason == PassReason::None) recipe_ = std::move(*recipe);
  }

  /// Nothing if the plain call is to run.
  std::optional<ProcessResult> run() {
    if (!recipe_) return std::nullopt;
    remote_.emplace(request_.environment, *store_,
                    variable(request_.environment, kWrapLogVariable));
    Expected<ProcessResult> result = serve_or_compile();
    if (result && result->ok() && recipe_->context.verifies) result = verified(std::move(*result));
    if (result && result->ok() && record_ && !outcome.from_remote)
      remote_->push({recipe_->key, *record_, is_compiling_});
    if (!remote_->warning().empty()) outcome.warning = remote_->warning();
    if (result && (is_compiling_ || outcome.from_remote)) collect_if_full(*store_);
    if (result) return std::move(*result);
    give_up(result.takeError());
    // What a compiler that was stopped has written must not be taken for its result.
    if (interrupt_signal() != 0 && is_compiling_) ::unlink(recipe_->call.outputs[0].c_str());
    return std::nullopt;
  }

  Error foresee() {
    if (!recipe_) return Error::success();
    CallFinder finder(*recipe_, *store_, *digests_);
    KNINJA_ASSIGN(const std::optional<CallHit> hit, finder.find());
    outcome.kind = hit ? Outcome::Kind::Cached : Outcome::Kind::Compiled;
    outcome.holds_paths = hit && hit->result.holds_paths;
    if (hit) return Error::success();
    finder.explain_miss(outcome);
    const std::vector<PastCompile> past = store_->history(recipe_->history_name);
    outcome.microseconds = past.empty() ? 0 : past[0].microseconds;
    return Error::success();
  }

  void log() const {
    log_outcome(outcome, request_.environment, store_ ? &store_->location() : nullptr);
  }

  Outcome outcome;

 private:
  void describe(const Call& call) {
    outcome = {Outcome::Kind::Passed,
               call.compiles,
               call.directory,
               call.source,
               call.outputs.empty() ? "" : call.outputs[0],
               call.reason,
               call.detail};
    outcome.is_cuda = call.compiles && (call.is_nvcc() || call.language == Language::Cuda);
  }

  void give_up(Error error) {
    const std::string said = llvm::toString(std::move(error));
    if (outcome.kind == Outcome::Kind::Passed && outcome.reason != PassReason::None) return;
    outcome.kind = Outcome::Kind::Passed;
    outcome.reason = PassReason::Cache;
    outcome.detail = said.substr(0, said.find('\n'));
  }

  Expected<ProcessResult> serve_or_compile() {
    CallFinder first(*recipe_, *store_, *digests_);
    KNINJA_ASSIGN(std::optional<CallHit> hit, first.find());
    if (hit) return serve_hit(*hit);

    const Claims claims(*store_);
    const size_t known = store_->records(recipe_->key).size();
    KNINJA_ASSIGN(const std::vector<bool> held, claims.try_claim({recipe_->key}));
    // The other build may have been stopped with Ctrl-Z, and a second compile does no harm.
    constexpr std::chrono::seconds kLongestWait(20);
    if (!held[0]) KNINJA_TRY(claims.wait_and_claim(recipe_->key, kLongestWait).takeError());
    CallFinder second(*recipe_, *store_, *digests_);
    if (!held[0] || (known > 0 && !first.saw_paths())) {
      KNINJA_ASSIGN(hit, second.find());
      if (hit) return serve_hit(*hit);
    }
    remote_->use([&](Remote& remote) {
      second.pull(remote);
      hit = value_of(second.find()).value_or(std::nullopt);
    });
    outcome.from_remote = hit.has_value();
    if (hit) return serve_hit(*hit);

    const bool saw_paths = first.saw_paths() || second.saw_paths();
    (first.saw_paths() ? first : second).explain_miss(outcome);
    outcome.kind = Outcome::Kind::Compiled;
    is_compiling_ = true;
    KNINJA_ASSIGN(CompiledCall made, compile_within_memory(*recipe_, *store_, *digests_, *remote_,
                                                           saw_paths, outcome));
    claims.release(recipe_->key);
    record_ = made.record;
    return std::move(made.run);
  }

  Expected<ProcessResult> serve_hit(CallHit& hit) {
    outcome.kind = Outcome::Kind::Cached;
    record_ = hit.record;
    outcome.holds_paths = hit.result.holds_paths;
    outcome.saved_microseconds = static_cast<int64_t>(hit.record.microseconds);
    return serve(*recipe_, hit);
  }

  Expected<ProcessResult> verified(ProcessResult served) {
    const std::optional<Inputs> inputs =
        record_ ? recipe_->lookup(*store_, *digests_).load(record_->inputs) : std::nullopt;
    KNINJA_ASSIGN(const CallCheck check, check_against_plain(*recipe_, served, inputs));
    if (outcome.warning.empty()) outcome.warning = check.warning;
    if (check.fault.empty()) return served;
    store_->remove(Category::Records, recipe_->key.digest);
    if (is_gpu(recipe_->call.language)) forget_steps(*store_);
    // So that the build makes the call again.
    ::unlink(recipe_->call.outputs[0].c_str());
    served.status = 1;
    served.err +=
        cat("kninja-cc: error: ", outcome.source, " was ",
            outcome.kind == Outcome::Kind::Cached ? "served from the cache" : "compiled",
            outcome.used_prefix ? " with a shared prefix" : "", ", and ", check.fault, "\n");
    outcome.kind = Outcome::Kind::Failed;
    return served;
  }

  const CallRequest& request_;
  std::optional<Store> store_;
  std::optional<DigestCache> digests_;
  std::optional<Recipe> recipe_;
  std::optional<Record> record_;  ///< That was served or stored.
  std::optional<RemoteOnDemand> remote_;
  bool is_compiling_ = false;
};

}  // namespace

Expected<CallReply> run_call(const CallRequest& request) {
  const int64_t begin = now();
  CallReply reply;
  KNINJA_ASSIGN(reply.plain_argv, with_real_compiler(request.argv, request.environment));
  if (request.environment.contains(kNestedVariable)) return reply;
  OpenCall call(request, reply.plain_argv);
  call.outcome.began = begin;
  if (std::optional<ProcessResult> result = call.run()) {
    reply.result = std::move(*result);
    reply.plain_argv.clear();
    Outcome& outcome = call.outcome;
    outcome.microseconds = std::max<int64_t>(now() - begin, 0) / 1000;
    if (outcome.kind == Outcome::Kind::Cached)
      outcome.saved_microseconds -=
          std::min(outcome.saved_microseconds, static_cast<int64_t>(outcome.microseconds));
  }
  KNINJA_TRY(check_interrupt());
  if (!reply.plain_argv.empty()) {
    KNINJA_ASSIGN(std::optional<Slot> slot, slot_to_pass(request.environment, call.outcome.reason));
    if (slot) reply.slot.emplace(std::move(*slot));
  }
  call.log();
  reply.outcome = std::move(call.outcome);
  return reply;
}

Expected<Outcome> foresee_call(const CallRequest& request) {
  KNINJA_ASSIGN(const Strings argv, with_real_compiler(request.argv, request.environment));
  OpenCall call(request, argv);
  KNINJA_TRY(call.foresee());
  return std::move(call.outcome);
}

}  // namespace kninja
