#include "rules/batch/instances.h"

namespace kninja {
namespace {

/// Stands for the member's marker. A number follows it, as it does no renamed name's marker.
constexpr std::string_view kPointerStem = "kninja_pointer_";

/// Of the parenthesis that the declaration's last one closes.
size_t start_of_parameters(const Tokens& tokens, const Declaration& declaration) {
  size_t at = declaration.end - 1;
  for (int depth = 0; --at > declaration.begin;) {
    depth += tokens[at].is(")") ? 1 : tokens[at].is("(") ? -1 : 0;
    if (depth == 0) break;
  }
  return at;
}

/// Tokens that touched still do, since the lexer splits operators such as "==".
std::string spelling(const Tokens& tokens, size_t begin, size_t end) {
  std::string text;
  for (size_t at = begin; at < end; ++at) {
    const bool touches = at > begin && tokens[at - 1].text.data() + tokens[at - 1].text.size() ==
                                           tokens[at].text.data();
    text += cat(touches ? "" : " ", tokens[at].text);
  }
  return text;
}

}  // namespace

bool is_plain_instantiation(const Tokens& tokens, const Declaration& declaration) {
  if (declaration.names.size() != 1 || !tokens[declaration.begin].is("template") ||
      has_any(tokens, declaration.begin, declaration.end, {"{"}))
    return false;
  const Name& name = declaration.names[0];
  return name.kind == NameKind::Function && name.qualifier.empty() && tokens[name.at + 1].is("<") &&
         !has_any(tokens, declaration.begin, name.at, {"(", "[", "auto"}) &&
         tokens[declaration.end - 2].is(")") &&
         tokens[start_of_parameters(tokens, declaration) - 1].is(">");
}

std::string instance_pointers(const Body& body, const Forms& forms) {
  const Tokens& tokens = body.unit.tokens();
  std::string text;
  size_t count = 0;
  size_t done = body.begin;
  for (const Declaration& declaration : forms.declarations) {
    // What stands between declarations opens and closes the namespaces. A namespace's own
    // declaration is just its name, and one inside a function has been passed with that function.
    if (declaration.end == declaration.begin + 1 || declaration.begin < done) continue;
    text += spelling(tokens, done, declaration.begin);
    done = declaration.end;
    if (!declaration.instantiates) continue;
    const size_t name = declaration.names[0].at;
    const size_t parameters = start_of_parameters(tokens, declaration);
    text += cat(spelling(tokens, declaration.begin + 1, name), " (*", kPointerStem,
                std::to_string(count++), ")", spelling(tokens, parameters, done - 1), " =",
                spelling(tokens, name, parameters), ";");
  }
  return count == 0 ? "" : text + spelling(tokens, done, body.end);
}

std::string pointers_text(const Member& member, const std::string& marker) {
  const std::string code = member.found.instance_pointers.value_or("");
  if (code.empty()) return "";
  // The code has been preprocessed, so only the renamings are still to be applied.
  const NameSet words = identifiers_in(code);
  std::string before;
  std::string after;
  for (const std::string& word : OwnedNames(words.begin(), words.end())) {
    if (member.renamed.contains(word)) continue;
    before += cat("#pragma push_macro(\"", word, "\")\n#undef ", word, "\n");
    after += cat("#pragma pop_macro(\"", word, "\")\n");
  }
  return cat("#ifndef __CUDA_ARCH__\n", before, replace_all(code, kPointerStem, marker), "\n",
             after, "#endif\n");
}

std::optional<size_t> pointer_owner(std::string_view symbol) {
  const std::optional<size_t> member = find_marker(symbol);
  if (!member) return std::nullopt;
  const std::string marker = member_marker(*member);
  const size_t rest = symbol.find(marker) + marker.size();
  return rest < symbol.size() && is_digit(symbol[rest]) ? member : std::nullopt;
}

}  // namespace kninja
