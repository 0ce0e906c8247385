// What tuning found. The order of the fields is the stored format: see docs/tuning.md.
#pragma once

#include "rules/spec/spec.h"

namespace kninja {

/// One problem on one device. For kninja's own tuning `kernel` and `toolchain` are digests.
struct Problem {
  std::string kernel;
  std::string toolchain;
  std::string device;
  Shape shape;
  std::string precision;
  std::string tag;

  bool operator==(const Problem&) const = default;
  KNINJA_FIELDS(kernel, toolchain, device, shape, precision, tag)
};

enum class Verdict : uint8_t { Ok, Wrong, Crashed, Hung, Unbuilt };
inline constexpr std::array<std::string_view, 5> kVerdictNames = {"ok", "wrong", "crashed", "hung",
                                                                  "unbuilt"};

inline std::string verdict_name(Verdict verdict) {
  return std::string(kVerdictNames.at(static_cast<size_t>(verdict)));
}

inline std::optional<Verdict> verdict_from_name(std::string_view name) {
  const auto* found = std::ranges::find(kVerdictNames, name);
  if (found == kVerdictNames.end()) return std::nullopt;
  return static_cast<Verdict>(found - kVerdictNames.begin());
}

struct Measurement {
  std::string candidate;
  std::string config;  ///< A JSON object, or empty.
  Verdict verdict = Verdict::Ok;
  double seconds = 0;  ///< Of one call, in the best sample. 0 if unknown. If it hung, the limit.
  double spread = 0;   ///< How far the median sample is above the best, as a fraction of that.
  uint32_t samples = 0;
  std::string detail;
  std::string headers;  ///< Names a list in TimingTable::headers, or is empty.
  int64_t time = 0;     ///< When it was stored. The later of two wins.

  bool operator==(const Measurement&) const = default;
  KNINJA_FIELDS(candidate, config, verdict, seconds, spread, samples, detail, headers, time)
};

/// A digest for each path, or "" where there must be no file, or "present" where any will do.
using HeaderDigests = std::map<std::string, std::string>;

/// All that is known of one problem.
struct TimingTable {
  Problem problem;
  std::vector<Measurement> measurements;  ///< By candidate, and the newest first.
  std::map<std::string, HeaderDigests> headers;
  int64_t valid_from =
      0;  ///< Measurements from before this are void, wherever they are merged from.

  /// Keeps each candidate's newest measurement under each of its last few lists of headers. The
  /// order in which tables are merged makes no difference.
  void merge(const TimingTable& other);
  /// Whether it is safe to use, as one that was decoded need not be.
  bool is_sound() const;

  bool operator==(const TimingTable&) const = default;
  KNINJA_FIELDS(problem, measurements, headers, valid_from)
};

/// Those that are right come first, the fastest of them before the rest.
bool is_better(const Measurement& a, const Measurement& b);

}  // namespace kninja
