#include "rules/batch/survey.h"

#include "rules/batch/text.h"

namespace kninja {
namespace {

bool has_word(std::string_view text, std::string_view word) {
  for (size_t at = 0; (at = text.find(word, at)) != std::string_view::npos; ++at) {
    const size_t end = at + word.size();
    if ((at == 0 || !is_word_char(text[at - 1])) &&
        (end == text.size() || !is_word_char(text[end]))) {
      return true;
    }
  }
  return false;
}

OwnedNames poison_in(std::string_view text) {
  OwnedNames names;
  for (size_t at = 0; (at = text.find(kPoison, at)) != std::string_view::npos;) {
    at += kPoison.size();
    names.emplace(Lexer(text.substr(at), false).next().text);
  }
  return names;
}

/// Checks one member in one pass. Each check returns an obstacle, or "".
class MemberReader {
 public:
  MemberReader(const Preprocessed& unit, size_t begin, size_t end, Language language,
               const HeaderFacts& headers, const HeaderMacros& macros, Member& member)
      : unit_(unit),
        tokens_(unit.tokens()),
        begin_(begin),
        end_(end),
        language_(language),
        headers_(headers),
        macros_(macros),
        member_(member),
        declarations_(find_declarations(tokens_, begin, end)),
        attributes_(attributes_in(tokens_, begin, end)) {}

  std::string read() {
    if (!headers_.obstacle().empty()) return headers_.obstacle();
    for (const auto check : {&MemberReader::check_tokens, &MemberReader::check_pragmas,
                             &MemberReader::check_attributes, &MemberReader::check_declarations}) {
      if (std::string obstacle = (this->*check)(); !obstacle.empty()) return obstacle;
    }
    note_names();
    return "";
  }

 private:
  bool is_c() const { return language_ == Language::C; }

  bool declares(std::string_view word) const { return declared_.contains(word); }

  std::string check_tokens() {
    for (const Declaration& declaration : declarations_) {
      for (const Name& name : declaration.names) {
        member_.declared.emplace(name.text);
        if (name.kind != NameKind::Opened && name.kind != NameKind::Imported)
          declared_.emplace(name.text, name.kind);
      }
    }
    for (size_t i = begin_; i < end_; ++i) {
      const Token& token = tokens_[i];
      if (contains(token.text, kPoison)) return cat("it uses ", *poison_in(token.text).begin());
      if (token.kind == TokenKind::String) spelled_ += token.text;
      has_types_ |= token.is("]") && (tokens_[i + 1].is("(") || tokens_[i + 1].is("{"));
      if (!token.is_identifier()) continue;
      member_.mentioned.emplace(token.text);
      if (std::string obstacle = check_identifier(i); !obstacle.empty()) return obstacle;
    }
    if (has_types_ && !is_c()) {
      const OwnedNames& hooks = headers_.found_through_global_types();
      member_.brought_in.insert(hooks.begin(), hooks.end());
    }
    return "";
  }

  std::string check_identifier(size_t at) {
    const std::string_view word = tokens_[at].text;
    if (const std::string_view hazard = headers_.hazard_behind(word); !hazard.empty()) {
      return std::string(hazard);
    }
    if (is_one_of(word, {"asm", "__asm", "__asm__"})) return check_assembly(at);
    if (word == "extern" || word == "friend") return check_inner_declaration(at);
    if (is_c()) return "";
    if (is_one_of(word,
                  {"__PRETTY_FUNCTION__", "typeid", "source_location", "__builtin_FUNCTION"})) {
      return cat("it uses ", word, word.starts_with("__P") ? " (as assert does)" : "",
                 ", which would see the batch");
    }
    has_types_ |= is_one_of(word, {"struct", "class", "union", "enum"});
    if (word == "using" && tokens_[at + 1].is("namespace")) {
      size_t last = at;
      while (last + 1 < end_ && !tokens_[last + 1].is(";")) ++last;
      opens_any_ = true;
      const auto own = declared_.find(tokens_[last].text);
      if (own == declared_.end() || own->second != NameKind::Namespace)
        opened_.insert(tokens_[last].text);
    }
    if (!tokens_[at - 1].is("::")) return "";
    const Token& scope = tokens_[at - 2];
    const bool global =
        !scope.is(">") && !scope.is(")") && (!scope.is_identifier() || scope.is("return"));
    return global && declares(word) ? cat("it refers to its own '", word, "' as ::", word) : "";
  }

