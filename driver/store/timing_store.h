// Tuning results. They lie beside the store's categories, and are never evicted.
//
// Each problem has a folder of tables. A writer merges those that it finds with its own, adds the
// result under a new name, and only then removes them. So no lock is needed, and nothing is lost.
#pragma once

#include "driver/store/store.h"
#include "rules/tuning/timings.h"

namespace kninja {

inline constexpr std::string_view kTimingsFolder = "timings";

Digest problem_name(const Problem& problem);

/// Of all layers. Nothing if there is none.
std::optional<TimingTable> read_table(const Store& store, const Digest& name);

/// For measurements that were stored elsewhere, and keep their time.
Error merge_table(const Store& store, const TimingTable& table);
/// For new measurements, which replace older ones whatever the clocks say: those of the same
/// candidates, or with `voids_others` all.
Error add_table(const Store& store, TimingTable table, bool voids_others = false);

/// In the writable layer.
std::vector<Digest> problem_names(const Store& store);
/// Checks each file, and removes the damaged. Returns their paths.
Strings verify_tables(const Store& store, uint64_t& checked);
void clear_tables(const Store& store);

/// A file that timings_json() wrote.
Expected<std::vector<TimingTable>> read_timings_file(const std::string& path);

}  // namespace kninja
