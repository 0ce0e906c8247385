#include "rules/steps/host_head.h"

#include "rules/prefix/pragmas.h"
#include "rules/source/preprocessed.h"

namespace kninja {
namespace {

constexpr std::string_view kHeadName = "kninja.head";
constexpr size_t kBytesBetweenCuts = 16384;
/// The one header that the text includes. It counts as a part of the toolchain.
constexpr std::string_view kRuntimeInclude = "#include \"crt/host_runtime.h\"";

}  // namespace

HostText::HostText(std::string_view text) : text_(text), start_(text.find('\n') + 1) {
  const std::optional<LineMarker> source = read_line_marker(text.substr(0, start_ - 1));
  if (start_ == 0 || !source) return;
  Lexer lexer(text.substr(start_));
  Pragmas pragmas;
  NameSet seen;
  int braces = 0;
  int conditionals = 0;  // cudafe++ puts device code under "#if 0".
  bool is_between = false;
  for (Token token; (token = lexer.next()).kind != TokenKind::End && !lexer.irregular();) {
    const std::string_view line = token.text;
    if (token.kind != TokenKind::Directive) {
      if (conditionals > 0) continue;
      braces += static_cast<int>(token.is("{")) - static_cast<int>(token.is("}"));
      // If this is wrong, the head does not compile.
      is_between = braces == 0 && (token.is(";") || token.is("}"));
    } else if (const std::optional<LineMarker> marker = read_line_marker(line)) {
      const auto at = static_cast<size_t>(line.data() - text.data());
      const bool is_last = marker->file == source->file;
      if (is_between && conditionals == 0 && pragmas.left_in_force().empty() &&
          (is_last || at >= (cuts_.empty() ? 0 : cuts_.back()) + kBytesBetweenCuts))
        cuts_.push_back(at);
      if (is_last) return;
      if (seen.insert(marker->file).second) files_.push_back(marker->file);
    } else if (line.starts_with("#if") || line.starts_with("#endif")) {
      conditionals += line.starts_with("#if") ? 1 : -1;
    } else if (line.starts_with("#pragma ")) {
      if (conditionals > 0) continue;
      if (!pragmas.read(line.substr(line.find(' ')))) return;
      if (!line.starts_with("#pragma GCC diagnostic ignored \"-W") ||
          pragmas.is_pushed("diagnostic"))
        continue;
      hidings_.push_back(line);
      if (files_.empty()) warning_flags_.push_back(cat("-Wno-", split(line, "\"")[1].substr(2)));
    } else if (!starts_with_any(line, {"#define ", kRuntimeInclude}) &&
               !(line.size() > 2 && is_digit(line[2]))) {
      return;
    }
  }
}

std::string_view HostText::between(size_t begin, size_t end) const {
  begin = std::max(begin, start_);
  return text_.substr(begin, end - begin);
}

std::string HostText::head(size_t cut) const {
  return cat("# 1 \"", kHeadName, "\"\n", between(0, cut));
}

std::string HostText::rest(size_t cut) const {
  std::string rest(text_.substr(0, start_));
  for (const std::string_view pragma : hidings_) {
    if (pragma.data() < text_.data() + cut) rest.append(pragma) += '\n';
  }
  return rest.append(text_.substr(cut));
}

bool HostText::is_named(size_t cut, std::string_view diagnostics) const {
  return contains(diagnostics, kHeadName) ||
         std::ranges::any_of(files_, [&](std::string_view file) {
           return file.data() < text_.data() + cut && contains(diagnostics, string_value(file));
         });
}

}  // namespace kninja
