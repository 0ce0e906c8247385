#include "rules/symbols/mangling.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/Demangle/Demangle.h>

#include "toolchains/support/text.h"

namespace kninja {

std::string demangled(const std::string& symbol) {
  return symbol.starts_with("_Z") ? llvm::demangle(symbol) : symbol;
}

std::string with_identifier_replaced(const std::string& symbol, std::string_view from,
                                     std::string_view to) {
  if (symbol == from) return std::string(to);
  if (!symbol.starts_with("_Z")) return symbol;
  return replace_all(symbol, cat(std::to_string(from.size()), from),
                     cat(std::to_string(to.size()), to));
}

std::vector<std::string_view> mangled_identifiers(std::string_view symbol) {
  std::vector<std::string_view> names;
  for (size_t at = 0; at < symbol.size(); ++at) {
    llvm::StringRef rest = symbol.substr(at);
    size_t size = 0;
    if (is_digit(rest[0]) && !rest.consumeInteger(10, size) && size > 0 && size <= rest.size())
      names.push_back(rest.take_front(size));
  }
  return names;
}

}  // namespace kninja
