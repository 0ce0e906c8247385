#include "rules/batch/headers.h"

namespace kninja {
namespace {

bool is_static_keyword(std::string_view word) {
  return is_one_of(word, {"static", "thread_local", "_Thread_local", "__thread"});
}

/// A declaration inside a function or class that starts with "static".
struct InnerStatic {
  std::vector<std::string_view> names;
  bool is_const = false;
  bool is_constexpr = false;
  bool is_shared = false;  ///< __shared__ memory, which belongs to one launch.
  bool has_parentheses = false;
  bool is_function = false;  ///< Surely one: its name and parameters stand right before a body.
};

InnerStatic read_inner_static(const Tokens& tokens, size_t at, size_t end) {
  InnerStatic found;
  found.is_constexpr = tokens[at - 1].is("constexpr");
  found.is_const = tokens[at - 1].is("const");
  for (bool initializer = false; at + 1 < end && !tokens[at].is(";") && !tokens[at].is("{"); ++at) {
    const Token& token = tokens[at];
    initializer = token.is("=") || (initializer && !token.is(","));
    if (initializer && token.is("(")) at = skip_brackets(tokens, at, end) - 1;
    if (initializer) continue;
    if (is_annotation(token.text) && tokens[at + 1].is("(")) {
      const size_t close = skip_brackets(tokens, at + 1, end);
      found.is_shared |= attributes_in(tokens, at, close).contains("shared");
      at = close - 1;
      continue;
    }
    found.is_constexpr |= token.is("constexpr");
    found.is_const = token.is("const") || (found.is_const && !token.is("*"));
    if (token.is("(") && !std::exchange(found.has_parentheses, true) &&
        tokens[at - 1].is_identifier() &&
        !is_one_of(tokens[at - 1].text, {"decltype", "typeof", "__typeof", "__typeof__"}))
      found.is_function = tokens[skip_brackets(tokens, at, end - 1)].is("{");
    if (token.is_identifier() &&
        (is_annotation(tokens[at + 1].text) ||
         is_one_of(tokens[at + 1].text, {"=", ";", "[", ",", "{", "(", ")"}))) {
      found.names.push_back(token.text);
    }
  }
  return found;
}

/// Whether the braces nearest around `at` are surely a class's, and not a function's.
bool is_at_class_scope(const Tokens& tokens, size_t begin, size_t at) {
  for (int depth = 0; at > begin && depth >= 0;) {
    --at;
    depth += tokens[at].is("}") ? 1 : tokens[at].is("{") ? -1 : 0;
  }
  bool has_keyword = false;
  while (at-- > begin && !is_one_of(tokens[at].text, {";", "{", "}"})) {
    if (tokens[at].is("(")) return false;
    has_keyword |= is_one_of(tokens[at].text, {"struct", "class", "union"});
  }
  return has_keyword;
}

}  // namespace

void HeaderMacros::scan(std::string_view text, bool vendor, const OwnedNames& watched) {
  const auto note = [&](std::string_view name) {
    if (watched.contains(name)) seen.emplace(name);
  };
  Lexer lexer(text);
  for (Token token = lexer.next(); token.kind != TokenKind::End; token = lexer.next()) {
    if (token.is_identifier() && !vendor) note(token.text);
    if (token.kind != TokenKind::Directive) continue;
    const Directive directive = parse_directive(token);
    const bool defines = directive.keyword == "define";
    if (defines) defined.emplace(directive.macro());
    note(directive.macro());
    if (defines && !vendor &&
        contains_any(directive.rest, {"__has_include(\"", "push_macro", "pop_macro"})) {
      obstacle = cat("a header's macro ", directive.macro(), " would act differently in a batch");
    }
    if (watched.empty() || is_one_of(directive.keyword, {"error", "warning"}) ||
        (directive.includes() && directive.rest.starts_with('<')) ||
        (defines && vendor && !contains(directive.rest, "defined"))) {
      continue;
    }
    const std::string_view rest = std::string_view(directive.rest).substr(directive.macro().size());
    const NameSet parameters = defines && rest.starts_with('(')
                                   ? identifiers_in(rest.substr(0, rest.find(')')))
                                   : NameSet();
    for (const std::string_view name : identifiers_in(rest)) {
      if (!parameters.contains(name)) note(name);
    }
  }
}

HeaderFacts::HeaderFacts(const Preprocessed& unit, size_t end, Language language)
    : unit_(unit),
      tokens_(unit.tokens()),
      language_(language),
      declarations_(find_declarations(tokens_, 0, end)) {
  for (size_t i = 0; i < end; ++i) {
    if (tokens_[i].is_identifier()) uses_[tokens_[i].text].push_back(i);
  }
  for (const Declaration& declaration : declarations_) {
    if (declaration.begin == end) obstacle_ = "its headers leave a brace open";
    for (const Name& name : declaration.names) {
      if (name.kind == NameKind::Opened) {
        opens_.emplace(declaration.space, name.text);
      } else if (name.qualifier.empty() || name.kind == NameKind::Imported) {
        declared_.emplace(name.text, std::pair(&declaration, name.kind));
      }
    }
  }
  add_mentioned_tags();
  for (const Declaration& declaration : declarations_) {
    if (declaration.begin == end || unit_.from_vendor(declaration.end - 1)) continue;
    find_hazards(declaration);
    find_global_hook(declaration);
    note_global_type(declaration);
  }
}

/// "typedef struct Impl* Handle" declares Impl too, for a member to complete.
void HeaderFacts::add_mentioned_tags() {
  for (const std::string_view keyword : {"struct", "union", "class"}) {
    for (const uint32_t at : uses_[keyword]) {
      const Declaration* declaration = declaration_at(at);
      if (declaration == nullptr || at + 2 >= declaration->end || !tokens_[at + 1].is_identifier())
        continue;
      if (tokens_[at + 2].is_identifier() ? !tokens_[at + 2].is("final")
                                          : is_one_of(tokens_[at + 2].text, {"*", "&"})) {
        declared_.emplace(tokens_[at + 1].text, std::pair(declaration, NameKind::Type));
      }
    }
  }
}

size_t HeaderFacts::count_uses(std::string_view name) const {
  const auto found = uses_.find(name);
  return found == uses_.end() ? 0 : found->second.size();
}

const Declaration* HeaderFacts::visible(std::string_view name, const NameSet& opened) const {
  const auto [first, last] = declared_.equal_range(name);
  if (first == last) return nullptr;
  NameSet spaces = opened;
  spaces.insert("");
  bool all = false;  // An alias was opened, and it could stand for any namespace.
  for (std::vector<std::string_view> pending(spaces.begin(), spaces.end()); !pending.empty();) {
    const std::string_view space = pending.back();
    pending.pop_back();
    all |= !space.empty() && !has_namespace(space);
    const auto [begin, end] = opens_.equal_range(space);
    for (auto it = begin; it != end; ++it) {
      if (spaces.insert(it->second).second) pending.push_back(it->second);
    }
    // The names of an inline namespace are filed under the namespace around it.
    const auto [own, own_end] = declared_.equal_range(space);
    for (auto it = own; it != own_end; ++it) {
      const Declaration& declaration = *it->second.first;
      if (declaration.is_inline && spaces.insert(declaration.space).second) {
        pending.push_back(declaration.space);
      }
    }
  }
  for (auto it = first; it != last; ++it) {
    if (all || spaces.contains(it->second.first->space)) return it->second.first;
  }
  return nullptr;
}

bool HeaderFacts::has_function(std::string_view name) const {
  const auto [first, last] = declared_.equal_range(name);
  return std::any_of(first, last,
                     [](const auto& entry) { return entry.second.second == NameKind::Function; });
}

bool HeaderFacts::has_namespace(std::string_view name) const {
  const auto [first, last] = declared_.equal_range(name);
  return std::any_of(first, last,
                     [](const auto& entry) { return entry.second.second == NameKind::Namespace; });
}

bool HeaderFacts::has_word(const Declaration& declaration, Words words) const {
  return std::any_of(&tokens_[declaration.begin], &tokens_[declaration.end],
                     [&](const Token& token) { return is_one_of(token.text, words); });
}

void HeaderFacts::note_global_type(const Declaration& declaration) {
  const bool declares_type = std::ranges::any_of(declaration.names, [](const Name& name) {
    return name.kind == NameKind::Type || name.kind == NameKind::Enumerator;
  });
  if (!declaration.space.empty() || !declares_type ||
      !has_word(declaration, {"struct", "class", "union", "enum"}))
    return;
  has_global_types_ = true;
  // An enum, a base class, or "operator T".
  bool in_head = true;
  for (size_t i = declaration.begin; i + 1 < declaration.end; ++i) {
    in_head &= !tokens_[i].is("{");
    has_converting_types_ |= tokens_[i].is("enum") || (in_head && tokens_[i].is(":")) ||
                             (tokens_[i].is("operator") && tokens_[i + 1].is_identifier());
  }
}

bool HeaderFacts::is_global_class(std::string_view name) const {
  const Declaration* declaration = visible(name, {});
  return declaration != nullptr && has_word(*declaration, {"struct", "class", "union", "enum"});
}

bool HeaderFacts::repeats_typedef(const Declaration& declaration, std::string_view name) const {
  const Declaration* first = visible(name, {});
  return first != nullptr && first->space.empty() && tokens_[declaration.begin].is("typedef") &&
         std::equal(&tokens_[first->begin], &tokens_[first->end], &tokens_[declaration.begin],
                    &tokens_[declaration.end], [&](const Token& a, const Token& b) {
                      return a.is(b.text) &&
                             (is_builtin_type(a.text) || is_one_of(a.text, {"typedef", name, ";"}));
                    });
}

bool HeaderFacts::only_prototypes(std::string_view name) const {
  const Declaration* declaration = visible(name, {});
  if (declaration == nullptr || count_uses(name) != 1 || !has_function(name)) return false;
  for (size_t i = declaration->begin; i < declaration->end; ++i) {
    if (is_one_of(tokens_[i].text, {"=", "{"}) || is_annotation(tokens_[i].text)) return false;
  }
  return (declaration->c_linkage || language_ == Language::C) && !declaration->internal &&
         !declaration->is_inline && !unit_.from_vendor(declaration->end - 1);
}

const Declaration* HeaderFacts::declaration_at(size_t token) const {
  const auto after = std::ranges::upper_bound(declarations_, token, {}, &Declaration::begin);
  return after == declarations_.begin() || token >= std::prev(after)->end ? nullptr
                                                                          : &*std::prev(after);
}

/// Whether the identifier is being declared as a parameter, a variable or a class member.
bool HeaderFacts::declares_locally(size_t token) const {
  const Token& before = tokens_[token - 1];
  if (before.is_identifier()) {
    return !is_one_of(
        before.text,
        {"return", "else", "do", "throw", "case", "co_return", "co_yield", "co_await", "not", "and",
         "or", "sizeof", "requires", "xor", "bitand", "bitor", "compl", "not_eq", "delete"});
  }
  return is_one_of(before.text, {"&", "&&", "*", ">"}) &&
         is_one_of(tokens_[token + 1].text, {",", ")", ";"});
}

Caller HeaderFacts::late_caller(std::string_view name) const {
  // Range-for and structured bindings make these calls without spelling them.
  const Caller least = is_one_of(name, {"begin", "end", "get"}) ? Caller::Vendor : Caller::Nobody;
  return std::max(least, late_caller_before(name, tokens_.size()));
}

Caller HeaderFacts::late_caller_before(std::string_view name, size_t limit) const {
  const auto found = uses_.find(name);
  if (found == uses_.end()) return Caller::Nobody;
  std::unordered_set<const Declaration*> calling;
  std::unordered_set<const Declaration*> shadowing;
  for (const uint32_t at : found->second) {
    const Declaration* declaration = declaration_at(at);
    if (at >= limit || declaration == nullptr || at == 0 ||
        is_one_of(tokens_[at - 1].text, {".", "->", "::"}) ||
        std::ranges::any_of(declaration->names, [&](const Name& own) { return own.at == at; })) {
      continue;
    }
    if (declares_locally(at)) {
      shadowing.insert(declaration);
    } else if (tokens_[at + 1].is("(") || tokens_[at + 1].is("<")) {
      calling.insert(declaration);
    }
  }
  Caller caller = Caller::Nobody;
  for (const Declaration* declaration : calling) {
    const bool generic = has_word(*declaration, {"template", "auto"});
    // A parameter of that name explains the call, unless there is also a function that it could be.
    if (!generic || (shadowing.contains(declaration) && !has_function(name))) continue;
    caller =
        std::max(caller, unit_.from_vendor(declaration->end - 1) ? Caller::Vendor : Caller::User);
  }
  return caller;
}

void HeaderFacts::find_global_hook(const Declaration& declaration) {
  if (!declaration.space.empty() || declaration.names.size() != 1) return;
  const Name& name = declaration.names[0];
  if (name.kind != NameKind::Function || !name.qualifier.empty()) return;
  const auto [first, last] = declared_.equal_range(name.text);
  const bool hidden = std::any_of(
      first, last, [](const auto& entry) { return !entry.second.first->space.empty(); });
  // A plain function's first declaration says when it can be found; a template may have overloads.
  const bool declared_earlier = std::any_of(first, last, [&](const auto& entry) {
    return entry.second.first->begin < declaration.begin;
  });
  if (!declaration.is_template && (name.text == "operator" || (declared_earlier && !hidden)))
    return;
  const bool reached_late =
      name.text == "operator" ||
      late_caller_before(name.text, hidden ? tokens_.size() : declaration.begin) != Caller::Nobody;
  if (!reached_late) return;
  // A parameter of a global type makes the global namespace searched in a batch too.
  for (size_t i = name.at + 1; i < declaration.body; ++i) {
    if (tokens_[i].is_identifier() && !has_namespace(tokens_[i].text) &&
        !has_function(tokens_[i].text) && visible(tokens_[i].text, {}) != nullptr &&
        !unit_.from_vendor(visible(tokens_[i].text, {})->end - 1)) {
      return;
    }
  }
  std::string spelling(name.text);
  for (size_t i = name.at + 1;
       name.text == "operator" && i < declaration.body && !tokens_[i].is("("); ++i) {
    if (tokens_[i].kind != TokenKind::Punctuation)
      return;  // Allocation and literals are not looked up that way.
    spelling += tokens_[i].text;
  }
  global_hooks_.insert(spelling);
}

bool HeaderFacts::is_device(const Declaration& declaration) const {
  if (!is_gpu(language_)) return false;
  const NameSet attributes = attributes_in(tokens_, declaration.begin, declaration.end);
  return attributes.contains("device") || attributes.contains("constant") ||
         attributes.contains("managed") || attributes.contains("global");
}

/// Finds state that each file gets its own copy of, and code that reads the names of types. State
/// in host code is proved absent later, from the object; finding it here saves that compile.
void HeaderFacts::find_hazards(const Declaration& declaration) {
  const bool per_file = declaration.internal || is_device(declaration);
  for (const Name& name : declaration.names) {
    if (per_file && name.kind == NameKind::Variable && declaration.defines(name) &&
        !declaration.is_const && !declaration.is_constexpr) {
      taint(declaration,
            cat("it reaches '", name.text, "', which a header gives each file a copy of"),
            is_device(declaration));
    }
  }
  if (declaration.has_asm && declaration.names.empty())
    obstacle_ = "a header has top-level assembly";
  for (size_t i = declaration.begin + 1; i < declaration.end; ++i) {
    const Token& token = tokens_[i];
    if (per_file && is_static_keyword(token.text) &&
        (i > declaration.body ||
         (!declaration.names.empty() && declaration.names[0].kind == NameKind::Type))) {
      const InnerStatic inner = read_inner_static(tokens_, i, declaration.end);
      if (!inner.is_const && !inner.is_constexpr && !inner.is_shared && !inner.is_function &&
          !inner.names.empty() &&
          !(inner.has_parentheses && is_at_class_scope(tokens_, declaration.begin, i))) {
        taint(declaration,
              cat("it reaches a static variable in '",
                  declaration.names.empty() ? "" : declaration.names.back().text,
                  "', which a header gives each file a copy of"),
              is_device(declaration));
      }
    } else if (token.is("__builtin_FUNCTION")) {
      reads_callers_names_ = true;
    } else if (token.is("typeid") || (token.is("source_location") && tokens_[i + 1].is("::")) ||
               (token.is("__PRETTY_FUNCTION__") && !tokens_[i - 1].is("__extension__"))) {
      taint(declaration,
            cat("it reaches a header's use of ", token.text, ", which would see the batch"), true);
    }
  }
}

/// Marks the declaration's names and, if it `spreads`, those of every declaration of the user's
/// that mentions one. By names alone that soon covers a whole library, so it is only for what the
/// object cannot show.
void HeaderFacts::taint(const Declaration& declaration, const std::string& reason, bool spreads) {
  if (!spreads) {
    for (const Name& name : declaration.names) directly_tainted_.emplace(name.text, reason);
    return;
  }
  for (std::vector<const Declaration*> pending = {&declaration}; !pending.empty();) {
    const Declaration* next = pending.back();
    pending.pop_back();
    for (const Name& name : next->names) {
      // An operator, or an addition to a vendor's namespace, is reached without being named.
      if ((name.text == "operator" && name.qualifier.empty()) || name.qualifier == "std" ||
          next->space == "std") {
        obstacle_ = reason;
      }
      for (const std::string_view word : {name.text, name.qualifier}) {
        if (count_uses(word) == 0 || !tainted_.emplace(word, reason).second) continue;
        for (const uint32_t at : uses_.at(word)) {
          const Declaration* user = declaration_at(at);
          if (user != nullptr && !unit_.from_vendor(user->end - 1)) pending.push_back(user);
        }
      }
    }
  }
}

std::string_view HeaderFacts::hazard_behind(std::string_view name) const {
  for (const auto* names : {&tainted_, &directly_tainted_}) {
    if (const auto found = names->find(name); found != names->end()) return found->second;
  }
  return {};
}

}  // namespace kninja
