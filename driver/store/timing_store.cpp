#include "driver/store/timing_store.h"

#include <unistd.h>

#include "rules/tuning/timings_json.h"

namespace kninja {
namespace {

constexpr std::string_view kSheetLabel = "timings v1";

std::string timings_folder(const std::string& cache) {
  return cat(cache, "/", kStoreFolder, "/", kTimingsFolder);
}

Strings sheet_files(const std::string& cache, const Digest& name) {
  const std::string folder = join_path(timings_folder(cache), name.hex());
  Strings paths;
  for (const std::string& file : list_directory(folder)) {
    if (!file.starts_with('.')) paths.push_back(join_path(folder, file));
  }
  return paths;
}

std::optional<Sheet> decode_sheet(const std::string& bytes, const Digest& name) {
  std::optional<Sheet> sheet = decode_sealed<Sheet>(kSheetLabel, bytes);
  return sheet && sheet->is_sound() && problem_name(sheet->problem) == name ? sheet : std::nullopt;
}

/// Returns the files that it merged.
Strings merge_layer(const std::string& cache, const Digest& name, std::optional<Sheet>& merged) {
  constexpr int kAttempts = 100;
  Strings read;
  bool vanished = true;
  // A file that vanishes has gone into a newer one.
  for (int attempt = 0; std::exchange(vanished, false) && attempt < kAttempts; ++attempt) {
    for (const std::string& path : sheet_files(cache, name)) {
      const std::optional<std::string> bytes = read_if_present(path);
      vanished |= !bytes && !stamp_of(path, Links::Keep);
      std::optional<Sheet> sheet = decode_sheet(bytes.value_or(""), name);
      if (!sheet) continue;
      read.push_back(path);
      if (merged) sheet->merge(*merged);
      merged = std::move(sheet);
    }
  }
  return read;
}

}  // namespace

Digest problem_name(const Problem& problem) { return make_key(kSheetLabel, problem).digest; }

std::optional<Sheet> read_sheet(const Store& store, const Digest& name) {
  std::optional<Sheet> sheet;
  merge_layer(store.location().writable, name, sheet);
  for (const std::string& layer : store.location().read_only) merge_layer(layer, name, sheet);
  if (sheet) store.log_use(kTimingsFolder, name);
  return sheet;
}

Error merge_sheet(const Store& store, const Sheet& sheet) {
  const StoreLocation& location = store.location();
  const Digest name = problem_name(sheet.problem);
  std::optional<Sheet> before;
  const Strings replaced = merge_layer(location.writable, name, before);
  Sheet merged = before.value_or(Sheet{sheet.problem});
  merged.merge(sheet);
  store.log_use(kTimingsFolder, name);
  if (merged == Sheet{sheet.problem} || (merged == before && replaced.size() == 1))
    return Error::success();
  const std::string folder = join_path(timings_folder(location.writable), name.hex());
  KNINJA_TRY(make_directories(folder, location.folder_mode));
  KNINJA_TRY(write_file(join_path(folder, random_name()), seal(kSheetLabel, encode(merged)),
                        location.file_mode()));
  for (const std::string& path : replaced) ::unlink(path.c_str());
  return Error::success();
}

Error add_sheet(const Store& store, Sheet sheet, bool voids_others) {
  const Sheet before = read_sheet(store, problem_name(sheet.problem)).value_or(Sheet());
  int64_t time = std::max(now(), before.valid_from);
  for (const Measurement& old : before.measurements)
    time = std::max(time - 1, std::min(old.time, INT64_MAX - 1)) + 1;
  for (Measurement& measurement : sheet.measurements) measurement.time = time;
  if (voids_others) sheet.valid_from = time;
  return merge_sheet(store, sheet);
}

std::vector<Digest> problem_names(const Store& store) {
  std::vector<Digest> names;
  for (const std::string& folder : list_directory(timings_folder(store.location().writable))) {
    if (const auto name = Digest::from_hex(folder)) names.push_back(*name);
  }
  return names;
}

Strings verify_sheets(const Store& store, uint64_t& checked) {
  Strings damaged;
  for (const Digest& name : problem_names(store)) {
    for (const std::string& path : sheet_files(store.location().writable, name)) {
      ++checked;
      const std::optional<std::string> bytes = read_if_present(path);
      if (!bytes || decode_sheet(*bytes, name)) continue;
      damaged.push_back(path);
      if (!store.location().frozen) ::unlink(path.c_str());
    }
  }
  return damaged;
}

void clear_sheets(const Store& store) {
  for (const Digest& name : problem_names(store))
    remove_tree(join_path(timings_folder(store.location().writable), name.hex()));
}

Expected<std::vector<Sheet>> read_timings_file(const std::string& path) {
  constexpr uint64_t kLargest = uint64_t{256} << 20;
  const std::optional<Stamp> stamp = stamp_of(path);
  if (stamp && (!stamp->is_file() || stamp->size > kLargest))
    return usage_error(cat("'", path, "' is not a file of timings of at most 256 MiB"));
  KNINJA_ASSIGN(const std::string text, read_file(path));
  Expected<std::vector<Sheet>> sheets = parse_timings(path, text);
  if (!sheets) return usage_error(llvm::toString(sheets.takeError()));
  return sheets;
}

}  // namespace kninja
