#include "rules/batch/own_names.h"

#include "rules/batch/instances.h"
#include "rules/batch/text.h"
#include "rules/source/declaration_effects.h"

namespace kninja {
namespace {

bool is_reserved(std::string_view name) {
  return name.size() > 1 && name[0] == '_' &&
         (name[1] == '_' || (name[1] >= 'A' && name[1] <= 'Z'));
}

/// All that the member's text does with one of its own names.
struct OwnName {
  bool is_function = false;
  bool is_type = false;  ///< Or an enumerator or a namespace: part of the names of types.
  bool has_local_types = false;
  bool spells_itself = false;  ///< It is a function that uses __func__.
  bool is_launch_memory = false;
  size_t unqualified = 0;
  size_t qualified = 0;
  bool only_called = true;
  std::set<size_t> declared_at;
  bool passes_arguments =
      false;  ///< In an unqualified call. Launches of a GPU kernel do not count.
  bool in_class = false;
  bool in_namespace = false;
  /// Whether each qualified use is surely of something else: a field, or a name in a namespace of
  /// the headers'.
  bool qualified_means_other = true;
};

class OwnNameReader {
 public:
  OwnNameReader(const Body& body, const Forms& forms, const HeaderFacts& headers,
                const NameSet& builtins, Language language, Member& member)
      : body_(body),
        tokens_(body.unit.tokens()),
        forms_(forms),
        headers_(headers),
        builtins_(builtins),
        is_c_(language == Language::C),
        member_(member),
        attributes_(attributes_in(tokens_, body.begin, body.end)) {}

  Reason read() {
    for (const Declaration& declaration : forms_.declarations) {
      if (Reason obstacle = add_names(declaration)) return obstacle;
    }
    add_used_tags();
    if (member_.found.runs_code && headers_.state().has_variables())
      return Cause::InitialiserWrites;
    for (const Declaration& declaration : forms_.declarations) note_uses(declaration);
    note_words();
    for (const std::string& name : member_.found.instantiated) {
      if (member_.found.mentioned.contains(name)) return Cause::Instantiation;
    }
    for (const auto& [name, own] : names_) {
      const Renaming renaming = renaming_of(name, own);
      // Every such array is the same memory, so members may as well share the name.
      if (own.is_launch_memory && renaming == Renaming::Never) continue;
      const auto [entry, is_new] = member_.found.owned.emplace(name, renaming);
      if (entry->second != renaming) entry->second = Renaming::Never;
    }
    member_.found.opening += cat(forms_.opening, "\n");
    if (!member_.found.instance_pointers)
      member_.found.instance_pointers = instance_pointers(body_, forms_);
    return {};
  }

 private:
  Reason add_names(const Declaration& declaration) {
    if (declaration.instantiates) {
      member_.found.instantiated.emplace(declaration.names[0].text);
      instantiated_at_.insert(declaration.names[0].at);
      return {};
    }
    std::vector<Name> names = declaration.names;
    for (const std::string_view nested : is_c_ ? nested_c_names(tokens_, declaration) : NameSet())
      names.push_back({nested, NameKind::Type});
    std::ranges::stable_sort(names, {}, &Name::text);
    for (const Name& name : names) {
      if (name.kind == NameKind::Opened || name.kind == NameKind::Imported) continue;
      if (name.kind == NameKind::Namespace) {
        add_namespace(declaration, name);
      } else if (!is_members_own(declaration, name) && !repeats_typedef(declaration, name)) {
        if (Reason obstacle = check(declaration, name)) return obstacle;
        add(declaration, name);
      }
    }
    member_.found.runs_code |= !is_c_ && may_run_code(tokens_, declaration);
    return {};
  }

  bool is_template_parameter(size_t at) const {
    for (int depth = 0; depth >= 0 && !is_one_of(tokens_[at].text, {";", "{", "}", kMemberBegin});
         --at)
      depth += tokens_[at].is(">") ? 1 : tokens_[at].is("<") ? -1 : 0;
    return tokens_[at].is("template");
  }

  /// "struct Node* next" and "Strong<struct Tag>" declare a class, if nothing has yet.
  void add_used_tags() {
    for (size_t at = body_.begin + 1; at < body_.end; ++at) {
      const std::string_view word = tokens_[at].text;
      if (is_one_of(tokens_[at - 1].text, {"struct", "class", "union"}) &&
          tokens_[at].is_identifier() &&
          !is_one_of(tokens_[at + 1].text, {"{", ":", ";", "final", "<", "::", "("}) &&
          !headers_.uses(word).exposed && !is_template_parameter(at))
        names_[word].is_type = true;
    }
  }

