// What the store holds. The order of the fields is the stored format: see docs/cache.md.
#pragma once

#include "driver/base/digest.h"
#include "rules/link/gpu_usage.h"

namespace kninja {

/// One thing that was true when an action ran, and must still be for its output to be used.
struct Input {
  enum class Kind : uint8_t {
    Absent,    ///< No file is at `name`.
    Present,   ///< Some file is.
    Content,   ///< A file with this digest is.
    Variable,  ///< The environment variable `name` has a value with this digest.
    Status,    ///< What a test of the path shows has this digest: see status_digest().
  };

  Kind kind = Kind::Content;
  std::string name;            ///< A path is absolute or from the project's root.
  std::vector<Digest> digest;  ///< None for Absent and Present, else one.

  KNINJA_FIELDS(kind, name, digest)
};

/// Stored as a blob, so kernels with the same headers share one list and one check of it.
using Inputs = std::vector<Input>;

/// A result that was made with a prefix has this variable among its inputs, with the value
/// kPrefixesOn. So it is compiled again when prefixes are turned off, or are being verified.
inline constexpr const char* kPrefixVariable = "the use of shared prefixes";
inline constexpr const char* kPrefixesOn = "on";
/// Likewise if that prefix held template instances.
inline constexpr const char* kInstancesVariable = "the use of shared template instances";
/// Likewise if its bytes depend on how it was compiled: by a launcher, or with both a shared prefix
/// and debug information. A reproducible build passes it over.
inline constexpr const char* kVaryingBytesVariable = "the use of results whose bytes may vary";

/// What came of running a recipe once.
struct Record {
  Digest inputs;  ///< The blob of its Inputs.
  Digest output;  ///< The blob of its object or library.
  uint32_t batch_size = 1;
  uint32_t batch_position = 0;
  Strings exports;
  std::string prototypes;
  Strings diagnostics;        ///< With colours.
  std::string alone_reason;   ///< Why it was not batched.
  uint64_t microseconds = 0;  ///< Its share of the batch's time.
  uint64_t peak_memory = 0;
  GpuUsages gpu_usages;
  /// Set only by kninja 0.1.0, whose precompiled headers could change a result. Never served.
  bool used_precompiled_header = false;

  KNINJA_FIELDS(inputs, output, batch_size, batch_position, exports, prototypes, diagnostics,
                alone_reason, microseconds, peak_memory, gpu_usages, used_precompiled_header)
};

/// One named ingredient of a recipe key.
struct KeyPart {
  std::string name;
  Strings values;

  bool operator==(const KeyPart&) const = default;
  KNINJA_FIELDS(name, values)
};
using KeyParts = std::vector<KeyPart>;

// The names of the parts that are told from the rest. They are in keys, so they cannot be reworded.
inline constexpr const char* kRulesPart = "kninja's rules";
inline constexpr const char* kFlagsPart = "flags";
// These are followed by a path or a property.
inline constexpr const char* kToolPart = "tool ";
inline constexpr const char* kWrapperFilePart = "the wrapper's file ";
inline constexpr const char* kCompilerPart = "the compiler's ";

/// What a compiler built on kninja stored under a key, for the values that meet a guard.
struct GuardedEntry {
  std::string guard;
  Digest body;  ///< The blob of its payload, kernels and timings.
  double seconds = 0;
  int64_t time = 0;  ///< When it was stored.

  bool operator==(const GuardedEntry&) const = default;
  KNINJA_FIELDS(guard, body, seconds, time)
};

/// Of two entries with one guard the later stays, in the first one's place. Past a limit the first
/// entries go.
inline void merge_entries(std::vector<GuardedEntry>& entries,
                          const std::vector<GuardedEntry>& more) {
  constexpr size_t kMost = 256;
  for (const GuardedEntry& entry : more) {
    const auto same = std::ranges::find(entries, entry.guard, &GuardedEntry::guard);
    if (same == entries.end()) {
      entries.push_back(entry);
    } else if (same->time < entry.time) {
      *same = entry;
    }
    if (entries.size() > kMost) entries.erase(entries.begin());
  }
}

/// An earlier compile of a kernel of the same name: for `explain`, and to foresee its cost.
struct PastCompile {
  RecipeKey key;
  Digest setup;  ///< The blob of the KeyParts that it shared with other kernels.
  KeyParts parts;
  std::string uncached_reason;
  uint64_t microseconds = 0;
  uint64_t peak_memory = 0;

  KNINJA_FIELDS(key, setup, parts, uncached_reason, microseconds, peak_memory)
};

}  // namespace kninja
