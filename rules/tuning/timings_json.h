// Timings as JSON to commit, and as Inductor's .best_config files.
#pragma once

#include "rules/tuning/timings.h"
#include "toolchains/support/error.h"

namespace kninja {

/// One line for each measurement, the winner first, in an order that depends on the content alone.
std::string timings_json(std::vector<TimingTable> tables);
/// `file` starts each error.
Expected<std::vector<TimingTable>> parse_timings(const std::string& file, std::string_view text);

/// A config with its keys in order and no spaces. An error unless it is a JSON object, or empty.
Expected<std::string> tidy_config(std::string_view what, std::string_view text);

inline constexpr std::string_view kBestConfigSuffix = ".best_config";

/// The kernel is named by the file's name and that of its folder, as in Inductor's cache.
Expected<TimingTable> parse_best_config(const std::string& path, std::string_view text);
/// The file's path from Inductor's cache folder and its text. Nothing for another tuner's table.
std::optional<std::pair<std::string, std::string>> best_config_file(const TimingTable& table);

}  // namespace kninja
