// Precompiles heads. A prefix is a record of the store like any other, with the headers as its
// inputs.
#pragma once

#include "driver/prefix/rehearser.h"

namespace kninja {

class Precompiler {
 public:
  Precompiler(const PrefixSetting& setting, const Store& store, DigestCache& digests,
              Rehearser& rehearser)
      : setting_(setting), store_(store), digests_(digests), rehearser_(rehearser) {}

  /// Both take a head whose rehearsal found no obstacle.
  Expected<std::optional<Prefix>> find(const Head& head, const Rehearsed& rehearsed,
                                       bool with_instances);
  /// Nothing if it turns out not to be usable.
  Expected<std::optional<Prefix>> make(const Head& head, const Rehearsed& rehearsed,
                                       bool with_instances);

 private:
  /// What is precompiled for a head.
  struct Form {
    std::string text;
    Strings macros;
  };
  /// The fewest lines and macros that read as the head does with all, so that most can share it.
  Expected<Form> simplest_form(const Head& head, const Rehearsed& rehearsed, bool with_instances);
  RecipeKey prefix_key(const Form& form) const;
  Expected<bool> emits_as_plain(const Prefix& prefix, const Strings& macros,
                                const std::string& scratch) const;
  Prefix described(const Head& head, const Rehearsed& rehearsed, const Strings& files) const;

  const PrefixSetting& setting_;
  const Store& store_;
  DigestCache& digests_;
  Rehearser& rehearser_;
};

}  // namespace kninja
