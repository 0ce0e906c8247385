#include "driver/manifest/value_count.h"

#include <algorithm>

namespace kninja::manifest {
namespace {

/// Knows only enough YAML to tell where each scalar and comment ends.
class ValueCounter {
 public:
  explicit ValueCounter(std::string_view text) : text_(text) {}

  std::optional<size_t> find_excess(size_t limit) {
    while (at_ < text_.size()) {
      const size_t start = at_;
      step();
      if (count_ > limit) return start;
    }
    return std::nullopt;
  }

 private:
  static constexpr size_t kNone = std::string_view::npos;

  char peek(size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\n';
  }
  static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\n'; }
  static bool is_flow_mark(char c) {
    return c == ',' || c == '[' || c == ']' || c == '{' || c == '}';
  }
  void skip_line() { at_ = std::min(text_.find('\n', at_), text_.size()); }

  void step() {
    const char c = peek();
    if (is_blank(c)) {
      ++at_;
      if (c == '\n') line_ = at_;
      if (c == '\n' && depth_ == 0) node_column_ = kNone;
    } else if (c == '#' || (c == '%' && at_ == line_)) {
      skip_line();
    } else if (at_ == line_ && text_.substr(at_).starts_with("---") && is_blank(peek(3))) {
      at_ += 3;
    } else {
      node_column_ = std::min(node_column_, at_ - line_);
      read_token(c);
    }
  }

  void read_token(char c) {
    const bool stands_alone = is_blank(peek(1));
    if ((c == ',' && depth_ > 0) || (c == ':' && (stands_alone || depth_ > 0)) ||
        ((c == '-' || c == '?') && stands_alone)) {
      // Between two of these is an empty value, or the start of a list.
      count_ += lacks_value_ && (c == ',' || c == '-') ? 1 : 0;
      lacks_value_ = true;
      if (depth_ == 0) least_indent_ = node_column_ + 1;
      if (depth_ == 0) node_column_ = kNone;
      ++at_;
      return;
    }
    lacks_value_ = false;
    if (c == '&' || c == '!' || c == '*') {
      count_ += c == '*' ? 1 : 0;
      while (!is_blank(peek()) && !is_flow_mark(peek())) ++at_;
    } else if (c == ']' || c == '}') {
      depth_ -= depth_ > 0 ? 1 : 0;
      ++at_;
    } else {
      ++count_;
      skip_value(c);
    }
  }

  void skip_value(char first) {
    if (first == '[' || first == '{') {
      ++depth_;
      ++at_;
    } else if (first == '"' || first == '\'') {
      for (++at_; at_ < text_.size() && (peek() != first || (first == '\'' && peek(1) == '\''));)
        at_ += peek() == (first == '"' ? '\\' : '\'') ? 2 : 1;
      ++at_;
    } else if (depth_ > 0) {
      for (++at_; at_ < text_.size() && !is_flow_mark(peek()) && !ends_plain_text();) ++at_;
    } else {
      if (first == '|' || first == '>') skip_line();
      while (peek() != '\n' && !ends_plain_text()) ++at_;
      if (peek() == '\n') skip_indented_lines();
    }
  }

  bool ends_plain_text() const {
    return (peek() == ':' && is_blank(peek(1))) || (peek() == '#' && is_blank(text_[at_ - 1]));
  }

  void skip_indented_lines() {
    while (at_ < text_.size()) {
      const size_t start = std::min(text_.find_first_not_of(' ', at_ + 1), text_.size() - 1);
      if (!is_blank(text_[start]) && start - at_ - 1 < least_indent_) return;
      ++at_;
      skip_line();
    }
  }

  std::string_view text_;
  size_t at_ = 0;
  size_t line_ = 0;
  size_t depth_ = 0;            ///< Of brackets.
  size_t node_column_ = kNone;  ///< Where the key or value at hand began.
  size_t least_indent_ = 0;     ///< Of a line that goes on with the value at hand.
  bool lacks_value_ = false;
  size_t count_ = 0;
};

}  // namespace

std::optional<size_t> place_of_excess_value(std::string_view text, size_t limit) {
  return text.size() <= limit ? std::nullopt : ValueCounter(text).find_excess(limit);
}

}  // namespace kninja::manifest
