#include "rules/symbols/mangling.h"

#include <llvm/Demangle/Demangle.h>

#include <charconv>

#include "toolchains/support/text.h"

namespace kninja {
namespace {

/// The length of the "<length><identifier>" that starts `text`, or 0.
size_t source_name_length(std::string_view text) {
  size_t length = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), length).ptr;
  const size_t digits = end - text.data();
  return length > 0 && length <= text.size() - digits ? digits + length : 0;
}

}  // namespace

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
    const std::string_view name = symbol.substr(at, source_name_length(symbol.substr(at)));
    if (const size_t start = name.find_first_not_of("0123456789");
        start != std::string_view::npos) {
      names.push_back(name.substr(start));
    }
  }
  return names;
}

}  // namespace kninja
