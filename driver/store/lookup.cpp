#include "driver/store/lookup.h"

namespace kninja {

Lookup::Lookup(const Store& store, DigestCache& digests, std::string root, Environment environment)
    : store_(store),
      digests_(digests),
      root_(std::move(root)),
      environment_(std::move(environment)) {}

std::optional<Inputs> Lookup::load(const Digest& inputs) const {
  const auto bytes = store_.read_blob(inputs);
  return bytes ? decode<Inputs>(*bytes) : std::nullopt;
}

bool Lookup::holds(const Input& input) {
  if (input.kind == Input::Kind::Variable) {
    return input.digest == std::vector{digest_of(variable(environment_, input.name))};
  }
  const std::string path = join_path(root_, name_of(input));
  if (input.kind == Input::Kind::Status) return input.digest == std::vector{status_digest(path)};
  if (input.kind != Input::Kind::Content)
    return paths_.has_file(path) == (input.kind == Input::Kind::Present);
  const auto [file, is_new] = files_.try_emplace(path);
  if (is_new) {
    if (const auto state = value_of(digests_.state_of(path))) file->second = state->digest;
  }
  return input.digest.size() == 1 && file->second == input.digest[0];
}

/// Behind headers such as Boost's, tens of thousands of paths must stay absent. Most lie in folders
/// that do not exist, and the list is sorted, so a run of them costs one look at the file system.
bool Lookup::all_hold(std::string_view encoded_inputs) {
  std::string missing;  // The last such folder, as the list spells it.
  return all_of_encoded<Input>(encoded_inputs, [&](const Input& input) {
    if (input.kind != Input::Kind::Absent) return holds(input);
    if (!missing.empty() && input.name.starts_with(missing)) return true;
    const std::string path = join_path(root_, name_of(input));
    const size_t length = paths_.missing_folder(path);
    if (length == 0) return paths_.has_file(path) == false;
    const std::string_view rest = std::string_view(path).substr(length);
    if (input.name.ends_with(rest))
      missing = input.name.substr(0, input.name.size() - rest.size() + 1);
    return true;
  });
}

bool Lookup::inputs_hold(const Record& record) {
  if (record.used_precompiled_header) return false;
  const auto [list, is_new] = lists_.emplace(record.inputs, false);
  if (is_new) list->second = all_hold(store_.read_blob(record.inputs).value_or(""));
  return list->second;
}

void Lookup::forget_blobs() {
  std::erase_if(lists_, [](const auto& list) { return !list.second; });
  distrusted_.clear();
}

std::optional<Record> Lookup::find(const RecipeKey& key, Batched batched) {
  for (Record& record : store_.records(key)) {
    if ((batched == Batched::Refused && record.batch_size > 1) ||
        distrusted_.contains(record.output))
      continue;
    if (!inputs_hold(record)) continue;
    store_.mark_used(Category::Records, key.digest);
    for (const Digest& blob : {record.inputs, record.output}) {
      if (marked_.insert(blob).second) store_.mark_used(Category::Blobs, blob);
    }
    return std::move(record);
  }
  return std::nullopt;
}

Strings Lookup::changes(const Record& record) {
  if (record.used_precompiled_header) return {"an earlier kninja made it in an unsafe way"};
  const auto inputs = load(record.inputs);
  if (!inputs) return {"the list of its inputs was evicted or damaged"};
  Strings changes;
  for (const Input& input : *inputs) {
    if (holds(input)) continue;
    const bool gone = input.kind != Input::Kind::Variable && input.kind != Input::Kind::Status &&
                      paths_.has_file(join_path(root_, name_of(input))) == false;
    changes.push_back(cat(name_of(input), input.kind == Input::Kind::Absent ? " appeared"
                                          : gone                            ? " is gone"
                                                                            : " changed"));
  }
  return changes;
}

}  // namespace kninja
