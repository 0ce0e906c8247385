#include "rules/batch/text.h"

#include "rules/invocation.h"

namespace kninja {
namespace {

using Definitions = std::map<std::string, std::string, std::less<>>;

Definitions definitions_of(const Member& member) {
  Definitions definitions;
  for (const Macro& macro : member.kernel->macros()) {
    definitions[std::string(bare_name(macro))] += "-D" + define_line(macro);
  }
  for (const Macro& macro : member.outline.leading) {
    definitions[std::string(bare_name(macro))] += define_line(macro);
  }
  return definitions;
}

/// The '@' is an error in #if, where an unknown identifier would quietly count as 0.
Macro poisoned(std::string_view name) { return {std::string(name), cat(kPoison, name, " @")}; }

BatchText shared_part(const Member& first, const OwnedNames& varying,
                      const IncludeResolver& resolve) {
  BatchText batch;
  for (const Macro& macro : first.kernel->macros()) {
    if (!varying.contains(bare_name(macro))) batch.macros.push_back(macro);
  }
  batch.text = cat("#line 1 \"", kPreludeName, "\"\n");
  for (const Macro& macro : first.outline.leading) {
    if (!varying.contains(bare_name(macro))) batch.text += define_line(macro);
  }
  for (const Directive& directive : first.outline.prelude) {
    std::string rest = directive.rest;
    if (directive.includes() && rest.starts_with('"')) {
      rest = cat("\"", resolve(rest.substr(1, rest.find('"', 1) - 1)), "\"");
    }
    batch.text += cat("#", directive.keyword, " ", rest, "\n");
  }
  return batch;
}

/// The member's body with its own macros, leaving every macro as it found it.
std::string member_text(const Member& member, const OwnedNames& varying, const OwnedNames& renamed,
                        const std::string& marker) {
  std::string body = member.kernel->text.substr(member.outline.body_offset);
  OwnedNames saved = member.outline.body_macros;
  std::string defines;
  std::vector<Macro> macros = member.kernel->macros();
  append(macros, member.outline.leading);
  for (const Macro& macro : macros) {
    if (!varying.contains(bare_name(macro))) continue;
    saved.emplace(bare_name(macro));
    defines += define_line(macro);
  }
  for (const std::string& name : renamed) {
    if (member.owned.at(name) == Renaming::InPlace) {
      body.insert(sole_occurrence(body, name).value_or(0), marker);
    } else {
      saved.insert(name);
      defines += define_line({name, marker + name});
    }
  }

  std::string text;
  for (const std::string& name : saved) text += cat("#pragma push_macro(\"", name, "\")\n");
  text += cat("#line 1 \"", kDefinesName, "\"\n", defines, "#line ",
              std::to_string(member.outline.body_line), " ", c_quote(member.kernel->source), "\n",
              body, "\n\n");
  for (const std::string& name : saved) {
    text += cat("#undef ", name, "\n#pragma pop_macro(\"", name, "\")\n");
  }
  return text;
}

}  // namespace

BatchText survey_text(const Members& members, const IncludeResolver& resolve) {
  const OwnedNames varying = varying_macros(members);
  BatchText survey = shared_part(*members[0], varying, resolve);
  const auto poison = [](std::string_view name) {
    return cat("#undef ", name, "\n", define_line(poisoned(name)));
  };
  survey.text.insert(0, poison("__BASE_FILE__"));
  for (const std::string& name : varying) {
    survey.macros.push_back(poisoned(name));
    survey.text += cat("#undef ", name, "\n");
  }
  for (const char* name : {"__COUNTER__", "__DATE__", "__TIME__", "__TIMESTAMP__"}) {
    survey.text += poison(name);
  }
  for (const Member* member : members) {
    survey.text += cat(kMemberBegin, "\n", member_text(*member, varying, {}, ""), kMemberEnd, "\n");
  }
  return survey;
}

BatchText batch_text(const Members& members, Language language, const IncludeResolver& resolve) {
  const OwnedNames varying = varying_macros(members);
  BatchText batch = shared_part(*members[0], varying, resolve);
  for (size_t i = 0; i < members.size(); ++i) {
    const std::string marker = member_marker(i);
    std::string text = member_text(*members[i], varying, members[i]->renamed, marker);
    std::string globals;
    for (const std::string& name : members[i]->brought_in) globals += cat("using ::", name, ";\n");
    if (language != Language::C) text = cat("namespace ", marker, " {\n", globals, text, "}\n");
    batch.text += cat("#pragma GCC diagnostic push\n", text, "#pragma GCC diagnostic pop\n");
  }
  return batch;
}

OwnedNames varying_macros(const Members& members) {
  std::map<std::string, std::map<std::string, size_t>> counts;
  for (const Member* member : members) {
    for (const auto& [name, definition] : definitions_of(*member)) ++counts[name][definition];
  }
  OwnedNames varying;
  for (const auto& [name, definitions] : counts) {
    if (definitions.begin()->second != members.size()) varying.insert(name);
  }
  return varying;
}

std::vector<Members> split_by_macros(const Members& members, const OwnedNames& names) {
  std::map<std::string, size_t> group_of;
  std::vector<Members> groups;
  for (Member* member : members) {
    std::string values;
    for (const auto& [name, definition] : definitions_of(*member)) {
      if (names.contains(name)) values += definition;
    }
    const auto [entry, is_new] = group_of.emplace(values, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(member);
  }
  return groups;
}

std::optional<size_t> sole_occurrence(std::string_view body, std::string_view name) {
  const Tokens tokens = tokenize(body);
  std::optional<size_t> found;
  for (size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (!tokens[i].is(name) || tokens[i + 1].is("::")) continue;
    if (i > 0 && is_one_of(tokens[i - 1].text, {"::", ".", "->"})) continue;
    if (found || !tokens[i + 1].is("(")) return std::nullopt;
    found = tokens[i].text.data() - body.data();
  }
  return found;
}

}  // namespace kninja
