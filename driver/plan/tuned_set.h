// Names the tuning problems of a variant set, and finds the results that still hold for it.
#pragma once

#include "driver/plan/setups.h"
#include "driver/store/lookup.h"
#include "rules/tuning/descent.h"

namespace kninja {

/// The model of what would run the set's harness here. Empty if that is a GPU and there is none.
std::string local_device(const VariantSet& set, const Environment& environment);

/// The JSON files that KNINJA_TIMINGS lists.
Expected<std::vector<TimingTable>> shipped_tables(const Environment& environment);

class TunedSet {
 public:
  /// The set has `tune`. It and the library must outlive the result.
  static Expected<TunedSet> create(const LibrarySpec& library, const VariantSet& set,
                                   const std::string& device, SetupMaker& setups,
                                   const std::string& root, const Environment& environment);

  /// For each variant whose `when` holds, its newest measurement whose headers are as they were:
  /// from the store, or else from a shipped file. Their lists of headers are added to `headers`.
  Standings standings(size_t shape, const Store& store, Lookup& lookup,
                      std::map<std::string, HeaderDigests>& headers) const;

  /// The variants that a search would measure next. None once it has ended.
  std::vector<size_t> unmeasured(size_t shape, const Standings& standings, Search search) const;

  /// With its candidate and config set.
  Measurement blank(size_t variant) const;

  std::vector<Problem> problems;            ///< One for each shape.
  std::vector<std::vector<bool>> eligible;  ///< By shape, then by variant.

 private:
  const VariantSet* set_ = nullptr;
  const KernelSpec* variants_ = nullptr;
  std::map<std::string, size_t> variant_of_config_;
  std::map<Digest, std::vector<TimingTable>> shipped_;  ///< By problem.
};

}  // namespace kninja
