// Errors that point into a text of the user's, and the words that go with them.
#pragma once

#include <optional>

#include "toolchains/support/error.h"
#include "toolchains/support/text.h"

namespace kninja {

/// A range of bytes in a text.
struct Span {
  size_t offset = 0;
  size_t size = 0;
};

/// A fault at one place in an expression or a pattern. The caller knows where that text stands.
class SpanError : public llvm::ErrorInfo<SpanError, llvm::StringError> {
 public:
  static char ID;  // NOLINT(readability-identifier-naming): llvm::ErrorInfo requires this name.

  SpanError(Span span, const llvm::Twine& message, std::string hint)
      : ErrorInfo(message, llvm::inconvertibleErrorCode()), span(span), hint(std::move(hint)) {}

  Span span;
  std::string hint;  ///< What to do about it, or empty.
};

Error span_error(Span span, const llvm::Twine& message, std::string hint = "");
/// Adds to a SpanError the values for which an expression failed, if there are any.
Error with_values(Error error, const std::string& values);

/// The user's text as a message shows it: in single quotes, on one line, clipped if long.
std::string in_quotes(std::string_view text);
/// The candidate that `word` is most likely a misspelling of, if one is close.
std::optional<std::string> closest(std::string_view word, const Strings& candidates);
/// "did you mean 'x'?" if a candidate is close, else "expected one of: x, y".
std::string suggestion(std::string_view word, const Strings& candidates);

}  // namespace kninja
