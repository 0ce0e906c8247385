#include "driver/inputs/observer.h"

#include "driver/base/machine.h"

namespace kninja {
namespace {

struct ScannedFile {
  Digest digest;
  IncludeScan scan;

  KNINJA_FIELDS(digest, scan)
};

}  // namespace

Observer::Observer(std::string root, DigestCache* digests, int64_t since)
    : root_(std::move(root)), digests_(digests), changes_(since) {}

void Observer::look_into(const Strings& paths) {
  Strings full;
  for (const std::string& path : paths) full.push_back(tidy_path(join_path(root_, path)));
  changes_.note(full);
}

void Observer::refuse(const Reason& reason) {
  if (!refusal_) refusal_ = reason;
}

void Observer::check_unchanged(const std::string& path) {
  if (changes_.was_replaced(join_path(root_, path))) refuse({Cause::ChangedOrAhead, path});
}

std::string Observer::add_text(const std::string& path) {
  std::optional<std::string> text = read_if_present(join_path(root_, path));
  if (!text) refuse({Cause::InputVanished, path});
  check_unchanged(path);
  inputs_[path] = {Input::Kind::Content, path, {digest_of(text.value_or(""))}};
  texts_.emplace(text ? text->size() : 0, inputs_[path].digest[0]);
  return std::move(text).value_or("");
}

IncludeScan Observer::add_header(const std::string& path) {
  if (!scans_) {
    scans_ = std::make_shared<Memo>(Memo::of_notes());
    host_ = host_identity();
  }
  const std::string full = join_path(root_, path);
  const int64_t read_at = now();
  const std::optional<Stamp> stamp = stamp_of(full);
  const RecipeKey key = make_key(kScanVersion, host_, stamp.value_or(Stamp()));
  if (auto known = stamp ? scans_->get<ScannedFile>(key) : std::nullopt) {
    check_unchanged(path);
    inputs_[path] = {Input::Kind::Content, path, {known->digest}};
    texts_.emplace(stamp->size, known->digest);
    return std::move(known->scan);
  }
  IncludeScan scan = scan_includes(add_text(path));
  if (!refusal_ && stamp && is_settled(*stamp, read_at) && stamp_of(full) == stamp)
    scans_->put(key, encode(ScannedFile{inputs_[path].digest[0], scan}));
  return scan;
}

void Observer::add(const std::string& path, Input::Kind if_present) {
  const auto [entry, is_new] = inputs_.emplace(path, Input{Input::Kind::Absent, path});
  if (!is_new && (entry->second.kind != Input::Kind::Present || if_present == Input::Kind::Present))
    return;
  const std::string full = join_path(root_, path);
  if (changes_.paths().missing_folder(full) != 0) return;
  const auto stamp = stamp_of(full);
  if (!stamp && !errno_means_absent()) refuse({Cause::InputUnexamined, path});
  if (!stamp || !stamp->is_file()) return;
  entry->second.kind = if_present;
  if (if_present == Input::Kind::Content) {
    std::optional<Digest> digest;
    if (digests_ == nullptr) {
      digest = value_of(digest_file(full));
    } else if (const auto state = value_of(digests_->state_of(full))) {
      digest = state->digest;
    }
    if (!digest) refuse({Cause::InputUnreadable, path});
    entry->second.digest = {digest.value_or(Digest())};
  }
  check_unchanged(path);
}

void Observer::add_sought(const std::string& path, Input::Kind if_present) {
  add(path, if_present);
  if (inputs_[path].kind == Input::Kind::Absent &&
      changes_.trace_of(join_path(root_, path)) >= Changes::Trace::Unknown)
    refuse({Cause::FolderChanged, path});
}

void Observer::add_probe(const std::string& path) {
  const std::string full = join_path(root_, path);
  if (changes_.paths().missing_folder(full) != 0) return add_sought(path, Input::Kind::Present);
  add(path, Input::Kind::Present);
  if (inputs_[path].kind == Input::Kind::Absent && changes_.trace_of(full) != Changes::Trace::None)
    refuse({Cause::FolderChanged, path});
}

void Observer::expect(const Strings& paths) {
  for (const std::string& path : paths) {
    if (!is_file(join_path(root_, path))) refuse({Cause::InputVanished, path});
  }
}

void Observer::expect_folder(const std::string& path) {
  if (!stamp_of(join_path(root_, path))) refuse({Cause::InputVanished, path});
}

void Observer::look_again() {
  changes_.forget();
  for (const auto& [key, input] : inputs_) {
    if (input.kind == Input::Kind::Variable || input.kind == Input::Kind::Status) continue;
    const bool is_there = changes_.paths().has_file(join_path(root_, input.name)).value_or(false);
    if (is_there == (input.kind == Input::Kind::Absent))
      refuse({Cause::ChangedMeanwhile, input.name});
    if (is_there) check_unchanged(input.name);
  }
}

void Observer::add_status(const std::string& path, bool was_there) {
  const std::string full = join_path(root_, path);
  inputs_[cat("\t", path)] = {Input::Kind::Status, path, {status_digest(full)}};
  if (stamp_of(full).has_value() != was_there) refuse({Cause::ChangedMeanwhile, path});
  if (!link_target(full).empty()) check_unchanged(path);
}

bool Observer::add_if_copy(const std::string& path) {
  if (changes_.has_lost(join_path(root_, path))) refuse({Cause::ChangedMeanwhile, path});
  if (inputs_.contains(path) && inputs_[path].kind != Input::Kind::Present) return false;
  if (changes_.paths().missing_folder(join_path(root_, path)) != 0) return false;
  const auto stamp = stamp_of(join_path(root_, path));
  if (!stamp || !texts_.contains(stamp->size)) return false;
  const std::optional<Digest> digest = value_of(digest_file(join_path(root_, path)));
  const auto [first, last] = texts_.equal_range(stamp->size);
  if (std::none_of(first, last, [&](const auto& text) { return text.second == digest; }))
    return false;
  const auto is_of_another_time = [&](const auto& input) {
    return input.second.digest == std::vector{*digest} &&
           stamp_of(join_path(root_, input.first)).value_or(Stamp()).modified != stamp->modified;
  };
  const bool is_twin = std::ranges::any_of(inputs_, is_of_another_time) &&
                       has_word(read_if_present(join_path(root_, path)).value_or(""), "once");
  add(path, Input::Kind::Content);
  return is_twin;
}

void Observer::add_variable(const std::string& name, const std::string& value) {
  inputs_[cat("\n", name)] = {Input::Kind::Variable, name, {digest_of(value)}};
}

void Observer::add_all(const Inputs& inputs) {
  for (const Input& input : inputs) {
    const char* mark = input.kind == Input::Kind::Variable ? "\n"
                       : input.kind == Input::Kind::Status ? "\t"
                                                           : "";
    inputs_[cat(mark, input.name)] = input;
  }
}

uint64_t Observer::text_size() const {
  uint64_t total = 0;
  for (const auto& [size, digest] : texts_) total += size;
  return total;
}

bool Observer::has_content(const std::string& path, const Digest& digest) const {
  const auto input = inputs_.find(path);
  return input != inputs_.end() && input->second.digest == std::vector{digest};
}

Inputs Observer::inputs() const {
  Inputs inputs;
  inputs.reserve(inputs_.size());
  for (const auto& [name, input] : inputs_) inputs.push_back(input);
  return inputs;
}

}  // namespace kninja
