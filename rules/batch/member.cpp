#include "rules/batch/member.h"

#include <charconv>
#include <unordered_map>

#include "rules/symbols/mangling.h"

namespace kninja {
namespace {

constexpr std::string_view kMarkerStem = "kninja_m";

/// An instance takes about as long as its headers or longer, so more would save little, and need
/// the memory of all at once.
constexpr size_t kMostWithInstances = 8;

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

std::string_view without_stub(std::string_view word) {
  return word.substr(word.starts_with(kLaunchStub) ? kLaunchStub.size() : 0);
}

/// Members, and the words that decide who may join them.
class CompatibleSet {
 public:
  bool try_add(Member* member) {
    const Findings& found = member->found;
    OwnedNames fixed;
    for (const auto& [name, renaming] : found.owned) {
      if (renaming == Renaming::Never) fixed.insert(name);
    }
    if (!members.empty() && found.opening != members[0]->found.opening) {
      refusal = Cause::OtherUsings;
      return false;
    }
    if (!members.empty() && found.launch_alignments != members[0]->found.launch_alignments) {
      refusal = Cause::OtherAlignment;
      return false;
    }
    if (!admits_instances(found)) {
      refusal = Cause::Instantiation;
      return false;
    }
    const auto clash = std::ranges::find_if(found.mentioned, [&](const std::string& word) {
      const auto opened = found.namespaces.find(word);
      const bool opens = opened != found.namespaces.end();
      if (const auto other = namespaces_.find(word); other != namespaces_.end())
        return !opens || fixed_.contains(word) || fixed.contains(word) || !opened->second ||
               opened->second != other->second;
      return fixed_.contains(word) ||
             ((opens || fixed.contains(word)) && mentioned_.contains(word));
    });
    if (clash != found.mentioned.end()) {
      refusal = {Cause::FixedName, *clash};
      return false;
    }
    members.push_back(member);
    instantiated_.insert(found.instantiated.begin(), found.instantiated.end());
    with_instances_ += found.instantiated.empty() ? 0 : 1;
    namespaces_.insert(found.namespaces.begin(), found.namespaces.end());
    for (const std::string& word : found.mentioned) {
      if (!found.namespaces.contains(word)) mentioned_.insert(word);
      if (fixed.contains(word)) fixed_.insert(word);
    }
    return true;
  }

  Members members;
  Reason refusal;  ///< Why the last one was turned away.

 private:
  /// A member that uses a template could get another's instance, which alone it would only import.
  bool admits_instances(const Findings& found) const {
    const auto is_used_here = [&](const std::string& name) {
      return mentioned_.contains(name) || namespaces_.contains(name);
    };
    const auto is_used_there = [&](const std::string& name) {
      return found.mentioned.contains(name);
    };
    return (found.instantiated.empty() || with_instances_ < kMostWithInstances) &&
           std::ranges::none_of(found.instantiated, is_used_here) &&
           std::ranges::none_of(instantiated_, is_used_there);
  }

  OwnedNames instantiated_;
  size_t with_instances_ = 0;
  NameSet fixed_;
  decltype(Findings::namespaces) namespaces_;
  NameSet mentioned_;  ///< By a member that does not open it as a namespace.
};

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
  }
  return plain.append(text);
}

std::vector<Members> compatible_sets(const Members& members) {
  std::vector<CompatibleSet> sets;
  for (Member* member : members) {
    if (std::ranges::any_of(sets, [&](CompatibleSet& set) { return set.try_add(member); }))
      continue;
    const Reason refusal = sets.empty() ? Reason() : sets[0].refusal;
    sets.emplace_back().try_add(member);
    sets.back().refusal = refusal;
  }
  std::vector<Members> result;
  for (CompatibleSet& set : sets) {
    if (set.members.size() == 1) set.members[0]->obstacle = set.refusal;
    result.push_back(std::move(set.members));
  }

  return result;
}

std::vector<Renamings> needed_renamings(const Members& members) {
  std::unordered_map<std::string_view, size_t> mentions;
  for (const Member* member : members) {
    for (const std::string& word : member->found.mentioned) ++mentions[word];
  }
  std::vector<Renamings> needed;
  for (const Member* member : members) {
    std::erase_if(needed.emplace_back(member->found.owned),
                  [&](const auto& entry) { return mentions[entry.first] < 2; });
  }
  return needed;
}

Owners::Owners(const Members& members) : members_(members) {
  for (size_t i = 0; i < members.size(); ++i) {
    for (const auto& [name, renaming] : members[i]->found.owned) {
      if (!members[i]->renamed.contains(name)) kept_.emplace(name, i);
    }
  }
}

std::optional<size_t> Owners::of_symbol(const std::string& symbol) const {
  if (const auto index = find_marker(symbol); index && *index < members_.size()) return index;
  // gcc calls a copy of a function "name.part.0", and a static variable inside one "name.0".
  const size_t dot = std::min(symbol.find('.'), symbol.size());
  const std::string whole = symbol.substr(0, dot);
  if (!symbol.starts_with("_Z")) {
    const auto kept = kept_.find(without_stub(whole));
    const bool is_inner = dot + 1 < symbol.size() && is_digit(symbol[dot + 1]);
    return kept == kept_.end() || is_inner ? std::nullopt : std::optional(kept->second);
  }
  for (const std::string_view word : mangled_identifiers(whole)) {
    const auto kept = kept_.find(without_stub(word));
    if (kept == kept_.end()) continue;
    const std::string name = demangled(whole);
    return name == whole ? kept->second : of_demangled(name);
  }
  return std::nullopt;
}

std::optional<size_t> Owners::of_demangled(std::string_view name) const {
  if (const auto index = find_marker(name); index && *index < members_.size()) return index;
  const std::string text = replace_all(name, "(anonymous namespace)::", "");
  const Tokens tokens = tokenize(text, false);
  for (size_t at = 0; at < tokens.size(); ++at) {
    const auto kept = kept_.find(without_stub(tokens[at].text));
    if (kept == kept_.end()) continue;
    // The headers may have the same word in a namespace or a class of theirs.
    const bool is_scoped =
        at > 1 && tokens[at - 1].is("::") && !tokens[at - 2].text.starts_with("_INTERNAL_");
    if (!is_scoped ||
        members_[kept->second]->found.places.contains(cat(tokens[at - 2].text, "::", kept->first)))
      return kept->second;
  }
  return std::nullopt;
}

}  // namespace kninja
