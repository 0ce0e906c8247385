// A log is a run of frames: a mark, a checksum, and one encoded outcome. Each is added by one
// O_APPEND write, so writers need no lock. After damage the reader looks for the next mark.
#include "driver/adopt/call_log.h"

#include <fcntl.h>
#include <llvm/Support/xxhash.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "driver/store/store.h"

namespace kninja {
namespace {

/// Both hold the format's version. No UTF-8 text has the mark's first byte.
constexpr std::string_view kFrameMark = "\xffK1";
constexpr std::string_view kCallLogName = "calls-1.log";

constexpr int kLogFlags = O_WRONLY | O_APPEND | O_NONBLOCK | O_NOFOLLOW;

std::string newer_log(const StoreLocation& store) {
  return cat(store.writable, "/", kStoreFolder, "/", kCallLogName);
}

std::string older_log(const StoreLocation& store) { return newer_log(store) + ".old"; }

/// For each of the two files. The cache's own count leaves them out.
uint64_t log_size_limit(const StoreLocation& store) {
  constexpr uint64_t kLargest = uint64_t{2} << 20;
  return store.max_size == 0 ? kLargest : std::min(kLargest, store.max_size / 50);
}

std::string frame_of(const Outcome& outcome) {
  const std::string payload = encode(outcome);
  return cat(kFrameMark, encode(llvm::xxHash64(payload), payload));
}

/// Returns the file as it was before.
std::optional<struct stat> append_frame(const FileDescriptor& log, std::string_view frame) {
  struct stat status {};
  rlimit limit{};
  if (!log || ::fstat(log.get(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  // A write past `ulimit -f` would end the process.
  if (::getrlimit(RLIMIT_FSIZE, &limit) == 0 && status.st_size + frame.size() <= limit.rlim_cur)
    std::ignore = ::write(log.get(), frame.data(), frame.size());
  return status;
}

FileDescriptor open_cache_log(const StoreLocation& store) {
  FileDescriptor log = open_file(newer_log(store), kLogFlags);
  if (log || errno != ENOENT) return log;
  log = open_file(Store(store).own_file(kCallLogName), kLogFlags | O_CREAT, store.file_mode());
  if (log) ::fchmod(log.get(), store.file_mode());
  return log;
}

void add_to_cache_log(const StoreLocation& store, std::string_view frame) {
  const FileDescriptor log = open_cache_log(store);
  const auto before = append_frame(log, frame);
  if (!before || before->st_size + frame.size() < log_size_limit(store)) return;
  // Several writers may find it full. Were a second to rename too, a nearly empty file would
  // replace the full one, so they take turns and see that the name still means their file.
  if (::flock(log.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return;
  if (stamp_of(newer_log(store)).value_or(Stamp()).inode == before->st_ino)
    ::rename(newer_log(store).c_str(), older_log(store).c_str());
}

}  // namespace

void log_outcome(const Outcome& outcome, const Environment& environment,
                 const StoreLocation* store) {
  const std::string frame = frame_of(outcome);
  // wrap creates its log, so a call that outlives it leaves no file behind.
  if (const std::string log = variable(environment, kWrapLogVariable); !log.empty())
    append_frame(open_file(log, kLogFlags), frame);
  if (store != nullptr && !store->frozen && !store->writable.empty())
    add_to_cache_log(*store, frame);
}

std::vector<Outcome> read_outcomes(const std::string& log) {
  const std::string bytes = is_file(log) ? read_if_present(log).value_or("") : "";
  std::vector<Outcome> outcomes;
  for (size_t at = bytes.find(kFrameMark); at != std::string::npos;
       at = bytes.find(kFrameMark, at)) {
    at += kFrameMark.size();
    Decoder decoder(std::string_view(bytes).substr(at));
    uint64_t checksum = 0;
    std::string payload;
    if (!decoder.get(checksum) || !decoder.get(payload) || llvm::xxHash64(payload) != checksum)
      continue;
    at += payload.size();
    // Another version of kninja may write more fields, or fewer. Those that are missing read as 0.
    payload.append(std::tuple_size_v<decltype(Outcome().fields())>, '\0');
    if (Outcome outcome; Decoder(payload).get(outcome)) outcomes.push_back(std::move(outcome));
  }
  return outcomes;
}

std::vector<Outcome> recent_outcomes(const StoreLocation& store) {
  std::vector<Outcome> outcomes = read_outcomes(older_log(store));
  append(outcomes, read_outcomes(newer_log(store)));
  return outcomes;
}

void forget_outcomes(const StoreLocation& store) {
  for (const std::string& log : {older_log(store), newer_log(store)}) ::unlink(log.c_str());
}

}  // namespace kninja
