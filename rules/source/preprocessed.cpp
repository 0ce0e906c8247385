#include "rules/source/preprocessed.h"

namespace kninja {
namespace {

bool is_line_marker(std::string_view line) {
  return line.size() > 2 && line.starts_with("# ") && is_digit(line[2]) && contains(line, "\"");
}

/// The quoted file name of a marker such as: # 12 "a.h" 1 3
std::string_view quoted_file(std::string_view marker) {
  const size_t open = marker.find('"');
  return marker.substr(open, marker.rfind('"') + 1 - open);
}

}  // namespace

bool is_under_any(std::string_view path, const Strings& dirs) {
  return std::ranges::any_of(dirs, [&](const std::string& dir) {
    return path.size() > dir.size() && path.starts_with(dir) && path[dir.size()] == '/';
  });
}

Preprocessed::Preprocessed(std::string_view text, const Strings& vendor_dirs) {
  constexpr size_t kBytesPerToken = 6;
  tokens_.reserve(text.size() / kBytesPerToken);
  bool vendor = false;
  Lexer lexer(text);
  for (Token token = lexer.next(); token.kind != TokenKind::End; token = lexer.next()) {
    if (token.kind != TokenKind::Directive) {
      tokens_.push_back(token);
      vendor_.push_back(vendor);
    } else if (is_line_marker(token.text)) {
      vendor = is_under_any(quoted_file(token.text).substr(1), vendor_dirs);
    } else {
      const Directive directive = parse_directive(token);
      pragmas_.push_back({tokens_.size(),
                          directive.keyword == "pragma" ? directive.rest : directive.keyword,
                          vendor});
    }
  }
}

Strings entered_files(std::string_view text) {
  NameSet literals;
  for (size_t at = 0; (at = text.find("\n# ", at)) != std::string_view::npos;) {
    ++at;
    const std::string_view line = text.substr(at, text.find('\n', at) - at);
    if (is_line_marker(line) && line.substr(line.rfind('"') + 1).starts_with(" 1")) {
      literals.insert(quoted_file(line));
    }
  }
  Strings files;
  for (const std::string_view literal : literals) {
    if (!is_one_of(literal, {"\"<built-in>\"", "\"<command line>\"", "\"<command-line>\""})) {
      files.push_back(string_value(literal));
    }
  }
  sort_unique(files);
  return files;
}

}  // namespace kninja
