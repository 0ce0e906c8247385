// An expression as C, with the results that evaluate() gives.
#pragma once

#include "rules/spec/expression.h"

namespace kninja {

/// The body of a function of `const int64_t* v` that returns 1 if the expression holds, 0 if not,
/// and -1 where evaluate() would fail. It calls those of rules/embedded/files/guards.c. The
/// expression's first variables are `constants`, and the rest are v[0], v[1] and so on. What must
/// fail whenever it is reached is a SpanError.
Expected<std::string> guard_code(const Expression& guard, const std::vector<Value>& constants);

std::string integer_code(int64_t value);

}  // namespace kninja
