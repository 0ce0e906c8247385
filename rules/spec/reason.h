// Why a short cut is not taken or a result not cached, as a value. Only what people read is put
// into words.
#pragma once

#include <cstdint>

#include "toolchains/support/fields.h"
#include "toolchains/support/text.h"

namespace kninja {

enum class Cause : uint8_t {
  None,
#define KNINJA_CAUSE(name, wording) name,
#include "rules/spec/causes.inc"
#undef KNINJA_CAUSE
};

struct Reason {
  /// Not explicit, since a cause by itself is a reason.
  Reason(Cause why = Cause::None, std::string_view first = {}, std::string_view second = {})
      : cause(why), subject(first), other(second) {}

  explicit operator bool() const { return cause != Cause::None; }

  Cause cause;
  std::string subject;
  std::string other;

  KNINJA_FIELDS(cause, subject, other)
};

/// A clause such as "it defines main". Empty if there is no reason.
std::string describe(const Reason& reason);

}  // namespace kninja
