#include "rules/tuning/report.h"

#include "rules/spec/json.h"
#include "rules/tuning/guard.h"

namespace kninja {
namespace {

bool is_timed(const Measurement& m) { return m.verdict == Verdict::Ok && m.seconds > 0; }

size_t display_width(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
}

std::string aligned(const std::vector<Strings>& rows) {
  std::vector<size_t> widths(rows[0].size());
  for (const Strings& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], display_width(row[i]));
  }
  std::string text;
  for (const Strings& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - display_width(row[i]), ' ');
      line += cat("  ", i == 0 || i + 1 == row.size() ? row[i] + padding : padding + row[i]);
    }
    text += cat("  ", trim(line), "\n");
  }
  return text;
}

}  // namespace

const Measurement* ShapeReport::winner() const {
  const std::vector<Measurement>& all = table.measurements;
  return all.empty() || all[0].verdict != Verdict::Ok ? nullptr : all.data();
}

std::string ShapeReport::title() const { return cat(kernel, " for ", shape_label(shape.shape)); }

size_t TuningReport::measured() const {
  size_t count = 0;
  for (const ShapeReport& shape : shapes) count += shape.measured;
  return count;
}

std::string duration_text(double seconds) {
  constexpr std::array kUnits = {" s", " ms", " µs", " ns"};
  size_t unit = 0;
  for (; seconds < 1 && unit + 1 < kUnits.size(); ++unit) seconds *= 1000;
  return formatted(seconds < 10    ? "%.2f"
                   : seconds < 100 ? "%.1f"
                                   : "%.0f",
                   seconds) +
         kUnits.at(unit);
}

std::vector<Strings> report_rows(const ShapeReport& shape) {
  std::vector<Strings> rows = {{"variant", "time", "spread", "samples"}};
  if (shape.shape.flops > 0) rows[0].emplace_back("GFLOP/s");
  if (shape.shape.bytes > 0) rows[0].emplace_back("GB/s");
  rows[0].emplace_back();
  for (const Measurement& m : shape.table.measurements) {
    Strings row = {printable(m.candidate)};
    if (is_timed(m)) {
      append(row,
             {duration_text(m.seconds), m.samples > 1 ? formatted("%.1f%%", 100 * m.spread) : "",
              std::to_string(m.samples)});
      for (const double amount : {shape.shape.flops, shape.shape.bytes}) {
        const double rate = amount / m.seconds / 1e9;
        if (amount > 0) row.push_back(formatted(rate < 10 ? "%.2f" : "%.1f", rate));
      }
    }
    row.resize(rows[0].size());
    row.back() = m.verdict != Verdict::Ok ? cat(verdict_name(m.verdict), ": ", printable(m.detail))
                 : &m == shape.winner()   ? "winner"
                 : is_timed(m) ? formatted("%.2f× its time", m.seconds / shape.winner()->seconds)
                               : "";
    rows.push_back(std::move(row));
  }
  return rows;
}

std::string report_table(const TuningReport& report) {
  constexpr ptrdiff_t kShown = 10;
  std::string text;
  for (const ShapeReport& shape : report.shapes) {
    std::vector<Strings> rows = report_rows(shape);
    const ptrdiff_t right =
        std::ranges::count(shape.table.measurements, Verdict::Ok, &Measurement::verdict);
    if (right > kShown + 1) {
      Strings rest(rows[0].size());
      rest[0] = cat(std::to_string(right - kShown), " slower");
      rows.insert(rows.erase(rows.begin() + 1 + kShown, rows.begin() + 1 + right), rest);
    }
    text +=
        cat(text.empty() ? "" : "\n", shape.title(), " on ", printable(shape.table.problem.device),
            "\n", shape.variants == 0 ? "  'when' holds for no variant\n" : aligned(rows));
  }
  return text;
}

std::string report_json(const TuningReport& report) {
  llvm::json::Array shapes;
  for (const ShapeReport& shape : report.shapes) {
    llvm::json::Object sizes;
    for (const auto& [name, size] : shape.shape.shape) sizes[name] = size;
    llvm::json::Array timings;
    for (const Measurement& m : shape.table.measurements) {
      timings.push_back(llvm::json::Object{{"candidate", json_string(m.candidate)},
                                           {"status", verdict_name(m.verdict)},
                                           {"seconds", m.seconds},
                                           {"spread", m.spread},
                                           {"samples", m.samples},
                                           {"detail", json_string(m.detail)}});
    }
    const Measurement* winner = shape.winner();
    shapes.push_back(llvm::json::Object{
        {"library", shape.library},
        {"kernel", shape.kernel},
        {"device", json_string(shape.table.problem.device)},
        {"shape", std::move(sizes)},
        {"timings", std::move(timings)},
        {"winner",
         winner != nullptr ? llvm::json::Value(json_string(winner->candidate)) : nullptr}});
  }
  return json_line(llvm::json::Object{{"compiled", static_cast<int64_t>(report.compiled)},
                                      {"measured", static_cast<int64_t>(report.measured())},
                                      {"shapes", std::move(shapes)}});
}

}  // namespace kninja