  void add_namespace(const Declaration& declaration, const Name& name) {
    if (forms_.opened.contains(name.text)) {
      names_[name.text].is_type = true;
      return;
    }
    sees_namespaces_ |= headers_.has_namespace(name.text);
    if (headers_.has_namespace(name.text, declaration.space)) return;
    const auto [known, is_new] = member_.found.namespaces.emplace(name.text, declaration.scope);
    if (is_new ? has_any(tokens_, body_.begin, name.at, {name.text})
               : known->second != declaration.scope)
      known->second.reset();
  }

  /// Whether it is qualified by the member's own classes and namespaces alone, so that the member
  /// has declared it before. An alias could stand for one of the headers'.
  bool is_members_own(const Declaration& declaration, const Name& name) const {
    if (name.qualifier.empty()) return false;
    bool in_class = false;
    for (size_t at = name.at - (tokens_[name.at - 1].is("~") ? 2 : 1); tokens_[at].is("::"); --at) {
      --at;
      for (int depth = 0; at > declaration.begin && (depth > 0 || tokens_[at].is(">")); --at)
        depth += tokens_[at].is(">") ? 1 : tokens_[at].is("<") ? -1 : 0;
      const std::string_view scope = tokens_[at].text;
      in_class |= classes_.contains(scope);
      if (headers_.uses(scope).exposed ||
          !(classes_.contains(scope) || forms_.opened.contains(scope) ||
            member_.found.namespaces.contains(scope)))
        return false;
    }
    return in_class || names_.contains(name.text);
  }

  /// It then names the same type, or it is an error.
  bool repeats_typedef(const Declaration& declaration, const Name& name) const {
    return is_one_of(tokens_[declaration.begin].text, {"typedef", "using"}) &&
           declaration.space.empty() && !declaration.internal &&
           !has_any(tokens_, declaration.begin, declaration.end, {"{", "("}) &&
           headers_.has_typedef(name.text);
  }

  /// Whether the headers could declare the name where the member does.
  bool meets_headers(const Declaration& declaration, const WordUses& uses) const {
    if (declaration.space.empty()) return uses.global;
    return headers_.has_namespace(declaration.space) ? uses.exposed
                                                     : uses.global && declaration.c_linkage;
  }

  /// The headers' code must not be able to come upon it, or it would serve other members too.
  Reason check(const Declaration& declaration, const Name& name) const {
    const bool has_symbol = name.kind == NameKind::Function || name.kind == NameKind::Variable;
    if (name.text == "main") return Cause::DefinesMain;
    if (is_reserved(name.text) || (has_symbol && builtins_.contains(name.text)))
      return {Cause::CompilersName, name.text};
    const std::string_view space = name.qualifier.empty() ? declaration.space : name.qualifier;
    if (has_symbol && headers_.only_announces(name.text, space)) return {};
    if (!name.qualifier.empty()) return {Cause::HeadersMember, name.text, name.qualifier};
    const WordUses uses = headers_.uses(name.text);
    if (meets_headers(declaration, uses)) return {Cause::HeadersName, name.text};
    const bool is_generic =
        declaration.is_template || has_any(tokens_, declaration.begin, declaration.body, {"auto"});
    // "Callback hook;" declares a function if that is a function's type.
    const bool may_be_function =
        name.kind == NameKind::Function || (name.kind == NameKind::Variable && !name.initialized &&
                                            may_run_code(tokens_, declaration));
    // Only an argument leads a call to a function that is declared later.
    const bool takes_nothing = tokens_[name.at + 1].is("(") &&
                               tokens_[name.at + (tokens_[name.at + 2].is("void") ? 3 : 2)].is(")");
    // A GPU kernel cannot be called, and a launch begins with '<'.
    const bool is_kernel =
        attributes_in(tokens_, declaration.begin, declaration.body).contains("global");
    const bool is_reached =
        (uses.called && !is_kernel) || (uses.called_as_template && (is_generic || is_kernel));
    if (may_be_function && !takes_nothing && is_reached) return {Cause::HeaderCalls, name.text};
    return {};
  }

