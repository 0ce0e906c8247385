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

/// A later header of this name may be an installed copy of this one, which must declare nothing.
/// Marking this one a system header would keep the user's out of the depfiles of gcc's -MMD.
std::string yielding(const std::string& text, const std::string& guard, const std::string& name) {
  const std::string next = cat("#if __has_include_next(<", name, ">)\n#include_next <", name,
                               ">\n#else\n#define ", guard, "_ALONE\n#endif\n");
  return cat("#ifdef __clang__\n#pragma clang system_header\n#endif\n#ifdef ", guard, "_LOOKING\n",
             next, "#else\n#define ", guard, "_LOOKING\n", next, "#undef ", guard,
             "_LOOKING\n#ifdef ", guard, "_ALONE\n", text, "#endif\n#endif\n");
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
  if (!yields_as.empty()) text = yielding(text, guard, yields_as);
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
