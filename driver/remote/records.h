// Brings records and their blobs from the remote into the store, and the other way.
//
// Each recipe has a document. A build of many kernels also has an index: one document with all of
// its records and small blobs, so that even plain HTTP needs only a few requests.
#pragma once

#include "driver/remote/remote.h"
#include "driver/store/lookup.h"

namespace kninja {

/// A recipe's document, or an index.
struct Shipment {
  std::map<RecipeKey, std::vector<Record>> records;
  RemoteBlobs blobs;
  std::map<Digest, std::string> small_blobs;

  KNINJA_FIELDS(records, blobs, small_blobs)
};

class RecordPuller {
 public:
  using Wanted = std::map<RecipeKey, Lookup::Batched>;

  /// `index` names the build whatever its kernels' content is.
  RecordPuller(Remote& remote, const Store& store, Lookup& lookup, const RecipeKey& index)
      : remote_(remote), store_(store), lookup_(lookup), index_name_(index) {}

  /// For each key, stores a record whose inputs hold here, if the remote has one and its blobs.
  void pull(Wanted wanted);

 private:
  void take(const Shipment& shipment, Wanted& wanted);
  void fetch(const Shipment& shipment, const std::set<Digest>& blobs);

  Remote& remote_;
  const Store& store_;
  Lookup& lookup_;
  RecipeKey index_name_;
  std::optional<Shipment> index_;
  std::set<Digest> whole_;  ///< In the store.
};

struct UsedRecord {
  RecipeKey key;
  Record record;
  bool is_new = false;  ///< Made by this build, perhaps because the remote's copy was damaged.
};

/// Sends what the remote lacks of all that a build used. Without `index_name` it is part of a
/// build.
void push_records(Remote& remote, const Store& store, const std::vector<UsedRecord>& used,
                  const std::optional<RecipeKey>& index_name);

}  // namespace kninja
