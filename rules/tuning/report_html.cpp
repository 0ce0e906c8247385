// The report as a page: for each shape a bar chart of the variants, how each macro bears on the
// time, and the table.
#include <llvm/ADT/StringExtras.h>

#include "rules/spec/json.h"
#include "rules/tuning/report.h"

namespace kninja {
namespace {

constexpr const char* kHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>kninja tuning report</title>
<style>
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif; }
body { max-width: 62em; margin: 2em auto; padding: 0 1em; }
h2 { margin: 2em 0 .2em; } h3 { font-size: 1em; margin: 1em 0 .3em; } p { margin: .2em 0; }
svg { width: 100%; display: block; } svg text { fill: currentColor; font-size: 12px; }
rect { fill: #5b8fc7; } rect.best { fill: #e08a1e; } line { stroke: #8886; }
.macros { display: grid; grid-template-columns: repeat(auto-fill, minmax(18em, 1fr)); gap: 0 1.5em; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .15em .7em; text-align: right; white-space: nowrap; border-bottom: 1px solid #8884; }
tr > :first-child, tr > :last-child { text-align: left; white-space: normal; }
details { margin-top: 1em; overflow-x: auto; } summary { cursor: pointer; }
</style>
<h1>Tuning report</h1>
<p>Bars show speed as a share of the winner's, so longer is better.</p>
)";

std::string html(const std::string& text) {
  std::string result;
  llvm::raw_string_ostream out(result);
  llvm::printHTMLEscaped(json_string(text), out);
  return out.str();
}

std::string pixels(double value) { return formatted("\"%.1f\"", value); }

std::string ranking_plot(const ShapeReport& shape, const std::vector<const Measurement*>& timed) {
  constexpr double kLeft = 45;
  constexpr double kWidth = 850;
  constexpr double kBase = 170;
  constexpr double kHeight = 160;
  std::string svg = R"(<svg viewBox="0 0 900 192" role="img" aria-label="Speed of each variant">)";
  for (const double share : {0.0, 0.25, 0.5, 0.75, 1.0}) {
    const double y = kBase - kHeight * share;
    svg += cat("<line x1=\"42\" x2=\"895\" y1=", pixels(y), " y2=", pixels(y),
               "/><text x=\"38\" text-anchor=\"end\" y=", pixels(y + 4), ">",
               formatted("%.0f%%", 100 * share), "</text>");
  }
  const double step = std::min(kWidth / static_cast<double>(timed.size()), 60.0);
  for (double x = kLeft; const Measurement* m : timed) {
    const double height = kHeight * timed[0]->seconds / m->seconds;
    svg += cat("\n<rect", m == shape.winner() ? " class=\"best\"" : "", " x=", pixels(x),
               " y=", pixels(kBase - height), " width=", formatted("\"%.3f\"", 0.85 * step),
               " height=", pixels(height), "><title>", html(m->candidate), ": ",
               duration_text(m->seconds), "</title></rect>");
    x += step;
  }
  return cat(svg, "<text x=\"45\" y=\"187\">", counted(timed.size(), "variant"),
             ", the fastest first</text></svg>\n");
}

/// For each value of each macro, the fastest variant that has it.
std::string macro_plots(const std::vector<const Measurement*>& timed) {
  std::map<std::string, std::map<std::pair<int64_t, std::string>, double>> macros;
  for (const Measurement* m : timed) {
    const auto config = llvm::expectedToOptional(llvm::json::parse(m->config));
    if (!config || config->getAsObject() == nullptr) continue;
    for (const auto& [name, value] : *config->getAsObject()) {
      const auto text = value.getAsString();
      const auto number = value.getAsInteger();
      macros[name.str()].emplace(
          std::pair(number ? *number : 0, text ? text->str() : std::string(trim(json_line(value)))),
          m->seconds);
    }
  }
  std::string plots;
  for (const auto& [name, values] : macros) {
    if (values.size() < 2) continue;
    plots += cat("<div><h3>Best for each ", html(name), "</h3><svg role=\"img\" viewBox=\"0 0 290 ",
                 std::to_string(20 * values.size()), "\">");
    for (double y = 0; const auto& [value, seconds] : values) {
      const double width = 160 * timed[0]->seconds / seconds;
      plots +=
          cat("\n<text x=\"58\" text-anchor=\"end\" y=", pixels(y + 13), ">", html(value.second),
              "</text><rect", seconds == timed[0]->seconds ? " class=\"best\"" : "",
              " x=\"64\" height=\"16\" y=", pixels(y + 1), " width=", pixels(width),
              "/><text x=", pixels(69 + width), " y=", pixels(y + 13), ">", duration_text(seconds),
              "</text>");
      y += 20;
    }
    plots += "</svg></div>\n";
  }
  return cat("<div class=\"macros\">", plots, "</div>\n");
}

std::string table_html(const ShapeReport& shape, size_t failed) {
  std::string text = cat("<details", failed > 0 ? " open" : "", "><summary>",
                         std::to_string(shape.table.measurements.size()), " of ",
                         counted(shape.variants, "variant"), " tried, ", std::to_string(failed),
                         " failed</summary><table>\n");
  for (const char* tag = "<th>"; const Strings& row : report_rows(shape)) {
    text += "<tr>";
    for (const std::string& cell : row) text += tag + html(cell);
    text += "\n";
    tag = "<td>";
  }
  return text + "</table></details>\n";
}

}  // namespace

std::string report_html(const TuningReport& report) {
  std::string page = kHead;
  for (const ShapeReport& shape : report.shapes) {
    std::vector<const Measurement*> timed;
    for (const Measurement& m : shape.table.measurements) {
      if (m.verdict == Verdict::Ok && m.seconds > 0) timed.push_back(&m);
    }
    page += cat("<h2>", html(shape.title()), "</h2>\n<p>On ", html(shape.table.problem.device),
                "</p>\n");
    if (timed.empty()) {
      page += "<p>No variant is right.</p>\n";
    } else {
      const TunedShape& work = shape.shape;
      const double seconds = timed[0]->seconds;
      page += cat("<p>Winner: <b>", html(timed[0]->candidate), "</b>, ", duration_text(seconds),
                  work.flops > 0 ? formatted("; %.1f GFLOP/s", work.flops / seconds / 1e9) : "",
                  work.bytes > 0 ? formatted("; %.1f GB/s", work.bytes / seconds / 1e9) : "",
                  "</p>\n", ranking_plot(shape, timed), macro_plots(timed));
    }
    page += table_html(shape, shape.table.measurements.size() - timed.size());
  }
  return page + "</html>\n";
}

}  // namespace kninja
