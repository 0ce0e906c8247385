// Gives a source the shared prefix that suits it, and makes one when that would repay.
//
// Nothing here fails a compile: whatever goes wrong, the source is compiled without a prefix.
#pragma once

#include "driver/prefix/precompiler.h"
#include "rules/prefix/demand.h"
#include "rules/spec/spec.h"

namespace kninja {

bool used_prefix(const Lookup& lookup, const Record& record);

struct PrefixSource {
  std::string name;
  std::string path;  ///< Empty for text that has no file.
  std::string_view text;
  std::vector<Macro> macros;      ///< Its own, which the setting need not have.
  const Command* call = nullptr;  ///< If set, its macros stand in place of the setting's.
  bool follows = false;           ///< See Demand::Source.
};

/// Preprocesses a source with a prefix loaded, which gives all that follows the prefix.
using ReadRest = std::function<Expected<ProcessResult>(const Prefix&)>;

class Prefixes {
 public:
  /// The setting passes can_use_prefixes().
  Prefixes(PrefixSetting setting, const Store& store, DigestCache& digests);

  /// Says that these are about to be compiled, `jobs` at a time. Even the first can then make a
  /// prefix. One with no text is read from its path.
  void announce(const std::vector<PrefixSource>& sources, unsigned jobs);

  /// Call it holding a job slot, since it may run the compiler.
  std::optional<Prefix> choose(const PrefixSource& source, ReadRest read_rest);
  /// After the compile that choose() was for: it had to be done again without the prefix, or it had
  /// none and read so many bytes.
  void note_misfire(const Prefix& prefix);
  void note_size(uint64_t header_size);

  /// Of the source of the last choose().
  bool is_edited() const { return source_.edits > 0; }
  bool has_earlier_sharers() const;
  /// Makes the prefix that a few compiles of this source would repay, unless it is there.
  void prepare_for_edits(const PrefixSource& source);

 private:
  const std::string* read(const std::string& path);
  Demand::Source describe(const PrefixSource& source, const std::vector<Head>& heads) const;
  std::map<uint64_t, uint32_t> heads_beside(const std::string& path);
  void update(const std::function<void(Demand&)>& change);
  void refuse(uint64_t head, int64_t lasts);
  Expected<Rehearsed> rehearse(size_t head);
  bool suits(const Prefix& prefix) const;
  Expected<std::optional<Prefix>> find(const Head& head, const Rehearsed& rehearsed);
  Expected<std::optional<Prefix>> find_or_make(const Head& head, const Rehearsed& rehearsed);
  Expected<std::optional<Prefix>> find_made();
  Expected<std::optional<Prefix>> make_better(const Demand::Moment& moment);
  std::optional<Prefix> provide(Demand::Moment moment);

  PrefixSetting setting_;
  const Store& store_;
  Rehearser rehearser_;
  Precompiler precompiler_;
  HeadSearch search_;
  std::map<std::string, std::optional<std::string>> starts_;
  Demand demand_;
  Demand::Source source_;
  std::vector<Head> heads_;
  ReadRest read_rest_;  ///< Empty if no source is about to be compiled.
};

}  // namespace kninja
