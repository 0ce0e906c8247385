#include "rules/adopt/call_roots.h"

#include "rules/source/tokens.h"

namespace kninja {
namespace {

constexpr size_t kMostRoots = 10;

bool is_prefix_map(const Argument& argument) {
  return argument.meaning == Meaning::FilePrefixMap ||
         argument.meaning == Meaning::DebugPrefixMap || argument.meaning == Meaning::MacroPrefixMap;
}

bool is_keyed_path(const Argument& argument) {
  return argument.meaning == Meaning::Input || is_prefix_map(argument) ||
         (argument.has(kPathValue) && !argument.has(kWritesFile) && !argument.has(kChoosesTools) &&
          argument.meaning != Meaning::Output && argument.meaning != Meaning::DepfilePath);
}

std::string path_of(const Argument& argument) {
  return is_prefix_map(argument) ? argument.value.substr(0, argument.value.find('='))
                                 : argument.value;
}

/// pip unpacks a package one level down, into a folder whose name ends in 32 hex digits.
std::string temporary_root(std::string_view path, const std::string& temp) {
  if (!is_within(path, temp)) return "";
  const std::vector<std::string_view> parts = split(path.substr(temp.size()), "/");
  if (parts.empty()) return "";
  constexpr size_t kDigits = 32;
  const bool deeper = parts.size() > 1 && parts[1].size() > kDigits &&
                      parts[1].find_first_not_of("0123456789abcdef", parts[1].size() - kDigits) ==
                          std::string::npos;
  return join_path(temp, deeper ? join_path(parts[0], parts[1]) : parts[0]);
}

std::string mark(size_t root) { return {'\0', static_cast<char>('0' + root)}; }

/// Whether a path that follows would be the rest of a longer one. A colour's code ends in a letter.
bool ends_within_path(std::string_view text) {
  if (text.empty() || !(is_word_char(text.back()) || contains("./-+", {&text.back(), 1})))
    return false;
  const size_t code = text.substr(0, text.size() - 1).find_last_not_of("0123456789;");
  return code == std::string_view::npos || !text.substr(0, code + 1).ends_with("\x1b[");
}

}  // namespace

bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || path[folder.size()] == '/' || folder.ends_with('/'));
}

CallRoots::CallRoots(const Command& command, const Surroundings& where) {
  Strings paths;
  Strings searched;
  for (const Argument& argument : command.arguments()) {
    if (!is_keyed_path(argument) || !argument.value.starts_with('/')) continue;
    paths.push_back(path_of(argument));
    if (is_prefix_map(argument)) continue;
    const bool is_file = argument.meaning == Meaning::Input || argument.has(kReadsFile) ||
                         argument.meaning == Meaning::ForcedInclude ||
                         argument.meaning == Meaning::ForcedMacros;
    searched.push_back(tidy_path(is_file ? parent_path(argument.value) : argument.value));
  }
  for (const std::string& path : paths) {
    Strings candidates = where.working;
    append(candidates, where.bases);
    append(candidates, where.environments);
    candidates.push_back(temporary_root(path, where.temp));
    std::string best;
    for (const std::string& root : candidates) {
      // A header in it could also be reached from a folder above, by a name that includes its own.
      const bool is_searched_from_above = std::ranges::any_of(
          searched, [&](const std::string& dir) { return dir != root && is_within(root, dir); });
      if (root.size() > std::max<size_t>(best.size(), 1) && is_within(path, root) &&
          !is_searched_from_above)
        best = root;
    }
    if (!best.empty() && std::ranges::count(folders_, best) == 0 && folders_.size() < kMostRoots)
      folders_.push_back(best);
  }
}

std::string CallRoots::hide_path(std::string_view path) const {
  std::optional<size_t> best;
  for (size_t i = 0; i < folders_.size(); ++i) {
    if (is_within(path, folders_[i]) && (!best || folders_[i].size() > folders_[*best].size()))
      best = i;
  }
  return best ? cat(mark(*best), path.substr(folders_[*best].size())) : std::string(path);
}

std::string CallRoots::hide_all(std::string_view text) const {
  Strings longest_first = folders_;
  std::ranges::sort(longest_first, std::greater());
  std::string hidden(text);
  for (const std::string& folder : longest_first)
    hidden = replace_all(hidden, folder + "/", hide_path(folder) + "/");
  return hidden;
}

std::string CallRoots::hide_in_message(std::string_view text) const {
  std::string hidden;
  size_t done = 0;
  for (size_t at = 0; (at = text.find('/', at)) != std::string_view::npos; ++at) {
    size_t length = 0;
    for (const std::string& folder : folders_) {
      if (text.substr(at).starts_with(folder) && text.substr(at + folder.size(), 1) == "/")
        length = std::max(length, folder.size());
    }
    if (length == 0 || ends_within_path(text.substr(0, at))) continue;
    hidden += cat(text.substr(done, at - done), hide_path(text.substr(at, length)));
    at = done = at + length;
  }
  return cat(hidden, text.substr(done));
}

std::string CallRoots::hide_includes(std::string_view source, Strings& hidden) const {
  constexpr std::string_view kStart = "#include \"";
  if (!contains(source, cat(kStart, "/")) || contains(source, {"\0", 1}))
    return std::string(source);
  std::string text;
  size_t done = 0;
  Lexer lexer(source);
  for (Token token = lexer.next(); token.kind != TokenKind::End; token = lexer.next()) {
    if (token.kind != TokenKind::Directive || !token.text.starts_with(kStart)) continue;
    const std::string_view rest = token.text.substr(kStart.size());
    const std::string_view path = rest.substr(0, rest.find('"'));
    if (hide_path(path) == path || contains(path, "\\")) continue;
    const size_t at = path.data() - source.data();
    text += cat(source.substr(done, at - done), hide_path(path));
    done = at + path.size();
    hidden.emplace_back(path);
  }
  return cat(text, source.substr(done));
}

std::string CallRoots::show(std::string_view text) const {
  std::string shown(text);
  for (size_t i = 0; i < folders_.size() && contains(shown, {"\0", 1}); ++i)
    shown = replace_all(shown, mark(i), folders_[i]);
  return shown;
}

std::string CallRoots::key_text(const Argument& argument) const {
  std::string words = shell_join(argument.words);
  if (is_keyed_path(argument)) {
    const std::string path = path_of(argument);
    const std::string hidden = hide_path(path);
    if (hidden == path) return words;
    return cat(argument.via, argument.name, " ", hidden, argument.value.substr(path.size()));
  }
  // A macro's value may be part of the result, or name a header. So its root must be the same too.
  const std::string hidden = hide_all(words);
  return hidden == words ? words : cat(words, " as ", hidden);
}

Strings mapped_forms(const Command& command, Meaning kind, const std::string& path) {
  Strings forms;
  for (const Argument& argument : command.arguments()) {
    if (argument.meaning != kind && argument.meaning != Meaning::FilePrefixMap) continue;
    const std::string from = path_of(argument);
    if (std::ranges::count(argument.value, '=') == 1 && path.starts_with(from))
      forms.push_back(argument.value.substr(from.size() + 1) + path.substr(from.size()));
  }
  return forms;
}

}  // namespace kninja
