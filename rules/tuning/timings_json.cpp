#include "rules/tuning/timings_json.h"

#include "rules/spec/json.h"

namespace kninja {
namespace {

constexpr int64_t kTimingsVersion = 1;
constexpr const char* kInductor = "inductor";

std::string compact(const llvm::json::Value& value) { return std::string(trim(json_line(value))); }
std::string text_field(std::string_view key, const std::string& text) {
  return cat("\"", key, "\": ", compact(json_string(text)));
}

std::string measurement_json(const Measurement& m) {
  Strings fields = {text_field("candidate", m.candidate),
                    text_field("status", verdict_name(m.verdict))};
  if (m.seconds > 0) fields.push_back(formatted("\"seconds\": %.9g", m.seconds));
  if (m.spread > 0) fields.push_back(formatted("\"spread\": %.4g", m.spread));
  if (m.samples > 0) fields.push_back(cat("\"samples\": ", std::to_string(m.samples)));
  if (!m.config.empty()) fields.push_back("\"config\": " + m.config);
  if (!m.detail.empty()) fields.push_back(text_field("detail", m.detail));
  if (!m.headers.empty()) fields.push_back(text_field("headers", m.headers));
  return cat("{", join(fields, ", "), "}");
}

}  // namespace

// LLVM finds these by name.
// NOLINTBEGIN(readability-identifier-naming)
static bool fromJSON(const llvm::json::Value& value, Measurement& m, llvm::json::Path path) {
  llvm::json::ObjectMapper fields(value, path);
  std::string status = "ok";
  int64_t samples = 0;
  if (!fields || !fields.map("candidate", m.candidate) || !fields.mapOptional("status", status) ||
      !fields.mapOptional("seconds", m.seconds) || !fields.mapOptional("spread", m.spread) ||
      !fields.mapOptional("samples", samples) || !fields.mapOptional("detail", m.detail) ||
      !fields.mapOptional("headers", m.headers))
    return false;
  m.samples = static_cast<uint32_t>(samples);
  const std::optional<Verdict> verdict = verdict_from_name(status);
  if (!verdict) {
    path.field("status").report("expected ok, wrong, crashed, hung or unbuilt");
    return false;
  }
  m.verdict = *verdict;
  const llvm::json::Value* config = value.getAsObject()->get("config");
  if (config == nullptr) return true;
  m.config = compact(*config);
  if (config->getAsObject() == nullptr) path.field("config").report("expected object");
  return config->getAsObject() != nullptr;
}

static bool fromJSON(const llvm::json::Value& value, TimingTable& table, llvm::json::Path path) {
  llvm::json::ObjectMapper fields(value, path);
  Problem& problem = table.problem;
  return fields && fields.map("kernel", problem.kernel) &&
         fields.mapOptional("toolchain", problem.toolchain) &&
         fields.mapOptional("device", problem.device) &&
         fields.mapOptional("shape", problem.shape) &&
         fields.mapOptional("precision", problem.precision) &&
         fields.mapOptional("tag", problem.tag) && fields.map("timings", table.measurements);
}
// NOLINTEND(readability-identifier-naming)

std::string timings_json(std::vector<TimingTable> tables) {
  std::ranges::sort(tables, {}, [](const TimingTable& table) { return table.problem.fields(); });
  std::map<std::string, HeaderDigests> headers;
  Strings problems;
  for (TimingTable& table : tables) {
    const Problem& problem = table.problem;
    headers.merge(table.headers);
    llvm::json::Object shape;
    for (const auto& [name, size] : problem.shape) shape[json_string(name)] = size;
    std::ranges::stable_sort(table.measurements, is_better);
    Strings rows;
    for (const Measurement& measurement : table.measurements)
      rows.push_back(measurement_json(measurement));
    problems.push_back(
        cat("\n  {", text_field("kernel", problem.kernel), ",\n   ",
            text_field("toolchain", problem.toolchain), ",\n   ",
            text_field("device", problem.device), ", \"shape\": ", compact(std::move(shape)), ", ",
            text_field("precision", problem.precision), ", ", text_field("tag", problem.tag),
            ",\n   \"timings\": [\n    ", join(rows, ",\n    "), "]}"));
  }
  Strings lists;
  for (const auto& [name, digests] : headers) {
    Strings rows;
    for (const auto& [path, digest] : digests)
      rows.push_back(cat("\n    ", compact(json_string(path)), ": ", compact(json_string(digest))));
    lists.push_back(cat("\n  ", compact(json_string(name)), ": {", join(rows, ","), "}"));
  }
  return cat("{\"format\": \"kninja timings\", \"version\": ", std::to_string(kTimingsVersion),
             ",\n \"problems\": [", join(problems, ","), "],\n \"headers\": {", join(lists, ","),
             "}}\n");
}

Expected<std::vector<TimingTable>> parse_timings(const std::string& file, std::string_view text) {
  const std::string what = cat("'", file, "'");
  KNINJA_ASSIGN(const llvm::json::Value value, parse_json(what, text));
  KNINJA_TRY(check_format_version(what, value, kTimingsVersion));
  llvm::json::Path::Root root("the file");
  llvm::json::ObjectMapper fields(value, root);
  std::vector<TimingTable> tables;
  std::map<std::string, HeaderDigests> headers;
  if (!fields.map("problems", tables) || !fields.mapOptional("headers", headers))
    return failure(cat(what, " is damaged: ", llvm::toString(root.getError())));
  for (size_t i = 0; i < tables.size(); ++i) {
    for (const Measurement& measurement : tables[i].measurements) {
      if (const auto list = headers.find(measurement.headers); list != headers.end())
        tables[i].headers.insert(*list);
    }
    if (!tables[i].is_sound()) {
      return failure(
          cat(what, " is damaged: problems[", std::to_string(i),
              "] has a time that is out of range, or names headers that are not listed"));
    }
    tables[i].merge({});
  }
  return tables;
}

Expected<std::string> tidy_config(std::string_view what, std::string_view text) {
  if (text.empty()) return "";
  KNINJA_ASSIGN(const llvm::json::Value value, parse_json(what, text));
  if (value.getAsObject() == nullptr) return failure(cat(what, " is not a JSON object"));
  return compact(value);
}

Expected<TimingTable> parse_best_config(const std::string& path, std::string_view text) {
  std::string_view name = file_name(path);
  name.remove_suffix(kBestConfigSuffix.size());
  TimingTable table{{cat(file_name(parent_path(path)), "/", name), kInductor}, {{"best"}}};
  KNINJA_ASSIGN(table.measurements[0].config,
                tidy_config(cat("'", path, "'"), text.empty() ? " " : text));
  return table;
}

std::optional<std::pair<std::string, std::string>> best_config_file(const TimingTable& table) {
  const std::string& name = table.problem.kernel;
  const std::vector<std::string_view> parts = split(name, "/");
  const auto is_plain = [](std::string_view part) {
    return !part.starts_with('.') && printable(part) == part;
  };
  if (table.problem.toolchain != kInductor || table.measurements.empty() || name.starts_with('/') ||
      parts.size() != 2 || !std::ranges::all_of(parts, is_plain))
    return std::nullopt;
  const Measurement& best = *std::ranges::min_element(table.measurements, is_better);
  if (best.verdict != Verdict::Ok || best.config.empty()) return std::nullopt;
  return std::pair(cat(name, kBestConfigSuffix), best.config);
}

}  // namespace kninja
