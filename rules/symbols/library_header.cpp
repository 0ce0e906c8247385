#include "rules/symbols/library_header.h"

namespace kninja {
namespace {

/// Of a prototype, or of the comment that stands for one. Otherwise empty.
std::string_view function_in(std::string_view line) {
  const size_t end = line.starts_with("/* ") ? line.find(" is exported") : line.find('(');
  if (end == std::string_view::npos || starts_with_any(line, {" ", "static ", "extern "}))
    return "";
  const size_t begin = line.find_last_of(" *", end - 1) + 1;
  return line.substr(begin, end - begin);
}

}  // namespace

std::string library_header(const std::string& library, const std::string& declarations,
                           const std::string& yields_as) {
  std::string guard = "KNINJA_";
  for (const char c : library)
    guard += is_word_char(c) ? std::string(1, c) : cat("_", std::to_string(c), "_");
  std::string text = cat("#ifndef ", guard, "_H\n#define ", guard, "_H\n\n",
                         "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n\n",
                         "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n");
  for (const char* stream : {"struct CUstream_st", "struct ihipStream_t"}) {
    if (contains(declarations, stream)) text += cat(stream, ";\n");
  }
  text += cat(declarations, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
  if (!yields_as.empty()) {
    text = cat("#pragma GCC system_header\n#if __has_include_next(<", yields_as, ">)\n",
               "#include_next <", yields_as, ">\n#else\n", text, "#endif\n");
  }
  return cat(kHeaderMark, library, ". Edits are lost. */\n", text);
}

std::string without_functions(std::string_view declarations,
                              const std::function<bool(std::string_view)>& is_hidden) {
  std::string kept;
  while (!declarations.empty()) {
    const size_t end = std::min(declarations.find('\n'), declarations.size() - 1);
    const std::string_view line = declarations.substr(0, end + 1);
    if (!is_hidden(function_in(line))) kept += line;
    declarations.remove_prefix(line.size());
  }
  return kept;
}

}  // namespace kninja
