#include "driver/remote/guarded.h"

namespace kninja {
namespace {

struct GuardedDocument {
  std::vector<GuardedEntry> entries;
  RemoteBlobs bodies;

  KNINJA_FIELDS(entries, bodies)
};

GuardedDocument guarded_document(Remote& remote, const RecipeKey& key) {
  return remote.get<GuardedDocument>(category_name(Category::Guarded), {key.digest})[0].value_or(
      GuardedDocument());
}

RemoteBlobs bodies_of(const std::vector<GuardedEntry>& entries, RemoteBlobs all) {
  RemoteBlobs bodies;
  for (const GuardedEntry& entry : entries) bodies.insert(all.extract(entry.body));
  return bodies;
}

}  // namespace

void pull_guarded(Remote& remote, const Store& store, const RecipeKey& key,
                  const std::function<bool(const GuardedEntry&)>& wanted) {
  GuardedDocument document = guarded_document(remote, key);
  std::erase_if(document.entries, std::not_fn(wanted));
  const std::set<Digest> whole =
      remote.download(bodies_of(document.entries, document.bodies), store);
  std::erase_if(document.entries,
                [&](const GuardedEntry& entry) { return !whole.contains(entry.body); });
  if (!document.entries.empty()) best_effort(store.add_guarded_entries(key, document.entries));
}

void push_guarded(Remote& remote, const Store& store, const RecipeKey& key,
                  const GuardedEntry& entry) {
  const RemoteBlobs body = remote.upload({entry.body}, store);
  // Another writer may replace the document with one that lacks this entry, so look again.
  constexpr int kRounds = 4;
  for (int round = 0; round < kRounds && remote.writes() && !body.empty(); ++round) {
    GuardedDocument document = guarded_document(remote, key);
    const std::vector<GuardedEntry> before = document.entries;
    merge_entries(document.entries, {entry});
    if (document.entries == before) return;
    document.bodies[entry.body] = body.begin()->second;
    document.bodies = bodies_of(document.entries, document.bodies);
    remote.put(category_name(Category::Guarded), {{key.digest, encode(document)}});
  }
}

}  // namespace kninja
