#include "rules/batch/text.h"

#include "rules/batch/header_words.h"
#include "rules/batch/instances.h"
#include "rules/compile/invocation.h"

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

/// The macros that a definition's text names.
std::vector<std::string> macros_in(const std::string& definition, const Definitions& definitions) {
  std::vector<std::string> names;
  for (const Token& token : tokenize(definition, false)) {
    if (definitions.contains(token.text)) names.emplace_back(token.text);
  }
  return names;
}

BatchText shared_part(const Member& first, const OwnedNames& varying, const std::string& prelude) {
  BatchText batch;
  for (const Macro& macro : first.kernel->macros()) {
    if (!varying.contains(bare_name(macro))) batch.macros.push_back(macro);
  }
  batch.text = cat("#line 1 \"", kPreludeName, "\"\n");
  for (const Macro& macro : first.outline.leading) {
    if (!varying.contains(bare_name(macro))) batch.text += define_line(macro);
  }
  batch.text += prelude;
  return batch;
}

std::string_view body_of(const Member& member) {
  return std::string_view(member.kernel->text).substr(member.outline.body_offset);
}

/// The member's body with its own macros, leaving every macro as it found it.
std::string member_text(const Member& member, const OwnedNames& varying, const Renamings& renamed,
                        const std::string& marker, std::string_view after_body = "") {
  OwnedNames saved = member.outline.body_macros;
  std::string defines;
  std::vector<Macro> macros = member.kernel->macros();
  append(macros, member.outline.leading);
  for (const Macro& macro : macros) {
    if (!varying.contains(bare_name(macro))) continue;
    saved.emplace(bare_name(macro));
    defines += define_line(macro);
  }
  std::set<size_t, std::greater<>> places;
  for (const auto& [name, renaming] : renamed) {
    if (renaming == Renaming::InPlace) {
      places.insert(sole_occurrence(member, name).value_or(0));
    } else {
      saved.insert(name);
      defines += cat("#ifndef ", name, "\n", define_line({name, marker + name}), "#endif\n");
    }
  }
  std::string body(body_of(member));
  for (const size_t place : places) body.insert(place, marker);

  std::string text;
  for (const std::string& name : saved) text += cat("#pragma push_macro(\"", name, "\")\n");
  text += cat("#line 1 \"", kDefinesName, "\"\n", defines, "#line ",
              std::to_string(member.outline.body_line), " ", c_quote(member.kernel->source), "\n",
              body, "\n\n", after_body);
  for (const std::string& name : saved) {
    text += cat("#undef ", name, "\n#pragma pop_macro(\"", name, "\")\n");
  }
  return text;
}

}  // namespace

std::string prelude_text(const Members& members, const IncludeResolver& resolve) {
  std::string text;
  std::set<std::string> preludes;
  std::set<std::string> included;
  for (const Member* member : members) {
    if (!preludes.insert(prelude_group(*member->kernel, member->outline)).second) continue;
    const std::set<std::string> earlier = included;
    int depth = 0;
    for (const Directive& directive : member->outline.prelude) {
      std::string rest = directive.rest;
      if (directive.includes() && rest.starts_with('"'))
        rest = cat("\"", resolve(*member->kernel, rest.substr(1, rest.find('"', 1) - 1)), "\"");
      depth += directive.opens_conditional() ? 1 : directive.keyword == "endif" ? -1 : 0;
      if (directive.includes() && earlier.contains(rest)) continue;
      if (directive.includes() && depth == 0) included.insert(rest);
      text += cat("#", directive.keyword, " ", rest, "\n");
    }
  }
  return text;
}

BatchText survey_text(const Members& members, const std::string& prelude, const OwnedNames& asked) {
  const OwnedNames varying = varying_macros(members);
  BatchText survey = shared_part(*members[0], varying, prelude);
  // The '@' is an error in #if, where an unknown identifier would quietly count as 0.
  const auto poison = [](std::string_view name) {
    return cat("#undef ", name, "\n#define ", name, " ", kPoison, name, " @\n");
  };
  survey.text.insert(0, poison("__BASE_FILE__"));
  for (const std::string& name : varying) {
    // It expands to a call with an argument too many. That is an error which names it, even where
    // another macro then drops the result.
    survey.macros.push_back({cat(kPoison, name, "()"), ""});
    survey.macros.push_back({name, cat(kPoison, name, "(1)")});
    survey.text += cat("#undef ", name, "\n");
  }
  for (const char* name : {"__COUNTER__", "__DATE__", "__TIME__", "__TIMESTAMP__"}) {
    survey.text += poison(name);
  }
  for (size_t i = 0; i < members.size(); ++i) {
    const Member& member = *members[i];
    const std::string trial = member.renamed.empty()
                                  ? ""
                                  : member_text(member, varying, member.renamed, member_marker(i));
    for (const std::string& body : {member_text(member, varying, {}, ""), trial})
      survey.text += cat(kMemberBegin, "\n", body, kMemberEnd, "\n");
  }
  for (const std::string& name : asked) {
    for (const std::string& form : {name, cat(kBuiltin, name)})
      survey.text += cat("#undef ", form, "\n#if __has_builtin(", form, ")\n", form, "\n#endif\n");
  }
  return survey;
}

BatchText batch_text(const Members& members, const std::string& prelude) {
  const OwnedNames varying = varying_macros(members);
  BatchText batch = shared_part(*members[0], varying, prelude);
  for (size_t i = 0; i < members.size(); ++i) {
    const Member& member = *members[i];
    const std::string marker = member_marker(i);
    batch.text +=
        cat("#pragma GCC diagnostic push\n",
            member_text(member, varying, member.renamed, marker, pointers_text(member, marker)),
            "#pragma GCC diagnostic pop\n");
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
  // So does a macro that stands for one of those.
  const Definitions first = members.empty() ? Definitions() : definitions_of(*members[0]);
  for (size_t before = 0; before != varying.size();) {
    before = varying.size();
    for (const auto& [name, definition] : first) {
      const auto varies = [&](const Token& token) { return varying.contains(token.text); };
      if (std::ranges::any_of(tokenize(definition, false), varies)) varying.insert(name);
    }
  }
  return varying;
}

std::vector<Members> split_by_macros(const Members& members, const OwnedNames& names) {
  return split_by(members, [&](const Member* member) {
    const Definitions definitions = definitions_of(*member);
    OwnedNames seen;
    std::string values;
    for (Strings pending(names.begin(), names.end()); !pending.empty();) {
      const auto definition = definitions.find(pending.back());
      pending.pop_back();
      if (definition == definitions.end() || !seen.insert(definition->first).second) continue;
      values += definition->second;
      append(pending, macros_in(definition->second, definitions));
    }
    return values;
  });
}

std::vector<Members> split_by(const Members& members,
                              const std::function<std::string(Member*)>& key) {
  std::map<std::string, size_t> group_of;
  std::vector<Members> groups;
  for (Member* member : members) {
    const auto [entry, is_new] = group_of.emplace(key(member), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(member);
  }
  return groups;
}

std::optional<size_t> sole_occurrence(const Member& member, std::string_view name) {
  const std::string_view body = body_of(member);
  const Tokens tokens = tokenize(body);
  std::optional<size_t> found;
  for (size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (!tokens[i].is(name) || is_qualified(tokens, i)) continue;
    if (found || !tokens[i + 1].is("(")) return std::nullopt;
    found = tokens[i].text.data() - body.data();
  }
  return found;
}

}  // namespace kninja
