#include "driver/remote/on_demand.h"

#include "driver/store/memo.h"

namespace kninja {

void RemoteOnDemand::use(bool for_steps, const std::function<void(Remote&)>& action) {
  const std::string url = variable(environment_, "KNINJA_REMOTE");
  if (url.empty()) return;
  const std::lock_guard lock(mutex_);
  const Memo memo = Memo::of_notes();
  const auto down = [&](bool of_steps) {
    return make_key(std::string_view("remote is down"), url, store_.location().writable, build_,
                    of_steps);
  };
  const auto is_down = [&](bool of_steps) {
    return now() < memo.get<int64_t>(down(of_steps)).value_or(0);
  };
  if (is_down(false) || (for_steps && is_down(true))) return;
  std::unique_ptr<Remote>& remote = for_steps ? for_steps_ : for_results_;
  if (!remote) {
    Expected<std::unique_ptr<Remote>> opened = Remote::open(environment_);
    if (!opened) {
      warning_ = "kninja: warning: " + llvm::toString(opened.takeError());
      return;
    }
    remote = std::move(*opened);
  }
  if (!remote) return;
  action(*remote);
  for (const RemoteFault& fault : remote->take_faults()) {
    warning_ = fault.warning();
    if (fault.is_down()) memo.put(down(for_steps), encode(now() + kRemoteRetryAfter));
  }
}

void RemoteOnDemand::pull_step(const RecipeKey& key) {
  use(true, [&](Remote& remote) {
    DigestCache digests(store_, "");
    Lookup lookup(store_, digests, "", {});
    RecordPuller(remote, store_, lookup, key).pull({{key, Lookup::Batched::Allowed}});
  });
}

void RemoteOnDemand::push(bool for_steps, const UsedRecord& record) {
  use(for_steps, [&](Remote& remote) {
    if (remote.writes()) push_records(remote, store_, {record}, std::nullopt);
  });
}

}  // namespace kninja
