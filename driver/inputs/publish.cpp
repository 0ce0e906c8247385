#include "driver/inputs/publish.h"

namespace kninja {

Error publish(const Store& store, const Observer& observer, const std::string& output,
              const std::vector<std::pair<RecipeKey, Record*>>& records) {
  const std::string inputs = encode(observer.inputs());
  const Digest inputs_digest = digest_of(inputs);
  KNINJA_TRY(store.put_blob(inputs_digest, inputs));
  KNINJA_TRY(store.put_blob_from(records[0].second->output, output));
  for (const auto& [key, record] : records) {
    record->inputs = inputs_digest;
    KNINJA_TRY(store.add_record(key, *record));
  }
  return Error::success();
}

Error publish_bytes(const Store& store, const Inputs& inputs, std::string_view output,
                    const RecipeKey& key, Record& record) {
  const std::string list = encode(inputs);
  record.inputs = digest_of(list);
  record.output = digest_of(output);
  // Sources with the same headers share a list, and reading it is quicker than replacing it.
  if (store.read_blob(record.inputs) && store.location().read_only.empty()) {
    store.mark_used(Category::Blobs, record.inputs);
  } else {
    KNINJA_TRY(store.put_blob(record.inputs, list));
  }
  KNINJA_TRY(store.put_blob(record.output, output));
  return store.add_record(key, record);
}

std::string unstored_warning(Error error) {
  return cat("kninja: warning: a result was not cached: ", llvm::toString(std::move(error)), "\n");
}

}  // namespace kninja
