#include "driver/compile/compile_job.h"

#include <numeric>

#include "driver/compile/batcher.h"
#include "driver/job/fetch.h"
#include "driver/schedule/claims.h"

namespace kninja {
namespace {

using Indices = std::vector<size_t>;

class CompileRun {
 public:
  CompileRun(const CompileJob& job, const OuterBuild& outer, JobResult& result, Generate generate)
      : job_(job),
        generate_(generate),
        outer_(outer),
        result_(result),
        store_(job.context.store),
        claims_(store_),
        slots_(job.context, outer),
        digests_(store_, join_path(job.context.build_dir, kDigestFile)),
        batcher_(job, store_, slots_, result,
                 [this](const RecipeKey& key) { claims_.release(key); }) {}

  Error run() {
    Indices pending(job_.actions.size());
    std::iota(pending.begin(), pending.end(), 0);
    if (job_.mode == CompileMode::Compare) return compile(pending);
    if (job_.mode == CompileMode::Whole) {
      KNINJA_TRY(claims_.wait_and_claim(make_key(job_.actions[0].key)).takeError());
      return take_or_compile(pending);
    }
    for (bool keeps_waiting = true;
         !pending.empty() && (result_.failures.empty() || job_.context.keeps_going);) {
      KNINJA_ASSIGN(const std::vector<bool> held, claims_.try_claim(keys_of(pending)));
      Indices mine;
      Indices theirs;
      for (size_t i = 0; i < pending.size(); ++i)
        (held[i] || !keeps_waiting ? mine : theirs).push_back(pending[i]);
      pending = theirs;
      if (!mine.empty()) {
        KNINJA_TRY(take_or_compile(mine));
        for (const RecipeKey& key : keys_of(mine)) claims_.release(key);
        continue;
      }
      const int64_t begin = now();
      KNINJA_ASSIGN(keeps_waiting, claims_.wait_and_claim(job_.actions[pending[0]].key));
      claims_.release(job_.actions[pending[0]].key);
      result_.events.push_back(
          {"wait for another process", job_.actions[pending[0]].kernel.name, begin, now()});
    }
    return Error::success();
  }

  const Kernel* kernel_to_prepare() const { return batcher_.kernel_to_prepare(); }

 private:
  std::vector<RecipeKey> keys_of(const Indices& indices) const {
    std::vector<RecipeKey> keys;
    for (const size_t index : indices) keys.push_back(job_.actions[index].key);
    return keys;
  }

  Error compile(const Indices& indices) {
    if (is_generator(job_.setup.language)) return generate_(job_, indices, outer_, result_);
    return batcher_.compile(indices);
  }

  Error take_or_compile(const Indices& indices) {
    Lookup lookup = make_lookup(job_.context, store_, digests_);
    lookup.define(job_.kernel_headers);
    std::vector<KernelResult> hits;
    Indices missing;
    for (const size_t index : indices) {
      const KernelAction& action = job_.actions[index];
      KNINJA_ASSIGN(std::optional<Record> record,
                    fetch_kernel(store_, lookup, job_.context.build_dir, action));
      if (record) {
        hits.push_back({action.key, std::move(*record)});
        claims_.release(action.key);
      } else {
        missing.push_back(index);
      }
    }
    if (job_.mode == CompileMode::Whole && !missing.empty()) return compile(indices);
    append(result_.kernels, hits);
    return missing.empty() ? Error::success() : compile(missing);
  }

  const CompileJob& job_;
  Generate generate_;
  const OuterBuild& outer_;
  JobResult& result_;
  Store store_;
  Claims claims_;
  Slots slots_;
  DigestCache digests_;
  Batcher batcher_;
};

}  // namespace

Error run_compile_job(const CompileJob& job, const OuterBuild& outer, JobResult& result,
                      Generate generate) {
  const Kernel* wanted = nullptr;
  {
    CompileRun run(job, outer, result, generate);
    KNINJA_TRY(run.run());
    wanted = run.kernel_to_prepare();
  }
  if (wanted != nullptr) prepare_edits_in_background(job, *wanted);
  return Error::success();
}

}  // namespace kninja
