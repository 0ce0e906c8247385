#include "driver/store/usage.h"

#include "driver/base/lock_file.h"

namespace kninja {
namespace {

/// Three words: bytes, files, and a check on both. Locked while it is open.
class UsageFile {
 public:
  explicit UsageFile(const Store& store)
      : file_(store.own_file("usage"), store.location().file_mode()) {
    value_of(file_.lock(0, std::chrono::seconds(1)));
  }

  std::optional<Usage> read() const {
    const Usage usage{file_.read_word(0), file_.read_word(1)};
    return file_.read_word(2) == check(usage) ? std::optional(usage) : std::nullopt;
  }

  void write(const Usage& usage) const {
    file_.write_word(0, usage.bytes);
    file_.write_word(1, usage.files);
    file_.write_word(2, check(usage));
  }

 private:
  static uint64_t check(const Usage& usage) { return ~(usage.bytes * 31 + usage.files); }

  LockFile file_;
};

}  // namespace

uint64_t disk_size(uint64_t size) {
  constexpr uint64_t kBlock = 4096;
  return std::max((size + kBlock - 1) / kBlock, uint64_t{1}) * kBlock;
}

void add_usage(const Store& store, const Usage& more) {
  const UsageFile file(store);
  if (const auto usage = file.read())
    file.write({usage->bytes + more.bytes, usage->files + more.files});
}

std::optional<Usage> read_usage(const Store& store) { return UsageFile(store).read(); }

void correct_usage(const Store& store, const std::optional<Usage>& before, const Usage& found) {
  const UsageFile file(store);
  Usage usage = found;
  if (const auto current = file.read(); current && before && current->bytes > before->bytes) {
    usage.bytes += current->bytes - before->bytes;
    usage.files += current->files - std::min(current->files, before->files);
  }
  file.write(usage);
}

}  // namespace kninja
