#include "rules/source/preprocessed.h"

namespace kninja {

std::optional<LineMarker> read_line_marker(std::string_view line) {
  if (line.size() <= 2 || !line.starts_with("# ") || !is_digit(line[2]) || !contains(line, "\""))
    return std::nullopt;
  const size_t open = line.find('"');
  const std::string_view flags = line.substr(line.rfind('"') + 1);
  // A line of a raw string may begin as a marker does.
  if (line.find_first_not_of("0123456789 ", 2) != open ||
      flags.find_first_not_of(" 1234\r") != std::string_view::npos)
    return std::nullopt;
  return LineMarker{line.substr(open, line.size() - flags.size() - open), flags,
                    contains(flags, "1"), contains(flags, "2"), contains(flags, "3")};
}

bool is_under_any(std::string_view path, const Strings& dirs) {
  return std::ranges::any_of(dirs, [&](const std::string& dir) {
    return path.size() > dir.size() && path.starts_with(dir) && path[dir.size()] == '/';
  });
}

Preprocessed::Preprocessed(std::string_view text, const Strings& vendor_dirs) {
  constexpr size_t kBytesPerToken = 4;
  tokens_.reserve(text.size() / kBytesPerToken);
  bool vendor = false;
  Lexer lexer(text);
  for (Token token = lexer.next(); token.kind != TokenKind::End; token = lexer.next()) {
    if (token.kind != TokenKind::Directive) {
      tokens_.push_back(token);
      vendor_.push_back(vendor);
    } else if (const std::optional<LineMarker> marker = read_line_marker(token.text)) {
      vendor = is_under_any(marker->file.substr(1), vendor_dirs);
    } else {
      const Directive directive = parse_directive(token);
      pragmas_.push_back({tokens_.size(),
                          directive.keyword == "pragma" ? directive.rest : directive.keyword,
                          vendor});
    }
  }
}

std::string Preprocessed::own_text(size_t begin, size_t end) const {
  std::string text;
  for (size_t at = begin; at < end; ++at) {
    if (!vendor_[at]) text.append(tokens_[at].text) += ' ';
  }
  return text;
}

Strings marked_files(std::string_view text, MarkerTest counts) {
  NameSet seen = {"\"<built-in>\"", "\"<command line>\"", "\"<command-line>\""};
  Strings files;
  for (size_t at = 0; (at = text.find("\n# ", at)) != std::string_view::npos;) {
    ++at;
    const std::string_view line = text.substr(at, text.find('\n', at) - at);
    const auto marker = read_line_marker(line);
    if (marker && counts(line, *marker) && seen.insert(marker->file).second)
      files.push_back(string_value(marker->file));
  }
  return files;
}

Strings entered_files(std::string_view text) {
  return marked_files(text, [](auto, const LineMarker& marker) { return marker.enters; });
}

}  // namespace kninja
