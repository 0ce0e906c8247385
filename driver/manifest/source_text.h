// A manifest's text, and errors that point into it.
#pragma once

#include <string>
#include <string_view>

#include "rules/spec/expression.h"
#include "toolchains/support/error.h"

namespace kninja::manifest {

class SourceText {
 public:
  /// Takes UTF-8, or UTF-16 that starts with a byte order mark, with any line ends.
  static Expected<SourceText> read(const std::string& path);

  /// `name` stands for the path in errors.
  static Expected<SourceText> from_bytes(const std::string& name, std::string bytes);

  /// Takes the text as it is.
  SourceText(std::string path, std::string text) : path_(std::move(path)), text_(std::move(text)) {}

  const std::string& path() const { return path_; }
  /// UTF-8 with "\n" line ends and no byte order mark. Spans count its bytes.
  std::string_view text() const { return text_; }

  /// Text that a program made may hold paths in any encoding. A file in another one is a mistake.
  bool is_file() const { return is_file_; }

  /// From 1.
  size_t line_number(size_t offset) const;
  /// The line that holds `offset`, without its end.
  Span line(size_t offset) const;

  /// "file:line:column: error: message", then the line, a caret under `span`, and the hint.
  Error error(Span span, std::string_view message, std::string_view hint = "") const;

 private:
  std::string path_;
  std::string text_;
  bool is_file_ = false;
};

}  // namespace kninja::manifest
