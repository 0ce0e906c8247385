#include "driver/store/digest_cache.h"

#include <sys/stat.h>

#include "driver/base/machine.h"
#include "driver/store/tool_digest.h"

namespace kninja {
namespace {

std::string local_label(const Digest& host) { return "digests 1 " + host.hex(); }

}  // namespace

bool is_settled(const Stamp& stamp, int64_t read_at) {
  constexpr int64_t kSecond = 1'000'000'000;
  return stamp.changed + (stamp.changed % kSecond == 0 ? 3 * kSecond : kSecond / 20) < read_at;
}

Digest status_digest(const std::string& path) {
  const Stamp stamp = stamp_of(path).value_or(Stamp());
  return make_key(stamp.mode & (S_IFMT | S_IXUSR), stamp.is_file() && stamp.size > 0,
                  link_target(path))
      .digest;
}

std::string first_changed(const DeclaredFiles& files) {
  for (const auto& [path, stamp] : files) {
    if (stamp_of(path) != stamp) return path;
  }
  return "";
}

DigestCache::DigestCache(const Store& store, std::string local_file)
    : store_(store), local_file_(std::move(local_file)), host_(host_identity()) {
  loaded_ = decode_sealed<Table>(local_label(host_), read_if_present(local_file_).value_or(""))
                .value_or(Table());
}

DigestCache::DigestCache(const Store& store, Memo memo)
    : store_(store), host_(host_identity()), memo_(std::move(memo)) {}

Expected<FileState> DigestCache::state_of(const std::string& path, bool is_tool) {
  const int64_t read_at = now();
  const auto stamp = stamp_of(path);
  if (!stamp) return system_failure("read", path);
  if (!stamp->is_file()) return failure(cat("cannot read '", path, "': it is not a regular file"));

  const bool large = stamp->size >= kLargeFile;
  Table& kept = !large ? used_ : is_tool ? tools_ : large_;
  for (const Table* table : {&kept, &loaded_}) {
    const auto known = table->find(path);
    if (known != table->end() && known->second.stamp == *stamp) return kept[path] = known->second;
  }
  // Keyed by the file, not its path, which links and moved checkouts vary.
  const RecipeKey key = large   ? make_key(host_, stamp->device, stamp->inode, is_tool)
                        : memo_ ? make_key(host_, *stamp)
                                : RecipeKey();
  if (const auto known = memo_ && !large ? memo_->get<Digest>(key) : std::nullopt)
    return FileState{*stamp, *known};
  if (const auto known = large ? store_.read<FileState>(Category::Hosts, key) : std::nullopt;
      known && known->stamp == *stamp) {
    store_.mark_used(Category::Hosts, key.digest);
    return kept[path] = *known;
  }

  KNINJA_ASSIGN(const Digest digest,
                large&& is_tool ? digest_tool(path, stamp->size) : digest_file(path));
  const FileState state{*stamp, digest};
  if (is_settled(*stamp, read_at) && stamp_of(path) == stamp) {
    kept[path] = state;
    changed_ |= !large;
    if (large) best_effort(store_.write(Category::Hosts, key, encode(state)));
    if (memo_ && !large) memo_->put(key, encode(digest));
  }
  return state;
}

void DigestCache::save() {
  if (changed_ && !local_file_.empty())
    best_effort(write_file(local_file_, seal(local_label(host_), encode(used_))));
  changed_ = false;
}

}  // namespace kninja
