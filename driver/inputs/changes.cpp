#include "driver/inputs/changes.h"

#include <ctime>
#include <thread>

namespace kninja {
namespace {

constexpr int64_t kSecond = 1'000'000'000;
constexpr int kMostLinks = 40;  ///< That Linux follows in one path.

/// File times come from a clock that ticks every few milliseconds. Once it has passed the present,
/// every earlier write has an earlier ctime than every later one.
int64_t next_tick(int64_t present) {
  for (int waited = 0; waited < 100; ++waited) {
    timespec time{};
    ::clock_gettime(CLOCK_REALTIME_COARSE, &time);
    if (time.tv_sec * kSecond + time.tv_nsec > present) break;
    std::this_thread::sleep_for(std::chrono::microseconds(250));
  }
  return present;
}

std::pair<uint64_t, uint64_t> identity_at(const std::string& path) {
  const Stamp stamp = stamp_of(path).value_or(Stamp());
  return {stamp.device, stamp.inode};
}

}  // namespace

Changes::Changes(int64_t since) : start_(next_tick(since)) {}

void Changes::note(const Strings& paths) {
  Notes notes;
  for (const std::string& path : paths) {
    if (!notes.contains(path)) notes[path] = {identity_at(path), list_directory(path)};
  }
  notes_ = std::make_shared<const Notes>(std::move(notes));
}

void Changes::forget() {
  replaced_.clear();
  paths_ = {};
}

/// Whole seconds suggest a file system that rounds its times down, by as much as two.
bool Changes::is_recent(const Stamp& stamp) const {
  return stamp.changed + (stamp.changed % kSecond == 0 ? 2 * kSecond : 0) > start_;
}

/// A rename moves a folder's ctime. So does a change of its entries, but then its mtime moves with
/// it. After both, only a note can show the rename.
bool Changes::was_replaced(const std::string& path) {
  if (const auto known = replaced_.find(path); known != replaced_.end()) return known->second;
  const auto stamp = stamp_of(path, Links::Keep);
  const auto noted = notes_->find(path);
  bool replaced = (stamp && is_recent(*stamp) &&
                   (!stamp->is_directory() || stamp->changed != stamp->modified)) ||
                  (noted != notes_->end() && noted->second.identity != identity_at(path));
  replaced_[path] = false;  // Ends a loop of links.
  if (stamp && stamp->is_link())
    replaced = replaced || was_replaced(join_path(parent_path(path), link_target(path)));
  if (const std::string parent(parent_path(path)); parent != path)
    replaced = replaced || was_replaced(parent);
  return replaced_[path] = replaced;
}

std::string Changes::first_lacking(const std::string& path) {
  const size_t length = paths_.missing_folder(path);
  return length == 0 ? path : path.substr(0, length);
}

Changes::Trace Changes::trace_of(const std::string& path, int links) {
  const std::string lacking = first_lacking(path);
  if (was_replaced(lacking)) return Trace::Removed;
  const std::string folder(parent_path(lacking));
  if (const std::string target = link_target(lacking); !target.empty())
    return links < kMostLinks ? trace_of(join_path(folder, target), links + 1) : Trace::None;
  const std::optional<Stamp> stamp = stamp_of(folder);
  if (!stamp) return Trace::Removed;
  if (!is_recent(*stamp)) return Trace::None;
  auto noted = notes_->find(folder);
  if (noted == notes_->end()) {
    noted = std::ranges::find(*notes_, std::pair(stamp->device, stamp->inode),
                              [](const auto& note) { return note.second.identity; });
  }
  if (noted == notes_->end()) return Trace::Unknown;
  return std::ranges::binary_search(noted->second.names, file_name(lacking)) ? Trace::Removed
                                                                             : Trace::Passing;
}

bool Changes::has_lost(const std::string& path) {
  const std::string lacking = first_lacking(path);
  const auto noted = notes_->find(parent_path(lacking));
  return noted != notes_->end() &&
         std::ranges::binary_search(noted->second.names, file_name(lacking)) &&
         (!stamp_of(lacking, Links::Keep) || (is_file(lacking) && was_replaced(lacking)));
}

}  // namespace kninja
