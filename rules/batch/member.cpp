#include "rules/batch/member.h"

#include <charconv>
#include <unordered_map>

namespace kninja {
namespace {

constexpr std::string_view kMarkerStem = "kninja_m";

struct Marker {
  size_t begin;
  size_t end;
  size_t index;
};

std::optional<Marker> next_marker(std::string_view text) {
  const char* last = text.data() + text.size();
  for (size_t at = 0; (at = text.find(kMarkerStem, at)) != std::string_view::npos; ++at) {
    size_t index = 0;
    const auto [end, error] = std::from_chars(text.data() + at + kMarkerStem.size(), last, index);
    if (error == std::errc() && end != last && *end == '_') {
      return Marker{at, static_cast<size_t>(end + 1 - text.data()), index};
    }
  }
  return std::nullopt;
}

using Users = std::unordered_map<std::string_view, size_t>;

void rename_shared_names(Member& member, const Users& mentions, const Users& declarers, bool is_c) {
  member.renamed.clear();
  for (const auto& [name, renaming] : member.owned) {
    // In C++ a name is seen only by members that declare it, unless a header declares it for all.
    const bool prototyped = member.prototyped.contains(name);
    if ((is_c || prototyped ? mentions : declarers).at(name) == 1) continue;
    if (prototyped) {
      member.obstacle =
          cat("it defines '", name, "', which a header declares and another kernel uses");
    } else if (renaming == Renaming::Never) {
      member.obstacle =
          cat("another kernel also has the name '", name, "', and it depends on that spelling");
    }
    member.renamed.insert(name);
  }
}

/// A declaration cannot be renamed, so the members that make one must agree. In C it also stays in
/// scope, where it would make good a later member's use of an undeclared name.
void check_imports(const Members& members, bool is_c) {
  std::unordered_map<std::string_view, std::string_view> declared;
  for (Member* member : members) {
    for (const std::string& name : member->mentioned) {
      const auto earlier = declared.find(name);
      if (earlier == declared.end() || member->owned.contains(name)) continue;
      const auto own = member->imported.find(name);
      if (own == member->imported.end() ? is_c : own->second != earlier->second) {
        member->obstacle = cat("another kernel declares '", name, "' differently");
      }
    }
    if (member->obstacle.empty()) declared.insert(member->imported.begin(), member->imported.end());
  }
}

}  // namespace

std::string member_marker(size_t index) { return cat(kMarkerStem, std::to_string(index), "_"); }

std::optional<size_t> find_marker(std::string_view text) {
  const auto marker = next_marker(text);
  return marker ? std::optional(marker->index) : std::nullopt;
}

std::string without_markers(std::string_view text) {
  std::string plain;
  while (const auto marker = next_marker(text)) {
    // Inside a mangled name it is preceded by its length, and tells two variants apart.
    const bool mangled = marker->begin > 0 && is_digit(text[marker->begin - 1]);
    plain += text.substr(0, mangled ? marker->end : marker->begin);
    text.remove_prefix(marker->end);
    if (text.starts_with("::")) text.remove_prefix(2);
  }
  return plain.append(text);
}

void resolve_names(const Members& members, Language language) {
  Users mentions;
  Users declarers;
  for (const Member* member : members) {
    for (const std::string& name : member->mentioned) ++mentions[name];
    for (const auto& [name, renaming] : member->owned) ++declarers[name];
    for (const auto& [name, text] : member->imported) ++declarers[name];
  }
  const bool is_c = language == Language::C;
  for (Member* member : members) rename_shared_names(*member, mentions, declarers, is_c);
  check_imports(members, is_c);
}

}  // namespace kninja
