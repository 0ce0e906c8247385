#include "rules/object/mangling.h"

#include <llvm/Demangle/Demangle.h>

#include <charconv>

#include "toolchains/text.h"

namespace kninja {
namespace {

/// The length of the "<length><identifier>" that starts `text`, or 0.
size_t source_name_length(std::string_view text) {
  size_t length = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), length).ptr;
  const size_t digits = end - text.data();
  return length > 0 && length <= text.size() - digits ? digits + length : 0;
}

/// Rewrites a name without its first component. That component is the first candidate for
/// substitution, "S_", so each later one moves down by one.
class Unnester {
 public:
  Unnester(std::string_view symbol, std::string_view space)
      : rest_(symbol), space_(cat(std::to_string(space.size()), space)) {}

  std::optional<std::string> run() {
    while (!rest_.empty()) {
      if (!step()) return std::nullopt;
    }
    return out_;
  }

 private:
  void copy(size_t length) {
    out_ += rest_.substr(0, length);
    rest_.remove_prefix(std::min(length, rest_.size()));
  }

  bool step() {
    if (is_digit(rest_[0])) {
      const size_t length = source_name_length(rest_);
      copy(length);
      return length > 0;
    }
    if (rest_[0] == 'N') return nested_name();
    if (rest_[0] == 'S') return substitution();
    if (starts_with_any(rest_, {"Dv", "DF", "A", "T"})) {
      copy(std::min(rest_.find('_'), rest_.size()) + 1);
    } else if (rest_[0] == 'L') {
      copy(std::min(rest_.find('E'), rest_.size()) + 1);
    } else {
      copy(rest_[0] == 'D' || rest_[0] == 'C' ? 2 : 1);
    }
    return true;
  }

  bool nested_name() {
    const size_t head = std::min(rest_.find_first_not_of("rVKRO", 1), rest_.size());
    const std::string_view inner = rest_.substr(head);
    const size_t first = inner.starts_with(space_) ? space_.size()
                         : inner.starts_with("S_") ? 2
                                                   : 0;
    if (first == 0) {
      copy(head);
      return true;
    }
    const size_t second = source_name_length(inner.substr(first));
    const std::string_view after = inner.substr(first + second);
    if (second == 0 || starts_with_any(after, {"I", "B"})) return false;
    const bool single = after.starts_with('E');
    out_ += cat(single ? "" : rest_.substr(0, head), inner.substr(first, second));
    rest_ = after.substr(single ? 1 : 0);
    return true;
  }

  bool substitution() {
    if (rest_.size() < 2 || rest_[1] == '_') return false;
    if (rest_[1] >= 'a') {
      copy(2);
      return true;
    }
    constexpr std::string_view kDigits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const size_t number = kDigits.find(rest_[1]);
    if (number == std::string_view::npos || !rest_.substr(2).starts_with('_')) return false;
    out_ += cat("S", number == 0 ? "" : kDigits.substr(number - 1, 1), "_");
    rest_.remove_prefix(3);
    return true;
  }

  std::string_view rest_;
  std::string space_;
  std::string out_;
};

}  // namespace

std::string demangled(const std::string& symbol) {
  return symbol.starts_with("_Z") ? llvm::demangle(symbol) : symbol;
}

std::optional<std::string> outside_namespace(const std::string& symbol, std::string_view space) {
  const std::string prefix = cat(space, "::");
  const std::string readable = demangled(symbol);
  if (!symbol.starts_with("_ZN") || !readable.starts_with(prefix)) return std::nullopt;
  const std::string expected = replace_all(readable, prefix, "");
  if (is_identifier(expected)) return expected;  // A global variable's name is not mangled.
  auto result = Unnester(symbol, space).run();
  return result && demangled(*result) == expected ? result : std::nullopt;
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
