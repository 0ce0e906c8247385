// What a tuning found, for people and for scripts.
#pragma once

#include "rules/tuning/timings.h"

namespace kninja {

struct ShapeReport {
  std::string library;
  std::string kernel;
  TunedShape shape;
  TimingTable table;    ///< One measurement for each variant that has one, in is_better() order.
  size_t variants = 0;  ///< Those whose `when` holds.
  size_t measured = 0;  ///< By this run.

  const Measurement* winner() const;
  /// "matmul for m=64,n=64".
  std::string title() const;
};

struct TuningReport {
  std::vector<ShapeReport> shapes;
  size_t compiled = 0;

  size_t measured() const;
};

/// The first row names the columns. The last column is a remark.
std::vector<Strings> report_rows(const ShapeReport& shape);
/// "1.25 ms".
std::string duration_text(double seconds);

/// Lists the ten fastest of each shape, and all that failed.
std::string report_table(const TuningReport& report);
std::string report_json(const TuningReport& report);
/// One file, with no scripts and no links.
std::string report_html(const TuningReport& report);

}  // namespace kninja