  /// These declare a name of the enclosing namespace from inside a function or a class.
  std::string check_inner_declaration(size_t at) const {
    size_t end = at;
    while (end < end_ && !tokens_[end].is(";") && !tokens_[end].is("{")) ++end;
    if (tokens_[at].is("extern")) {
      const bool in_body = std::ranges::any_of(
          declarations_, [&](const Declaration& d) { return at > d.body && at < d.end; });
      const bool shared =
          attributes_in(tokens_, at - std::min<size_t>(at - begin_, 8), end).contains("shared");
      return in_body && !shared ? "it has an extern declaration inside a function" : "";
    }
    for (; at < end; ++at) {
      if (tokens_[at + 1].is("(") && !tokens_[at].is("operator") &&
          headers_.visible(tokens_[at].text, opened_) != nullptr) {
        return cat("it declares '", tokens_[at].text, "', and so does a header");
      }
    }
    return "";
  }

  /// Directives change the assembler's state for all that follows. PTX's are scoped.
  std::string check_assembly(size_t at) const {
    while (at < end_ && !tokens_[at].is("(")) ++at;
    std::string text;
    for (++at; at < end_ && tokens_[at].kind == TokenKind::String; ++at)
      text += string_value(tokens_[at].text);
    for (const std::string_view statement : split(text, "\n;:")) {
      if (language_ != Language::Cuda && trim(statement).starts_with('.') &&
          !starts_with_any(trim(statement), {".byte", ".inst", ".p2align", ".align"})) {
        return "its inline assembly has directives";
      }
    }
    return "";
  }

  bool in_function(size_t at) const {
    return std::ranges::any_of(declarations_, [&](const Declaration& declaration) {
      const bool has_code =
          declaration.body < declaration.end ||
          (!declaration.names.empty() && declaration.names[0].kind == NameKind::Type);
      return has_code && at > declaration.begin && at < declaration.end;
    });
  }

  std::string check_pragmas() {
    int pushed = 0;
    const auto& pragmas = unit_.pragmas();
    for (auto it = std::ranges::lower_bound(pragmas, begin_, {}, &Pragma::before);
         it != pragmas.end() && it->before <= end_; ++it) {
      const std::string& text = it->text;
      spelled_ += cat(" ", text, " ");
      const bool diagnostic = starts_with_any(text, {"GCC diagnostic ", "clang diagnostic "});
      if (diagnostic) pushed += text.ends_with(" push") ? 1 : text.ends_with(" pop") ? -1 : 0;
      const bool for_statement =
          starts_with_any(text, {"unroll", "nounroll", "GCC unroll", "GCC ivdep", "GCC novector",
                                 "clang loop"}) ||
          (text.starts_with("omp ") && in_function(it->before) &&
           !contains_any(text, {"declare", "threadprivate", "target", "critical", "requires"}));
      if (pushed < 0 || contains(text, kPoison) || (!diagnostic && !for_statement)) {
        return cat("its '#pragma ", text, "' could reach other kernels");
      }
    }
    return pushed == 0 ? "" : "it pushes diagnostic state and does not pop it";
  }

  std::string check_attributes() {
    for (const std::string_view name :
         {"constructor", "destructor", "init_priority", "section", "used", "retain", "weak",
          "weakref", "alias", "ifunc", "target_clones", "symver", "common", "managed"}) {
      if (attributes_.contains(name)) return cat("it has the attribute '", name, "'");
    }
    return "";
  }

  std::string check_declarations() {
    for (const Declaration& declaration : declarations_) {
      if (declaration.unsure) return "it has a declaration that kninja cannot read";
      if (declaration.has_asm) return "it has top-level assembly or an assembler name";
      if (declaration.instantiates) return "it instantiates a template explicitly";
      for (const Name& name : declaration.names) {
        if (std::string obstacle = check_name(declaration, name); !obstacle.empty())
          return obstacle;
      }
    }
    return "";
  }

  bool has_plain_parameters(const Declaration& declaration, const Name& name) const {
    const size_t close = skip_brackets(tokens_, name.at + 1, declaration.end);
    for (size_t i = name.at + 2; i < close; ++i) {
      const Token& token = tokens_[i];
      const bool is_parameter_name = is_one_of(tokens_[i + 1].text, {",", ")", "["}) &&
                                     !is_one_of(tokens_[i - 1].text, {",", "(", "::", "const"});
      if (token.is("auto") || (token.is_identifier() && !is_builtin_type(token.text) &&
                               !is_specifier(token.text) && !is_parameter_name)) {
        return false;
      }
    }
    return !declaration.is_template || close == name.at + 3;
  }

