#include "driver/store/timing_store.h"

#include <unistd.h>

#include "rules/tuning/timings_json.h"

namespace kninja {
namespace {

constexpr std::string_view kTimingsLabel = "timings v1";

std::string timings_folder(const std::string& cache) {
  return cat(cache, "/", kStoreFolder, "/", kTimingsFolder);
}

Strings table_files(const std::string& cache, const Digest& name) {
  const std::string folder = join_path(timings_folder(cache), name.hex());
  Strings paths;
  for (const std::string& file : list_directory(folder)) {
    if (!file.starts_with('.')) paths.push_back(join_path(folder, file));
  }
  return paths;
}

std::optional<TimingTable> decode_table(const std::string& bytes, const Digest& name) {
  std::optional<TimingTable> table = decode_sealed<TimingTable>(kTimingsLabel, bytes);
  return table && table->is_sound() && problem_name(table->problem) == name ? table : std::nullopt;
}

/// Returns the files that it merged.
Strings merge_layer(const std::string& cache, const Digest& name,
                    std::optional<TimingTable>& merged) {
  constexpr int kAttempts = 100;
  Strings read;
  bool vanished = true;
  // A file that vanishes has gone into a newer one.
  for (int attempt = 0; std::exchange(vanished, false) && attempt < kAttempts; ++attempt) {
    for (const std::string& path : table_files(cache, name)) {
      const std::optional<std::string> bytes = read_if_present(path);
      vanished |= !bytes && !stamp_of(path, Links::Keep);
      std::optional<TimingTable> table = decode_table(bytes.value_or(""), name);
      if (!table) continue;
      read.push_back(path);
      if (merged) table->merge(*merged);
      merged = std::move(table);
    }
  }
  return read;
}

}  // namespace

Digest problem_name(const Problem& problem) { return make_key(kTimingsLabel, problem).digest; }

std::optional<TimingTable> read_table(const Store& store, const Digest& name) {
  std::optional<TimingTable> table;
  merge_layer(store.location().writable, name, table);
  for (const std::string& layer : store.location().read_only) merge_layer(layer, name, table);
  if (table) store.log_use(kTimingsFolder, name);
  return table;
}

Error merge_table(const Store& store, const TimingTable& table) {
  const StoreLocation& location = store.location();
  const Digest name = problem_name(table.problem);
  std::optional<TimingTable> before;
  const Strings replaced = merge_layer(location.writable, name, before);
  TimingTable merged = before.value_or(TimingTable{table.problem});
  merged.merge(table);
  store.log_use(kTimingsFolder, name);
  if (merged == TimingTable{table.problem} || (merged == before && replaced.size() == 1))
    return Error::success();
  const std::string folder = join_path(timings_folder(location.writable), name.hex());
  KNINJA_TRY(make_directories(folder, location.folder_mode));
  KNINJA_TRY(write_file(join_path(folder, random_name()), seal(kTimingsLabel, encode(merged)),
                        location.file_mode()));
  for (const std::string& path : replaced) ::unlink(path.c_str());
  return Error::success();
}

Error add_table(const Store& store, TimingTable table, bool voids_others) {
  const TimingTable before = read_table(store, problem_name(table.problem)).value_or(TimingTable());
  int64_t time = std::max(now(), before.valid_from);
  for (const Measurement& old : before.measurements)
    time = std::max(time - 1, std::min(old.time, INT64_MAX - 1)) + 1;
  for (Measurement& measurement : table.measurements) measurement.time = time;
  if (voids_others) table.valid_from = time;
  return merge_table(store, table);
}

std::vector<Digest> problem_names(const Store& store) {
  std::vector<Digest> names;
  for (const std::string& folder : list_directory(timings_folder(store.location().writable))) {
    if (const auto name = Digest::from_hex(folder)) names.push_back(*name);
  }
  return names;
}

Strings verify_tables(const Store& store, uint64_t& checked) {
  Strings damaged;
  for (const Digest& name : problem_names(store)) {
    for (const std::string& path : table_files(store.location().writable, name)) {
      ++checked;
      const std::optional<std::string> bytes = read_if_present(path);
      if (!bytes || decode_table(*bytes, name)) continue;
      damaged.push_back(path);
      if (!store.location().frozen) ::unlink(path.c_str());
    }
  }
  return damaged;
}

void clear_tables(const Store& store) {
  for (const Digest& name : problem_names(store))
    remove_tree(join_path(timings_folder(store.location().writable), name.hex()));
}

Expected<std::vector<TimingTable>> read_timings_file(const std::string& path) {
  constexpr uint64_t kLargest = uint64_t{256} << 20;
  const std::optional<Stamp> stamp = stamp_of(path);
  if (stamp && (!stamp->is_file() || stamp->size > kLargest))
    return usage_error(cat("'", path, "' is not a file of timings of at most 256 MiB"));
  KNINJA_ASSIGN(const std::string text, read_file(path));
  Expected<std::vector<TimingTable>> tables = parse_timings(path, text);
  if (!tables) return usage_error(llvm::toString(tables.takeError()));
  return tables;
}

}  // namespace kninja
