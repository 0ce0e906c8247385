// The two kinds of error, and macros that pass one up to the caller.
#pragma once

#include <llvm/ADT/Twine.h>
#include <llvm/Support/Error.h>

#include <string>
#include <utility>

namespace kninja {

using llvm::Error;
using llvm::Expected;

/// What the user asked for is wrong (exit status 2), as opposed to a step that failed (1).
class UsageError : public llvm::ErrorInfo<UsageError, llvm::StringError> {
 public:
  static char ID;  // NOLINT(readability-identifier-naming): llvm::ErrorInfo requires this name.

  /// A `located` text starts with its own "file:line:column: error: " and is printed as it is.
  UsageError(const llvm::Twine& text, bool located)
      : ErrorInfo(text, llvm::inconvertibleErrorCode()), located_(located) {}

  bool located() const { return located_; }

 private:
  bool located_;
};

Error failure(const llvm::Twine& message);
Error usage_error(const llvm::Twine& message);

/// "cannot <action> '<path>': <strerror(errno)>".
Error system_failure(const char* action, const std::string& path);

}  // namespace kninja

#define KNINJA_PASTE_(a, b) a##b
#define KNINJA_PASTE(a, b) KNINJA_PASTE_(a, b)

/// Returns the llvm::Error that the expression gives, if it is one.
#define KNINJA_TRY(...)                                                  \
  do {                                                                   \
    if (::llvm::Error kninja_error = (__VA_ARGS__)) return kninja_error; \
  } while (false)

/// Unwraps an llvm::Expected into `target`, which may be a declaration, or returns its error.
#define KNINJA_ASSIGN(target, ...) \
  KNINJA_ASSIGN_(KNINJA_PASTE(kninja_result_, __LINE__), target, __VA_ARGS__)
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define KNINJA_ASSIGN_(result, target, ...) \
  auto result = (__VA_ARGS__);              \
  if (!result) return result.takeError();   \
  target = std::move(*result)
// NOLINTEND(bugprone-macro-parentheses)
