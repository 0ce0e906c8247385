#include "rules/batch/diagnostics.h"

#include "rules/batch/text.h"

namespace kninja {
namespace {

/// A warning or an error, with the context before it and the notes after it.
struct Message {
  std::string text;
  std::string places;  ///< Its lines that name a place, without colours.
  bool has_head = false;
  bool is_error = false;
};

/// A renamed name is a macro, and gcc puts a message about it where that macro is defined, with a
/// note for where it is used. clang has them the other way round. Keeps the use alone.
Strings without_defines(std::string_view output) {
  const std::vector<std::string_view> pieces = split(output, "\n");
  Strings lines(pieces.begin(), pieces.end());
  const auto place_of = [](const std::string& line) {
    const std::string plain = without_colors(line);
    return plain.substr(0, plain.find(": "));
  };
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string place = place_of(lines[i]);
    if (!place.starts_with(kDefinesName)) continue;
    const auto here = lines.begin() + static_cast<ptrdiff_t>(i);
    if (contains(lines[i], "expanded from macro")) {
      std::fill(here, here + std::min<ptrdiff_t>(3, lines.end() - here), "");
      continue;
    }
    const auto use = std::find_if(here + 1, lines.end(), [&](const std::string& line) {
      return contains(line, "in expansion of macro") && !place_of(line).starts_with(kDefinesName);
    });
    if (use == lines.end()) continue;
    const std::string used_at = place_of(*use);
    const bool is_context = place == kDefinesName;
    lines[i] =
        replace_all(lines[i], place, is_context ? used_at.substr(0, used_at.find(':')) : used_at);
    if (!is_context) use->clear();
  }
  return lines;
}

std::vector<Message> split_messages(std::string_view output) {
  std::vector<Message> messages;
  for (const std::string& line : without_defines(output)) {
    const std::string plain = without_colors(line);
    // Counts are for the whole batch.
    if (plain.empty() ||
        (is_digit(plain[0]) && contains_any(plain, {" generated", " detected in"})))
      continue;
    const bool flush_left = plain[0] != ' ';
    const bool error =
        flush_left && contains_any(plain, {": error", ": fatal error", ": catastrophic error"});
    const bool head = error || (flush_left && contains(plain, ": warning"));
    const bool context = flush_left && !head &&
                         (plain.starts_with("In ") || contains_any(plain, {": In ", ": At "}));
    if (messages.empty() || ((head || context) && messages.back().has_head))
      messages.emplace_back();
    Message& message = messages.back();
    message.text += cat(line, "\n");
    message.places += cat(" ", plain, "\n");
    message.has_head |= head;
    message.is_error |= error;
  }
  return messages;
}

/// The members that a message names: by marker if it has one, or else by file.
std::vector<size_t> named_members(const Message& message, const Members& members) {
  if (const auto index = find_marker(message.places); index && *index < members.size())
    return {*index};
  std::vector<size_t> named;
  for (size_t i = 0; i < members.size(); ++i) {
    const std::string& source = members[i]->kernel->source;
    if (contains_any(message.places, {cat(" ", source, ":"), cat(" ", source, "(")}))
      named.push_back(i);
  }
  return named;
}

}  // namespace

Strings split_diagnostics(std::string_view output) {
  Strings texts;
  for (Message& message : split_messages(output)) texts.push_back(std::move(message.text));
  return texts;
}

std::vector<Strings> diagnostics_by_member(std::string_view output, const Members& members) {
  std::vector<Strings> shares(members.size());
  for (const Message& message : split_messages(output)) {
    const std::vector<size_t> named = named_members(message, members);
    const std::string text = without_markers(message.text);
    for (size_t i = 0; i < members.size(); ++i) {
      const bool applies = named.empty() || std::ranges::binary_search(named, i);
      if (applies && std::ranges::count(shares[i], text) == 0) shares[i].push_back(text);
    }
  }
  return shares;
}

std::vector<bool> members_with_errors(std::string_view output, const Members& members) {
  std::vector<bool> blamed(members.size());
  for (const Message& message : split_messages(output)) {
    if (!message.is_error) continue;
    for (const size_t index : named_members(message, members)) blamed[index] = true;
  }
  return blamed;
}

}  // namespace kninja
