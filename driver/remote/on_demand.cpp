#include "driver/remote/on_demand.h"

#include "driver/store/memo.h"

namespace kninja {

void RemoteOnDemand::use(const std::function<void(Remote&)>& action) {
  const std::string url = variable(environment_, "KNINJA_REMOTE");
  if (url.empty()) return;
  const std::lock_guard lock(mutex_);
  const Memo memo = Memo::of_notes();
  const RecipeKey down =
      make_key(std::string_view("remote is down"), url, store_.location().writable, build_);
  if (now() < memo.get<int64_t>(down).value_or(0)) return;
  if (!remote_) {
    Expected<std::unique_ptr<Remote>> opened = Remote::open(environment_);
    if (!opened) {
      warning_ = "kninja: warning: " + llvm::toString(opened.takeError());
      return;
    }
    remote_ = std::move(*opened);
  }
  if (!remote_) return;
  action(*remote_);
  for (const RemoteFault& fault : remote_->take_faults()) {
    warning_ = fault.warning();
    if (fault.is_down()) memo.put(down, encode(now() + kRemoteRetryAfter));
  }
}

void RemoteOnDemand::pull(const RecipeKey& key) {
  use([&](Remote& remote) {
    DigestCache digests(store_, "");
    Lookup lookup(store_, digests, "", {});
    RecordPuller(remote, store_, lookup, key).pull({{key, Lookup::Batched::Allowed}});
  });
}

void RemoteOnDemand::push(const UsedRecord& record) {
  use([&](Remote& remote) {
    if (remote.writes()) push_records(remote, store_, {record}, std::nullopt);
  });
}

}  // namespace kninja
