#include "toolchains/support/error.h"

#include <cerrno>
#include <system_error>

namespace kninja {

char UsageError::ID = 0;

Error failure(const llvm::Twine& message) {
  return llvm::make_error<llvm::StringError>(message, llvm::inconvertibleErrorCode());
}

Error usage_error(const llvm::Twine& message) {
  return llvm::make_error<UsageError>(message, /*located=*/false);
}

Error system_failure(const char* action, const std::string& path) {
  const std::string cause = std::generic_category().message(errno);
  return failure(llvm::Twine("cannot ") + action + " '" + path + "': " + cause);
}

}  // namespace kninja
