#include "driver/job/fetch.h"

namespace kninja {

Expected<std::optional<Record>> fetch_kernel(const Store& store, Lookup& lookup,
                                             const std::string& build_dir,
                                             const KernelAction& action) {
  while (auto record = lookup.find(action.key, batched_if_allowed(action))) {
    const std::string path = join_path(build_dir, object_file(record->output));
    if (is_file(path)) return record;
    KNINJA_ASSIGN(const bool copied, store.copy_blob(record->output, path));
    if (copied) return record;
    lookup.distrust(record->output);
  }
  return std::nullopt;
}

Lookup make_lookup(const JobContext& context, const Store& store, DigestCache& digests) {
  return {store,
          digests,
          context.root,
          {{"SOURCE_DATE_EPOCH", context.source_date_epoch},
           {kPrefixVariable, context.precompiles && !context.verifies ? kPrefixesOn : ""},
           {kInstancesVariable, context.shares_instances ? kPrefixesOn : ""},
           {kVaryingBytesVariable, context.reproducible ? "" : kPrefixesOn}}};
}

Expected<std::string> read_output(const JobContext& context, const Digest& digest) {
  const std::string path = join_path(context.build_dir, object_file(digest));
  KNINJA_ASSIGN(std::string bytes, read_file(path));
  if (digest_of(bytes) != digest)
    return failure(cat("'", path, "' is damaged; run the build again"));
  return bytes;
}

}  // namespace kninja