  std::string check_name(const Declaration& declaration, const Name& name) {
    if (name.kind == NameKind::Opened) return "";
    if (name.kind != NameKind::Imported && !name.qualifier.empty()) {
      const bool own =
          declares(name.qualifier) && headers_.visible(name.qualifier, opened_) == nullptr;
      return own ? "" : cat("it defines '", name.text, "' for a header's '", name.qualifier, "'");
    }
    if (name.text == "std") return "it opens namespace std";
    // Alone, an argument of one of its own types brings the global functions into any call.
    const bool meets_globals =
        opens_any_ || declaration.c_linkage || (has_types_ && name.kind == NameKind::Function);
    if (!declaration.space.empty() && !meets_globals) return "";
    if (name.text == "main") return "it defines main";
    if (name.text == "operator") return "it declares an operator outside a class";

    if (const Declaration* other = headers_.visible(name.text, opened_)) {
      if (headers_.repeats_typedef(declaration, name.text)) return "";
      if (name.kind == NameKind::Imported && name.qualifier == "std" && other->space.empty() &&
          declaration.space.empty() && !opens_any_) {
        // "using std::sqrt" adds to the global sqrt, and must not hide it.
        member_.brought_in.emplace(name.text);
      } else if (name.kind == NameKind::Imported && name.qualifier == "std" &&
                 name.text.ends_with("_t")) {
        return "";
      } else if ((is_c() || declaration.c_linkage) && headers_.only_prototypes(name.text)) {
        member_.prototyped.emplace(name.text);
      } else {
        return cat("it declares '", name.text, "', and so does a header");
      }
    }
    return !is_c() && could_take_late_call(declaration, name)
               ? cat("a header's template could call its '", name.text, "'")
               : "";
  }

  /// Through one of its own types it is found in a batch too. Through a header's global type it is
  /// not.
  bool could_take_late_call(const Declaration& declaration, const Name& name) const {
    const bool imports_function = name.kind == NameKind::Imported && name.qualifier != "std" &&
                                  (headers_.has_function(name.text) || declares(name.qualifier));
    if (name.kind != NameKind::Function && !imports_function) return false;
    const Caller caller = headers_.late_caller(name.text);
    if (caller == Caller::Nobody) return false;
    const bool names_global_class = std::ranges::any_of(
        member_.mentioned, [&](const std::string& word) { return headers_.is_global_class(word); });
    if (!imports_function && has_plain_parameters(declaration, name)) {
      return caller == Caller::User && (headers_.has_converting_types() ||
                                        (names_global_class && !headers_.has_global_types()));
    }
    return headers_.has_global_types() || names_global_class;
  }

  /// In C a tag or an enumerator belongs to the file even when it stands inside a struct.
  void add_nested_c_names(const Declaration& declaration, NameSet& names) const {
    size_t enum_end = 0;
    for (size_t i = declaration.begin; i < declaration.body; ++i) {
      if (is_one_of(tokens_[i].text, {"struct", "union", "enum"})) {
        const size_t open = tokens_[i + 1].is_identifier() ? i + 2 : i + 1;
        if (tokens_[open].is("{") && open == i + 2) names.insert(tokens_[i + 1].text);
        if (tokens_[open].is("{") && tokens_[i].is("enum"))
          enum_end = skip_brackets(tokens_, open, end_);
      } else if (i < enum_end && tokens_[i].is_identifier() &&
                 is_one_of(tokens_[i - 1].text, {"{", ","})) {
        names.insert(tokens_[i].text);
      }
    }
  }

  std::string signature(const Declaration& declaration) const {
    std::string text;
    for (size_t i = declaration.begin; i < declaration.end; ++i) {
      text += cat(tokens_[i].text, " ");
      // The same words mean another type in another member.
      const auto own = declared_.find(tokens_[i].text);
      if (own != declared_.end() && own->second == NameKind::Type) text += member_.kernel->name;
    }
    return text;
  }

