#include "driver/remote/records.h"

#include "driver/base/machine.h"

namespace kninja {
namespace {

constexpr std::string_view kRecipeKind = "records";
constexpr std::string_view kIndexKind = "index";
/// For fewer records than this, their own documents are less to fetch.
constexpr size_t kIndexFrom = 16;
constexpr size_t kRemoteRecordsPerRecipe = 8;
constexpr uint64_t kSmallBlob = uint64_t{256} << 10;
constexpr uint64_t kSmallBlobsInAll = uint64_t{24} << 20;

bool same_result(const Record& a, const Record& b) {
  return a.inputs == b.inputs && a.output == b.output;
}

bool has_record(const Shipment& shipment, const UsedRecord& used) {
  const auto found = shipment.records.find(used.key);
  return found != shipment.records.end() &&
         std::ranges::any_of(
             found->second, [&](const Record& record) { return same_result(record, used.record); });
}

double seconds_to_make(const std::map<RecipeKey, const Record*>& records) {
  double sum = 0;
  double longest = 0;
  for (const auto& [key, record] : records) {
    const double seconds = static_cast<double>(record->microseconds) / 1e6;
    sum += seconds;
    longest = std::max(longest, seconds);
  }
  return std::max(longest, sum / usable_cores());
}

/// Adds the record if both of its blobs are among `blobs`.
bool add_record(Shipment& shipment, const RecipeKey& key, const Record& record,
                const RemoteBlobs& blobs) {
  if (!blobs.contains(record.inputs) || !blobs.contains(record.output)) return false;
  shipment.records[key].push_back(record);
  for (const Digest& blob : {record.inputs, record.output})
    shipment.blobs.insert(*blobs.find(blob));
  return true;
}

Shipment make_index(const std::vector<UsedRecord>& used, const RemoteBlobs& blobs,
                    const Store& store) {
  Shipment index;
  for (const UsedRecord& one : used) add_record(index, one.key, one.record, blobs);
  uint64_t total = 0;
  for (const auto& [digest, pieces] : index.blobs) {
    if (pieces.size > kSmallBlob || total + pieces.size > kSmallBlobsInAll) continue;
    if (std::optional<std::string> bytes = store.read_blob(digest))
      index.small_blobs[digest] = std::move(*bytes);
    total += pieces.size;
  }
  return index;
}

/// Those of the shipments' blobs that `used` needs and the remote still has.
RemoteBlobs blobs_still_there(Remote& remote, const std::vector<UsedRecord>& used,
                              const Shipment& index,
                              const std::vector<std::optional<Shipment>>& documents) {
  RemoteBlobs known = index.blobs;
  for (const std::optional<Shipment>& document : documents) {
    if (document) known.insert(document->blobs.begin(), document->blobs.end());
  }
  for (const UsedRecord& one : used) {
    if (!one.is_new) continue;
    known.erase(one.record.inputs);
    known.erase(one.record.output);
  }
  RemoteBlobs enclosed;
  RemoteBlobs needed;
  for (const UsedRecord& one : used) {
    for (const Digest& blob : {one.record.inputs, one.record.output})
      (index.small_blobs.contains(blob) ? enclosed : needed).insert(known.extract(blob));
  }
  remote.keep_present(needed);
  needed.merge(enclosed);
  return needed;
}

}  // namespace

void RecordPuller::fetch(const Shipment& shipment, const std::set<Digest>& blobs) {
  RemoteBlobs absent;
  for (const Digest& digest : blobs) {
    if (whole_.contains(digest)) continue;
    const auto small = shipment.small_blobs.find(digest);
    const bool is_enclosed =
        small != shipment.small_blobs.end() && digest_of(small->second) == digest;
    if (store_.find_blob(digest) ||
        (is_enclosed && !llvm::errorToBool(store_.put_blob(digest, small->second)))) {
      whole_.insert(digest);
    } else if (const auto pieces = shipment.blobs.find(digest); pieces != shipment.blobs.end()) {
      absent.insert(*pieces);
    }
  }
  whole_.merge(remote_.download(absent, store_));
}

void RecordPuller::take(const Shipment& shipment, Wanted& wanted) {
  std::vector<std::pair<RecipeKey, const Record*>> offers;
  std::set<Digest> lists;
  for (const auto& [key, batched] : wanted) {
    const auto found = shipment.records.find(key);
    if (found == shipment.records.end()) continue;
    for (const Record& record : found->second) {
      if (batched == Lookup::Batched::Refused && record.batch_size > 1) continue;
      offers.emplace_back(key, &record);
      lists.insert(record.inputs);
    }
  }
  fetch(shipment, lists);
  lookup_.forget_blobs();
  std::erase_if(offers, [&](const auto& offer) { return !lookup_.inputs_hold(*offer.second); });
  // A key's later offers count only if the blob of an earlier one cannot be had.
  while (!offers.empty()) {
    std::map<RecipeKey, const Record*> chosen;
    std::set<Digest> outputs;
    for (const auto& [key, record] : offers) {
      if (chosen.emplace(key, record).second) outputs.insert(record->output);
    }
    remote_.for_saving(seconds_to_make(chosen), [&] { fetch(shipment, outputs); });
    for (const auto& [key, record] : chosen) {
      if (whole_.contains(record->output) && !llvm::errorToBool(store_.add_record(key, *record)))
        wanted.erase(key);
    }
    std::erase_if(offers, [&](const auto& offer) {
      return !wanted.contains(offer.first) || chosen[offer.first] == offer.second;
    });
  }
}

void RecordPuller::pull(Wanted wanted) {
  // Until the records are here, nothing is known of what a compile takes but that it is no less.
  constexpr double kLeastSecondsEach = 0.01;
  remote_.for_saving(kLeastSecondsEach * static_cast<double>(wanted.size()), [&] {
    if (!index_ && wanted.size() >= kIndexFrom)
      index_ = remote_.get<Shipment>(kIndexKind, {index_name_.digest})[0].value_or(Shipment());
    if (index_) take(*index_, wanted);
    std::vector<Digest> names;
    for (const auto& [key, batched] : wanted) names.push_back(key.digest);
    Shipment all;
    for (std::optional<Shipment>& document : remote_.get<Shipment>(kRecipeKind, names)) {
      if (!document) continue;
      all.records.merge(document->records);
      all.blobs.merge(document->blobs);
    }
    take(all, wanted);
  });
}

void push_records(Remote& remote, const Store& store, const std::vector<UsedRecord>& used,
                  const std::optional<RecipeKey>& index_name) {
  const bool indexed = index_name && used.size() >= kIndexFrom;
  const Shipment index =
      indexed ? remote.get<Shipment>(kIndexKind, {index_name->digest})[0].value_or(Shipment())
              : Shipment();
  std::vector<const UsedRecord*> unlisted;
  std::vector<Digest> names;
  for (const UsedRecord& one : used) {
    if (!one.is_new && has_record(index, one)) continue;
    unlisted.push_back(&one);
    names.push_back(one.key.digest);
  }
  const std::vector<std::optional<Shipment>> documents = remote.get<Shipment>(kRecipeKind, names);

  RemoteBlobs blobs = blobs_still_there(remote, used, index, documents);
  std::set<Digest> missing;
  for (const UsedRecord& one : used) {
    for (const Digest& blob : {one.record.inputs, one.record.output}) {
      if (!blobs.contains(blob)) missing.insert(blob);
    }
  }
  blobs.merge(remote.upload(missing, store));

  // Two writers can each read a document and write it back, losing a record. That is a later miss.
  Uploads changed;
  for (size_t i = 0; i < unlisted.size(); ++i) {
    const UsedRecord& one = *unlisted[i];
    Shipment before = documents[i].value_or(Shipment());
    Shipment after;
    if (!add_record(after, one.key, one.record, blobs)) continue;
    const bool is_there =
        has_record(before, one) && std::ranges::all_of(after.blobs, [&](const auto& blob) {
          return before.blobs[blob.first] == blob.second;
        });
    if (is_there) continue;
    for (const Record& old : before.records[one.key]) {
      if (after.records[one.key].size() < kRemoteRecordsPerRecipe && !same_result(old, one.record))
        add_record(after, one.key, old, before.blobs);
    }
    changed.emplace_back(one.key.digest, encode(after));
  }
  remote.put(kRecipeKind, changed);
  if (indexed && remote.writes() && (!unlisted.empty() || !missing.empty()))
    remote.put(kIndexKind, {{index_name->digest, encode(make_index(used, blobs, store))}});
}

}  // namespace kninja
