#include "rules/source/includes.h"

#include <cstring>
#include <set>

namespace kninja {
namespace {

void scan_probes(const Directive& directive, IncludeScan& scan) {
  const std::string_view rest = directive.rest;
  const bool defines = directive.keyword == "define";
  for (size_t at = 0; (at = rest.find('(', at)) != std::string_view::npos; ++at) {
    const std::string_view callee = trim(rest.substr(0, at));
    const bool direct = callee.ends_with("__has_include") ||
                        callee.ends_with("__has_include_next") || callee.ends_with("__has_embed");
    const std::string_view argument = trim(rest.substr(at + 1));
    const std::string_view name = header_name(argument);
    // In a macro's body most quoted arguments are messages and pragmas.
    const bool plausible = !defines || direct || argument.starts_with('<') || contains(name, ".h");
    if (!name.empty() && plausible)
      (argument.starts_with('<') ? scan.probed_angled : scan.probed).emplace_back(name);
    // "#define __has_include(x) 0" asks nothing.
    scan.computed_probe |= direct && name.empty() && !(defines && callee == directive.macro());
    scan.probe_in_macro |= direct && defines && !name.empty();
  }
  if (!defines) return;
  const std::string_view value = trim(rest.substr(directive.macro().size()));
  scan.computed_probe |= is_one_of(value, {"__has_include", "__has_include_next", "__has_embed"});
  const std::string_view name = header_name(value);
  if (!name.empty() && name.size() + 2 == value.size() &&
      (value[0] == '<' || contains(name, "."))) {
    scan.named.emplace_back(name);
  }
}

/// Faster than contains() where the first character is common.
bool mentions(std::string_view text, std::string_view word) {
  return ::memmem(text.data(), text.size(), word.data(), word.size()) != nullptr;
}

bool is_plain_define(std::string_view directive) {
  return directive.starts_with("#define ") && !contains_any(directive, {"\"", "<"}) &&
         !mentions(directive, "__has");
}

void scan_token(const Token& token, IncludeScan& scan) {
  if (token.kind == TokenKind::String) {
    scan.mentions_assembler_file |= mentions_file_directive(token.text);
  } else if (token.is_identifier() && token.text.starts_with("__")) {
    scan.mentions_clock |= is_one_of(token.text, {"__DATE__", "__TIME__", "__TIMESTAMP__"});
  }
}

/// What `path` would be called in an #include that found it in `dir`.
std::string_view name_under(std::string_view path, const std::string& dir) {
  if (dir == ".") return path.starts_with('/') ? std::string_view() : path;
  const bool under = path.size() > dir.size() && path.starts_with(dir) && path[dir.size()] == '/';
  return under ? path.substr(dir.size() + 1) : std::string_view();
}

}  // namespace

std::string_view header_name(std::string_view text) {
  if (!text.starts_with('"') && !text.starts_with('<')) return {};
  const size_t end = text.find(text[0] == '"' ? '"' : '>', 1);
  return end == std::string_view::npos ? std::string_view() : text.substr(1, end - 1);
}

IncludeScan scan_includes(std::string_view text) {
  IncludeScan scan;
  for (const char* word :
       {"__FILE__", "__BASE_FILE__", "__builtin_FILE", "__builtin_source_location"})
    scan.mentions_own_path |= mentions(text, word);
  scan.mentions_system_header = mentions(text, "system_header");
  const AssemblyUse assembly = assembly_use(text);
  scan.mentions_assembler_file = assembly.names_file;
  scan.computed_assembly = assembly.is_computed;
  Lexer lexer(text);
  // Every compile pays for this on megabytes of headers, so it passes over what cannot matter.
  const bool tokens_matter = mentions(text, "__DATE__") || mentions(text, "__TIME");
  for (Token token = lexer.next(); token.kind != TokenKind::End; token = lexer.next()) {
    scan_token(token, scan);
    if (!tokens_matter) lexer.skip_plain_lines();
    if (token.kind != TokenKind::Directive) continue;
    if (!tokens_matter && !lexer.irregular() && is_plain_define(token.text)) continue;
    const Directive directive = parse_directive(token);
    scan.undefines_ndebug |= directive.keyword == "undef" && directive.rest == "NDEBUG";
    if (directive.includes() || directive.keyword == "embed") {
      const std::string_view name = header_name(directive.rest);
      scan.computed_include |= name.empty();
      if (!name.empty())
        (directive.rest.starts_with('"') ? scan.quoted : scan.angled).emplace_back(name);
    } else if (is_one_of(directive.keyword, {"if", "elif", "define"})) {
      scan_probes(directive, scan);
      if (!contains_any(directive.rest, {"__DATE", "__TIME"}) &&
          !mentions_file_directive(directive.rest))
        continue;
      for (const Token& part : tokenize(directive.rest, false)) scan_token(part, scan);
    }
  }
  return scan;
}

SearchedPaths searched_paths(const Scans& files, const SearchReport& search) {
  SearchedPaths paths;
  std::set<std::string, std::less<>> found_names;
  Strings all_dirs = search.missing;
  for (const Strings& list : search.lists) {
    append(all_dirs, list);
    for (const auto& [path, scan] : files) {
      for (size_t i = 0; i < list.size(); ++i) {
        const std::string_view name = name_under(path, list[i]);
        if (name.empty()) continue;
        found_names.emplace(name);
        for (size_t j = 0; j < i; ++j) paths.earlier.push_back(join_path(list[j], name));
        // The report does not say where in the list a missing folder would stand.
        for (const std::string& dir : search.missing) paths.earlier.push_back(join_path(dir, name));
      }
    }
  }
  sort_unique(all_dirs);

  for (const auto& [path, scan] : files) {
    const std::string_view beside = parent_path(path);
    for (const std::string& name : scan.quoted) {
      // The compiler's path for a name with ".." in it may be shorter than the folder plus the
      // name.
      if (found_names.contains(tidy_path(name)) || contains(name, "..")) {
        paths.earlier.push_back(join_path(beside, name));
      }
    }
    if (scan.computed_include) {
      for (const std::string& name : found_names) paths.computed.push_back(join_path(beside, name));
    }
    const auto look_for = [&](const Strings& names, bool is_quoted, Strings& found) {
      for (const std::string& name : names) {
        if (is_quoted) found.push_back(join_path(beside, name));
        for (const std::string& dir : all_dirs) found.push_back(join_path(dir, name));
      }
    };
    Strings& probed = scan.from_vendor ? paths.probed_by_vendor : paths.probed_by_user;
    look_for(scan.probed, true, probed);
    look_for(scan.probed_angled, false, probed);
    if (scan.from_vendor) continue;
    look_for(scan.quoted, true, paths.named);
    look_for(scan.angled, false, paths.named);
    look_for(scan.named, true, paths.named);
  }
  for (Strings* list : {&paths.earlier, &paths.computed, &paths.probed_by_user,
                        &paths.probed_by_vendor, &paths.named}) {
    for (std::string& path : *list) path = tidy_path(path);
    sort_unique(*list);
    std::erase_if(*list, [&](const std::string& path) { return files.contains(path); });
  }
  return paths;
}

Strings parse_depfile(std::string_view text) {
  Strings files;
  std::string word;
  const size_t colon = text.find(':');
  for (size_t i = colon + 1; colon != std::string_view::npos && i <= text.size(); ++i) {
    const char c = i < text.size() ? text[i] : '\n';
    const char next = i + 1 < text.size() ? text[i + 1] : '\n';
    const size_t run_end = c == '\\' ? text.find_first_not_of('\\', i) : std::string_view::npos;
    if (run_end != std::string_view::npos && run_end > i + 1 && text[run_end] == ' ') {
      word += text[++i];  // Before a space, backslashes are doubled.
    } else if ((c == '\\' && (next == ' ' || next == '#' || next == '\t')) ||
               (c == '$' && next == '$')) {
      word += text[++i];
    } else if (c == ' ' || c == '\n' || (c == '\\' && next == '\n')) {
      if (!word.empty()) files.push_back(std::exchange(word, ""));
      if (c == '\n') break;
      if (c == '\\') ++i;
    } else {
      word += c;
    }
  }
  return files;
}

Strings parse_linker_depfile(std::string_view text) {
  // After the rule, each prerequisite has a line of its own: "path:".
  Strings files;
  for (const std::string_view line :
       split(text.substr(std::min(text.find("\n\n"), text.size())), "\n")) {
    files.emplace_back(line.substr(0, line.size() - 1));
  }
  return files;
}

}  // namespace kninja
