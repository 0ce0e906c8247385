// Reads a preprocessed survey and decides, member by member, whether a batch is safe.
#pragma once

#include "rules/batch/forms.h"
#include "rules/batch/member.h"

namespace kninja {

/// The poisoned macros that the headers expanded, from a survey's output or its errors.
OwnedNames poison_in_headers(std::string_view output);

/// Guesses from the members' text which names they declare, and sets the renamings to try out.
/// A wrong guess only costs a second survey.
OwnedNames guess_names(const Members& members);

/// The parts of a survey's output.
struct SurveyParts {
  size_t headers_end = 0;
  std::vector<Body> bodies;
  std::vector<Body> trials;
  NameSet builtins;
};

/// Nothing if the members cannot be told apart.
std::optional<SurveyParts> find_parts(const Preprocessed& unit, size_t members);

/// Adds what one pass shows to each member's findings, or gives it an obstacle. Returns
/// HeaderState::set_once().
OwnedNames read_survey(const Preprocessed& unit, const SurveyParts& parts, Language language,
                       const Members& members);

}  // namespace kninja
