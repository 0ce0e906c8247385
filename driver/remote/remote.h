// The remote cache: signed documents by name, and blobs in compressed pieces.
//
// Nothing here fails. After a fault every look-up misses at once, and there is one warning to give.
#pragma once

#include <set>

#include "driver/remote/fault.h"
#include "driver/remote/transport.h"
#include "driver/store/store.h"

namespace kninja {

/// Where a blob is on the remote. A piece's address is the digest of its compressed bytes.
struct Pieces {
  uint64_t size = 0;
  std::vector<Digest> addresses;

  bool operator==(const Pieces&) const = default;
  KNINJA_FIELDS(size, addresses)
};
using RemoteBlobs = std::map<Digest, Pieces>;

class Remote {
 public:
  /// Null if none is set. It connects only when it is first asked something.
  static Expected<std::unique_ptr<Remote>> open(const Environment& environment,
                                                const std::atomic<bool>* stop = nullptr);

  bool writes() const { return settings_.writes && !down_; }

  /// `kind` keeps apart documents of different types for one name.
  template <class T>
  std::vector<std::optional<T>> get(std::string_view kind, const std::vector<Digest>& names) {
    std::vector<std::optional<T>> documents;
    for (const std::optional<std::string>& bytes : get_documents(kind, names))
      documents.push_back(bytes ? decode<T>(*bytes) : std::nullopt);
    return documents;
  }
  void put(std::string_view kind, const Uploads& documents);

  /// Stores those that arrive whole, and returns them.
  std::set<Digest> download(const RemoteBlobs& blobs, const Store& store);
  /// Leaves out those that the store lacks.
  RemoteBlobs upload(const std::set<Digest>& blobs, const Store& store);
  /// Drops those of which a piece has expired.
  void keep_present(RemoteBlobs& blobs);

  /// Runs look-ups that would save `seconds` of work. They get no more than that on top of the
  /// time-out, however steadily the answers come.
  void for_saving(double seconds, const std::function<void()>& look_ups);

  /// Asks it something, and says how that went.
  std::string check();

  /// Only the first fault is ever given, and only once.
  RemoteFaults take_faults() { return std::exchange(faults_, {}); }
  bool has_faulted() const { return has_faulted_; }

 private:
  class PieceWriter;
  class PieceReader;

  Remote(RemoteSettings settings, const std::atomic<bool>* stop);

  Values get_documents(std::string_view kind, const std::vector<Digest>& names);
  Values get_values(Space space, const std::vector<Digest>& addresses, Want want = Want::Bytes);
  void put_values(Space space, const Uploads& values);
  void call(const std::function<Error(Transport&)>& action);
  void give_up(Error error);
  void note(RemoteFault::Kind kind, std::string cause = "");

  RemoteSettings settings_;
  Deadline deadline_;
  std::unique_ptr<Transport> transport_;
  RemoteFaults faults_;
  bool down_ = false;
  bool has_faulted_ = false;
};

}  // namespace kninja
