#include "rules/spec/span_error.h"

#include <llvm/ADT/StringRef.h>

namespace kninja {

char SpanError::ID = 0;

Error span_error(Span span, const llvm::Twine& message, std::string hint) {
  return llvm::make_error<SpanError>(span, message, std::move(hint));
}

Error with_values(Error error, const std::string& values) {
  if (values.empty()) return error;
  return llvm::handleErrors(std::move(error), [&](const SpanError& fault) {
    return span_error(fault.span, cat(fault.message(), ", with ", values), fault.hint);
  });
}

std::string in_quotes(std::string_view text) {
  constexpr size_t kMaxShown = 200;
  std::string shown = "'";
  for (const char c : text) {
    if (shown.size() > kMaxShown && (c & 0xC0) != 0x80) return shown + "...'";
    shown += static_cast<unsigned char>(c) < ' ' ? '?' : c;
  }
  return shown + "'";
}

std::optional<std::string> closest(std::string_view word, const Strings& candidates) {
  constexpr size_t kMaxLength = 256;  // The distance costs the product of the lengths.
  if (word.empty() || word.size() > kMaxLength) return std::nullopt;
  const std::string lower = llvm::StringRef(word).lower();
  size_t best = std::min((word.size() + 2) / 3 + 1, word.size());
  std::optional<std::string> found;
  for (const std::string& candidate : candidates) {
    if (candidate.size() > kMaxLength) continue;
    const std::string other = llvm::StringRef(candidate).lower();
    size_t distance = llvm::StringRef(lower).edit_distance(other);
    // Two swapped letters are one slip.
    if (distance == 2 && std::ranges::is_permutation(lower, other)) distance = 1;
    if (distance >= best) continue;
    best = distance;
    found = candidate;
  }
  return found;
}

std::string suggestion(std::string_view word, const Strings& candidates) {
  if (const auto near = closest(word, candidates)) return cat("did you mean '", *near, "'?");
  return candidates.empty() ? "" : cat("expected one of: ", join(candidates, ", "));
}

}  // namespace kninja