  void add(const Declaration& declaration, const Name& name) {
    OwnName& own = names_[name.text];
    const std::string_view space = name.qualifier.empty() ? declaration.space : name.qualifier;
    own.in_namespace |= !space.empty();
    own.declared_at.insert(name.at);
    member_.found.places.insert(cat(space, "::", name.text));
    if (name.kind == NameKind::Type && name.at > 0 &&
        !has_any(tokens_, declaration.begin, name.at, {"typedef", "using"}) &&
        has_any(tokens_, declaration.begin, name.at, {"struct", "class", "union"}))
      classes_.insert(name.text);
    own.is_function |= name.kind == NameKind::Function;
    own.is_type |= name.kind == NameKind::Type || name.kind == NameKind::Enumerator;
    const NameSet attributes = attributes_in(tokens_, declaration.begin, declaration.end);
    own.is_launch_memory = declaration.is_extern && attributes.contains("shared");
    if (own.is_launch_memory &&
        (attributes.contains("aligned") ||
         has_any(tokens_, declaration.begin, declaration.end, {"alignas"}))) {
      std::string text;
      for (size_t at = declaration.begin; at < declaration.end; ++at) text += tokens_[at].text;
      member_.found.launch_alignments.insert(text);
    }
  }

  bool starts_lambda(size_t at) const {
    return tokens_[at].is("]") && is_one_of(tokens_[at + 1].text, {"(", "{", "<", "mutable"});
  }

  /// For the class head at `at`: whether a body follows, with or without base classes.
  std::pair<bool, bool> read_class_head(size_t at, size_t end) const {
    bool has_bases = false;
    int angles = 0;
    for (++at; at < end && !is_one_of(tokens_[at].text, {"{", ";", ")"});) {
      has_bases |= tokens_[at].is(":");
      angles += tokens_[at].is("<") ? 1 : tokens_[at].is(">") ? -1 : 0;
      // Any other parenthesis begins the parameters of a function that returns the class.
      if (tokens_[at].is("(") && angles <= 0 && !has_bases && !is_annotation(tokens_[at - 1].text))
        break;
      at = tokens_[at].is("(") ? skip_brackets(tokens_, at, end) : at + 1;
    }
    return {tokens_[at].is("{"), has_bases && tokens_[at].is("{")};
  }

  void note_uses(const Declaration& declaration) {
    bool has_class = std::ranges::any_of(declaration.names, [](const Name& name) {
      return !name.qualifier.empty() && name.kind < NameKind::Namespace;
    });
    bool has_types = false;
    for (size_t at = declaration.begin; at < declaration.end && !is_c_; ++at) {
      has_types |= starts_lambda(at) || tokens_[at].is("enum");
      if (!is_one_of(tokens_[at].text, {"struct", "class", "union", "enum"})) continue;
      const auto [has_body, has_bases] = read_class_head(at, declaration.end);
      has_class |= has_body;
      has_bases_ |= has_bases && !tokens_[at].is("enum") && !tokens_[at - 1].is("enum");
    }
    const bool spells = has_any(tokens_, declaration.begin, declaration.end,
                                {"__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"});
    for (size_t at = declaration.begin; at < declaration.end && has_class; ++at) {
      const auto own = names_.find(tokens_[at].text);
      if (own == names_.end()) continue;
      own->second.in_class = true;
      own->second.spells_itself |= spells;
    }
    for (const Name& name : declaration.names) {
      const auto own = names_.find(name.text);
      if (own == names_.end()) continue;
      own->second.spells_itself |= spells;
      own->second.has_local_types |= has_types || has_class;
    }
  }

  /// Whether "<<<" follows, and can only mean the member's own kernel or be an error.
  bool is_launch(size_t name) const {
    size_t at = name + 1;
    const auto opens = [&] {
      return tokens_[at].is("<") && tokens_[at + 1].is("<") && tokens_[at + 2].is("<");
    };
    while (at + 2 < body_.end && !opens() && !is_one_of(tokens_[at].text, {"(", ";"})) ++at;
    return at + 2 < body_.end && opens() && !headers_.has_gpu_kernel(tokens_[name].text);
  }

  /// After its template arguments, if it has any.
  bool is_followed_by_call(size_t name) const {
    size_t at = name + 1;
    if (tokens_[at].is("(") || tokens_[at + 1].is("<")) return true;
    for (int depth = 1; depth > 0 && ++at < body_.end;)
      depth += tokens_[at].is("<") ? 1 : tokens_[at].is(">") ? -1 : 0;
    return at < body_.end && is_one_of(tokens_[at + 1].text, {"(", "<"});
  }

