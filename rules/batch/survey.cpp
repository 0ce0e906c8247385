#include "rules/batch/survey.h"

#include "rules/batch/own_names.h"
#include "rules/batch/text.h"
#include "rules/symbols/exports.h"

namespace kninja {
namespace {

/// A macro could also have changed a string, a pasted word or the branch of an #if.
bool differs_only_by_renaming(const Body& plain, const Body& trial, const Renamings& renamed,
                              const std::string& marker) {
  if (plain.end - plain.begin != trial.end - trial.begin) return false;
  const Tokens& tokens = plain.unit.tokens();
  for (size_t at = plain.begin; at < plain.end; ++at) {
    const auto renaming =
        tokens[at].is_identifier() ? renamed.find(tokens[at].text) : renamed.end();
    const bool changes = renaming != renamed.end() &&
                         (renaming->second == Renaming::ByMacro || !is_qualified(tokens, at));
    const Token& tried = tokens[trial.begin + at - plain.begin];
    if (changes ? !tried.is(cat(marker, tokens[at].text)) : !tried.is(tokens[at].text))
      return false;
  }
  return true;
}

bool can_be_own(std::string_view word) {
  return !word.starts_with("__") && !is_builtin_type(word) && !is_specifier(word) &&
         !is_annotation(word) &&
         !is_one_of(word, {"operator", "defined", "_Pragma", "decltype", "sizeof", "requires",
                           "and", "or", "not", "xor", "compl", "bitand", "bitor", "and_eq", "or_eq",
                           "not_eq", "xor_eq"});
}

bool stands_qualified(std::string_view text, std::string_view word) {
  for (size_t at = 0; (at = find_word(text, word, at)) != std::string_view::npos; ++at) {
    const std::string_view before = text.substr(0, at);
    if (before.ends_with("::") || before.ends_with('.') || before.ends_with("->")) return true;
  }
  return false;
}

}  // namespace

OwnedNames poison_in_headers(std::string_view output) {
  const std::string_view text = output.substr(0, output.find(kMemberBegin));
  OwnedNames names;
  for (size_t at = 0; (at = text.find(kPoison, at)) != std::string_view::npos;) {
    at += kPoison.size();
    names.emplace(Lexer(text.substr(at), false).next().text);
  }
  return names;
}

OwnedNames guess_names(const Members& members) {
  std::unordered_map<std::string_view, size_t> mentions;
  for (const Member* member : members) {
    for (const std::string_view word : identifiers_in(member->kernel->text)) ++mentions[word];
  }
  OwnedNames guessed;
  for (Member* member : members) {
    const std::string_view text = member->kernel->text;
    member->renamed.clear();
    const SourceNames declared = read_source_names(text);
    for (const std::string_view name : declared.names) {
      if (!can_be_own(name)) continue;
      guessed.emplace(name);
      if (mentions[name] < 2 || member->outline.body_macros.contains(name)) continue;
      const bool in_place = stands_qualified(text, name) && sole_occurrence(*member, name);
      member->renamed.emplace(name, in_place ? Renaming::InPlace : Renaming::ByMacro);
    }
  }
  return guessed;
}

std::optional<SurveyParts> find_parts(const Preprocessed& unit, size_t members) {
  const Tokens& tokens = unit.tokens();
  std::vector<size_t> marks;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (!tokens[i].is(kMemberBegin) && !tokens[i].is(kMemberEnd)) continue;
    if (tokens[i].is(kMemberEnd) != (marks.size() % 2 == 1)) return std::nullopt;
    marks.push_back(i);
  }
  if (marks.size() != 4 * members) return std::nullopt;
  SurveyParts parts{marks[0]};
  for (size_t i = 0; i < marks.size(); i += 2)
    (i % 4 == 0 ? parts.bodies : parts.trials).push_back({unit, marks[i] + 1, marks[i + 1]});
  for (size_t i = marks.back() + 1; i < tokens.size(); ++i) {
    const std::string_view word = tokens[i].text;
    const std::string_view name = word.substr(word.starts_with(kBuiltin) ? kBuiltin.size() : 0);
    // Even under -fno-builtin, __builtin_sin calls sin, and copying a struct calls memcpy.
    if (name == word || name.starts_with("mem") ||
        std::any_of(&tokens[0], &tokens[marks.back()],
                    [&](const Token& token) { return token.is(word); }))
      parts.builtins.insert(name);
  }
  return parts;
}

OwnedNames read_survey(const Preprocessed& unit, const SurveyParts& parts, Language language,
                       const Members& members) {
  const HeaderFacts headers(unit, parts.headers_end, language);
  for (size_t i = 0; i < members.size(); ++i) {
    Member& member = *members[i];
    if (!member.obstacle) member.obstacle = headers.obstacle();
    if (member.obstacle) continue;
    const Body& body = parts.bodies[i];
    const Forms forms = read_forms(body, headers, language);
    member.obstacle = forms.obstacle
                          ? forms.obstacle
                          : read_own_names(body, forms, headers, parts.builtins, language, member);
    member.found.trial_held &=
        member.renamed.empty() ||
        differs_only_by_renaming(body, parts.trials[i], member.renamed, member_marker(i));
  }
  return headers.state().set_once();
}

}  // namespace kninja
