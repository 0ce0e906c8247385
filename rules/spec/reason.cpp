#include "rules/spec/reason.h"

#include <llvm/Support/FormatVariadic.h>

#include <array>

namespace kninja {

std::string describe(const Reason& reason) {
  static constexpr std::array kWordings = {
      "",
#define KNINJA_CAUSE(name, wording) wording,
#include "rules/spec/causes.inc"
#undef KNINJA_CAUSE
  };
  return llvm::formatv(kWordings.at(static_cast<size_t>(reason.cause)), reason.subject,
                       reason.other);
}

}  // namespace kninja