  void note_words() {
    for (const std::string_view word : identifiers_in(forms_.verbatim))
      member_.found.mentioned.emplace(word);
    for (size_t at = body_.begin; at < body_.end; ++at) {
      if (!tokens_[at].is_identifier() || instantiated_at_.contains(at)) continue;
      const std::string_view word = tokens_[at].text;
      if (could_be_namespace_member(tokens_, at, is_c_)) member_.found.mentioned.emplace(word);
      opens_enum_ |= word == "enum" && tokens_[at - 1].is("using");
      sees_namespaces_ |= word == "namespace" && tokens_[at - 1].is("using");
      reads_names_ |= shows_callers_name(word) ||
                      (!is_c_ && is_one_of(word, {"typeid", "__PRETTY_FUNCTION__"}));
      const auto own = names_.find(word);
      if (own == names_.end()) continue;
      ++(is_qualified(tokens_, at) ? own->second.qualified : own->second.unqualified);
      const bool is_called = is_one_of(tokens_[at + 1].text, {"(", "<"});
      own->second.only_called &= is_called && is_followed_by_call(at);
      own->second.passes_arguments |= is_called && !is_qualified(tokens_, at) &&
                                      !tokens_[at + 2].is(")") &&
                                      !own->second.declared_at.contains(at) && !is_launch(at);
      if (is_qualified(tokens_, at) && !is_one_of(tokens_[at - 1].text, {".", "->"})) {
        own->second.qualified_means_other &= !own->second.in_namespace &&
                                             tokens_[at - 1].is("::") &&
                                             headers_.has_namespace(tokens_[at - 2].text);
      }
    }
  }

  /// Whether the program could turn the name into text.
  bool is_spelled(std::string_view name, const OwnName& own) const {
    if (own.spells_itself || has_word(forms_.verbatim, name)) return true;
    if (reads_names_ || (own.is_function && headers_.reads_callers_names())) return true;
    // A variable can be a template's argument, and so can a function that is not just called.
    const bool is_in_types =
        !own.is_function || own.is_type || own.has_local_types || !own.only_called;
    return is_in_types && headers_.reads_type_names();
  }

  /// Whether a word that the headers have too surely means the member's own thing, wherever it
  /// stands unqualified, and is not what the headers look for in one of the member's classes.
  bool means_own_thing(const OwnName& own, const WordUses& uses) const {
    if (uses.global || opens_enum_ || (own.in_class && (has_bases_ || uses.qualified)))
      return false;
    // A call also looks in the namespaces of its arguments.
    const bool is_called = own.is_function && own.passes_arguments;
    return !uses.exposed || own.unqualified == 1 || (!is_called && !sees_namespaces_);
  }

  Renaming renaming_of(std::string_view name, const OwnName& own) const {
    const Outline& outline = member_.outline;
    if (is_spelled(name, own) || attributes_.contains(name) || outline.body_macros.contains(name) ||
        outline.tested.contains(name))
      return Renaming::Never;
    const WordUses uses = headers_.uses(name);
    if (uses.count == 0) return Renaming::ByMacro;
    const bool is_announced =
        uses.exposed &&
        std::ranges::any_of(forms_.declarations, [&](const Declaration& declaration) {
          return std::ranges::any_of(declaration.names, [&](const Name& declared) {
            return declared.text == name &&
                   (!declared.qualifier.empty() || meets_headers(declaration, uses));
          });
        });
    if (is_announced || !means_own_thing(own, uses)) return Renaming::Never;
    if (own.qualified == 0) return Renaming::ByMacro;
    return own.unqualified == 1 && own.qualified_means_other && sole_occurrence(member_, name)
               ? Renaming::InPlace
               : Renaming::Never;
  }

  const Body& body_;
  const Tokens& tokens_;
  const Forms& forms_;
  const HeaderFacts& headers_;
  const NameSet& builtins_;
  bool is_c_;
  Member& member_;
  NameSet attributes_;
  std::unordered_map<std::string_view, OwnName> names_;
  NameSet classes_;
  std::set<size_t> instantiated_at_;
  bool opens_enum_ = false;
  bool has_bases_ = false;
  bool sees_namespaces_ = false;  ///< It opens one of the headers', or has a using-directive.
  bool reads_names_ = false;
};

}  // namespace

Reason read_own_names(const Body& body, const Forms& forms, const HeaderFacts& headers,
                      const NameSet& builtins, Language language, Member& member) {
  return OwnNameReader(body, forms, headers, builtins, language, member).read();
}

}  // namespace kninja
