#include "driver/inputs/own_pch.h"

namespace kninja {

std::optional<Strings> first_includes(const std::string& text) {
  Strings names;
  std::multimap<std::string, std::string> macros;
  const auto add = [&](std::string_view operand) {
    const bool is_name = operand.size() > 2 && starts_with_any(operand, {"\"", "<"});
    if (is_name) names.emplace_back(operand.substr(1, operand.find_first_of("\">", 1) - 1));
    return is_name;
  };
  int depth = 0;
  bool may_be_empty = false;  // The code so far begins with a macro.
  Lexer lexer(text);
  for (Token token = lexer.next(); token.kind != TokenKind::End; token = lexer.next()) {
    if (token.kind != TokenKind::Directive) {
      may_be_empty |= macros.contains(std::string(token.text));
      if (depth == 0 && !may_be_empty) break;
      continue;
    }
    const Directive directive = parse_directive(token);
    depth += directive.opens_conditional() ? 1 : directive.keyword == "endif" ? -1 : 0;
    if (directive.keyword == "define")
      macros.emplace(directive.macro(), trim(directive.rest.substr(directive.macro().size())));
    if (!directive.includes()) continue;
    if (!add(directive.rest)) {
      const auto [first, last] = macros.equal_range(directive.rest);
      // One that nothing has defined is in a branch that is off, or after another #include.
      if (!is_identifier(directive.rest) ||
          !std::all_of(first, last, [&](const auto& macro) { return add(macro.second); }))
        return std::nullopt;
    }
    // gcc has read this one already.
    if (depth == 0 && !contains(directive.rest, "stdc-predef.h")) break;
  }
  return names;
}

std::optional<Strings> precompilable_names(const Command& command, Family family,
                                           const std::string& text) {
  const Strings forced = command.values(Meaning::ForcedInclude);
  return family == Family::Gcc && forced.empty() ? first_includes(text) : forced;
}

Strings pch_paths(const Strings& names, Family family, std::string_view beside,
                  const SearchReport& search) {
  Strings dirs = {std::string(beside)};
  if (family == Family::Gcc) {
    for (const Strings& list : search.lists) append(dirs, list);
    append(dirs, search.missing);
  }
  Strings paths;
  for (const std::string& name : names) {
    for (const std::string& dir : dirs) {
      const std::string header = tidy_path(join_path(dir, name));
      paths.push_back(header + ".gch");
      if (family != Family::Gcc) paths.push_back(header + ".pch");
    }
  }
  sort_unique(paths);
  return paths;
}

Strings observe_own_pch(Observer& observer, const std::string& root, const Strings& paths) {
  Strings found;
  for (const std::string& path : paths) {
    observer.add(path, Input::Kind::Content);
    const std::optional<Stamp> stamp = stamp_of(join_path(root, path));
    if (stamp) found.push_back(path);
    // gcc tries every file in it.
    if (stamp && !stamp->is_file()) observer.refuse({Cause::PchFolder, path});
  }
  return found;
}

}  // namespace kninja