  void note_names() {
    NameSet owned;
    NameSet self_naming;
    for (const Declaration& declaration : declarations_) {
      if (is_c()) add_nested_c_names(declaration, owned);
      const bool names_itself =
          std::any_of(&tokens_[declaration.body], &tokens_[declaration.end], [](const Token& t) {
            return is_one_of(
                t.text, {"__func__", "__FUNCTION__", "__PRETTY_FUNCTION__", "__builtin_FUNCTION"});
          });
      for (const Name& name : declaration.names) {
        const bool has_linkage = name.kind == NameKind::Function || name.kind == NameKind::Variable;
        if (names_itself || (headers_.reads_callers_names() && name.kind == NameKind::Function))
          self_naming.insert(name.text);
        if (!is_c() && !(declaration.c_linkage && has_linkage && name.qualifier.empty())) continue;
        if (has_linkage && !declaration.internal && !declaration.defines(name)) {
          member_.imported[std::string(name.text)] += signature(declaration);
        } else {
          owned.insert(name.text);
        }
      }
    }
    if (owned.empty()) return;
    const std::string macros = macro_text();
    const NameSet written = identifiers_in(member_.kernel->text);
    const NameSet given = identifiers_in(macros);
    for (const std::string& word : member_.mentioned) {
      if (!written.contains(word) && !given.contains(word) && headers_.count_uses(word) == 0)
        pasted_.push_back(word);
    }
    for (const std::string_view name : owned) {
      const Renaming renaming = self_naming.contains(name) ? Renaming::Never : renaming_of(name);
      const auto [entry, is_new] = member_.owned.emplace(name, renaming);
      if (entry->second != renaming) entry->second = Renaming::Never;
    }
    std::erase_if(member_.imported,
                  [&](const auto& entry) { return member_.owned.contains(entry.first); });
  }

  std::string macro_text() const {
    std::string text;
    for (const Macro& macro : member_.kernel->macros()) text += cat(macro.value, "\n");
    return text;
  }

  /// A macro changes every token of that spelling: also one that names a header's member or
  /// namespace, is an attribute, is tested by #if, or goes into a string or a longer name.
  Renaming renaming_of(std::string_view name) const {
    size_t plain = 0;
    bool borrowed = false;
    for (size_t i = begin_; i < end_; ++i) {
      if (!tokens_[i].is(name)) continue;
      const bool qualified =
          is_one_of(tokens_[i - 1].text, {"::", ".", "->"}) || tokens_[i + 1].is("::");
      plain += qualified ? 0 : 1;
      borrowed |= qualified && headers_.count_uses(name) > 0;
    }
    const bool is_macro = macros_.defined.contains(name) ||
                          member_.outline.body_macros.contains(name) ||
                          member_.outline.tested.contains(name);
    const bool in_longer = std::ranges::any_of(
        pasted_, [&](std::string_view word) { return word != name && contains(word, name); });
    if (!borrowed && !is_macro && !in_longer && !attributes_.contains(name) &&
        !has_word(spelled_, name)) {
      return Renaming::ByMacro;
    }
    const std::string_view body =
        std::string_view(member_.kernel->text).substr(member_.outline.body_offset);
    return plain == 1 && !is_macro && sole_occurrence(body, name) ? Renaming::InPlace
                                                                  : Renaming::Never;
  }

  const Preprocessed& unit_;
  const Tokens& tokens_;
  size_t begin_;
  size_t end_;
  Language language_;
  const HeaderFacts& headers_;
  const HeaderMacros& macros_;
  Member& member_;
  std::vector<Declaration> declarations_;
  NameSet attributes_;
  std::unordered_map<std::string_view, NameKind> declared_;
  NameSet opened_;                        ///< The headers' namespaces that it opens.
  std::vector<std::string_view> pasted_;  ///< Identifiers that no text spells.
  std::string spelled_;                   ///< Its strings and pragmas.
  bool opens_any_ = false;
  bool has_types_ = false;
};

}  // namespace

OwnedNames poison_in_headers(std::string_view output) {
  return poison_in(output.substr(0, output.find(kMemberBegin)));
}

bool read_survey(std::string_view output, const CompileSetup& setup, const HeaderMacros& macros,
                 const Members& members) {
  const Preprocessed unit(output, setup.toolchain.include_dirs);
  const Tokens& tokens = unit.tokens();
  std::vector<size_t> marks;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (!tokens[i].is(kMemberBegin) && !tokens[i].is(kMemberEnd)) continue;
    if (tokens[i].is(kMemberEnd) != (marks.size() % 2 == 1)) return false;
    marks.push_back(i);
  }
  if (marks.size() != 2 * members.size()) return false;

  const HeaderFacts headers(unit, marks[0], setup.language);

  for (size_t i = 0; i < members.size(); ++i) {
    Member& member = *members[i];
    if (!member.obstacle.empty()) continue;
    member.obstacle = MemberReader(unit, marks[2 * i] + 1, marks[2 * i + 1], setup.language,
                                   headers, macros, member)
                          .read();
  }
  return true;
}

}  // namespace kninja
