#include "rules/prefix/instances.h"

#include "rules/prefix/head.h"
#include "rules/source/preprocessed.h"

namespace kninja {
namespace {

constexpr std::string_view kTrace = "kninja_considered_";
constexpr std::string_view kCanary = "kninja_canary";

/// Whether a program could give a function of its own this name.
bool is_free_name(const Token& token) {
  static const NameSet kKeywords = [] {
    const std::vector<std::string_view> words = split(
        "alignas alignof and and_eq asm auto bitand bitor bool case catch char char16_t char32_t "
        "char8_t class co_await co_return co_yield compl const const_cast consteval constexpr "
        "constinit decltype default delete do double dynamic_cast else enum explicit extern false "
        "float for friend if inline int long mutable namespace new noexcept not not_eq nullptr "
        "operator or or_eq register reinterpret_cast requires return short signed sizeof static "
        "static_assert static_cast struct switch template this thread_local throw true typedef "
        "typeid typename typeof union unsigned using virtual void volatile wchar_t while xor "
        "xor_eq "
        "main",
        " ");
    return NameSet(words.begin(), words.end());
  }();
  const std::string_view name = token.text;
  const bool is_reserved =
      name.size() > 1 && name[0] == '_' && (name[1] == '_' || (name[1] >= 'A' && name[1] <= 'Z'));
  return token.is_identifier() && !is_reserved && !kKeywords.contains(name);
}

/// Ends with a few empty tokens, so that a reader may look ahead.
Tokens code_of(std::string_view text, bool with_system_headers) {
  Tokens code;
  std::vector<bool> is_system = {false};
  for (const Token& token : tokenize(text)) {
    if (token.kind != TokenKind::Directive) {
      if (with_system_headers || !is_system.back()) code.push_back(token);
    } else if (const std::optional<LineMarker> marker = read_line_marker(token.text)) {
      // Other markers say "system" of what a system header's macro gave.
      if (marker->enters)
        is_system.push_back(marker->is_system || is_installed_header(marker->file));
      if (marker->returns && is_system.size() > 1) is_system.pop_back();
    }
  }
  code.resize(code.size() + 3);
  return code;
}

/// Whether template arguments that open here may end in a call. A '<' among them may be an
/// operator, so they are not counted.
bool may_end_in_call(const Tokens& code, size_t open) {
  // A longer list is taken to, which keeps the search linear.
  constexpr size_t kLongest = 200;
  for (size_t at = open; at < open + kLongest;) {
    if (is_one_of(code[at].text, {"", ";", "}", ")", "]"})) return false;
    if (code[at].is(">") && code[at + 1].is("(")) return true;
    at = is_one_of(code[at].text, {"(", "{", "["})
             ? skip_brackets(code, at, std::min(code.size() - 1, open + kLongest))
             : at + 1;
  }
  return true;
}

/// The names in calls such as f(x), or else in those such as f<int>(x). Only these look for a
/// function when they are instantiated.
Strings unqualified_calls(const Tokens& code, bool with_template_arguments) {
  NameSet names;
  for (size_t i = 1; i + 1 < code.size(); ++i) {
    if (!code[i + 1].is(with_template_arguments ? "<" : "(") || !is_free_name(code[i]) ||
        is_one_of(code[i - 1].text, {".", "->", "::"}))
      continue;
    if (!with_template_arguments || may_end_in_call(code, i + 1)) names.insert(code[i].text);
  }
  Strings sorted(names.begin(), names.end());
  sort_unique(sorted);
  return sorted;
}

/// What is said outside every named namespace.
struct GlobalScope {
  Strings namespaces;  ///< "" for one that has no name.
  Strings declared;    ///< All that could be the name of a function that is being declared.
  Strings defined_classes;
  Strings named_classes;
  bool has_operator = false;
  bool has_using_directive = false;
  /// An inline namespace, or the definition of a class whose name is qualified.
  bool reaches_elsewhere = false;
};

/// `at` is just past "struct" or one of its kin.
void read_class_head(const Tokens& code, size_t at, GlobalScope& scope) {
  const size_t end = code.size() - 3;
  while (code[at].is("[") || (code[at + 1].is("(") && !is_free_name(code[at])))
    at = std::min(skip_brackets(code, code[at].is("[") ? at : at + 1, end), end);
  const size_t first = at;
  while (code[at].is("::") || (code[at].is_identifier() && (at == first || code[at - 1].is("::"))))
    ++at;
  if (at == first) return;
  // Template arguments make it a specialisation, perhaps of a template that has no definition.
  const bool defines = is_one_of(code[at].text, {"{", ":", "final", "<"});
  scope.reaches_elsewhere |= defines && at > first + 1;
  (defines ? scope.defined_classes : scope.named_classes).emplace_back(code[at - 1].text);
}

GlobalScope read_global_scope(const Tokens& code) {
  GlobalScope scope;
  const size_t end = code.size() - 3;
  // Everything before this is within a function, a class or an initialiser.
  size_t body_end = 0;
  for (size_t i = 0; i < end; ++i) {
    const Token& token = code[i];
    const std::string_view before = i == 0 ? "" : code[i - 1].text;
    if (is_one_of(token.text, {"struct", "class", "union", "enum"}) &&
        !is_one_of(code[i + 1].text, {"struct", "class"}) &&
        (i >= body_end || !is_one_of(code[i + 2].text, {"{", ":"})))
      read_class_head(code, i + 1, scope);
    if (i < body_end) continue;
    scope.has_using_directive |= token.is("namespace") && before == "using";
    if (token.is("namespace") && before != "using") {
      scope.reaches_elsewhere |= before == "inline";
      std::string name;
      for (++i; i < end && !code[i].is("{") && !code[i].is(";"); ++i) {
        if (code[i].is("[") || code[i].is("(")) i = skip_brackets(code, i, end) - 1;
        if (name.empty() && code[i].is_identifier() && !code[i + 1].is("(")) name = code[i].text;
      }
      if (!code[i].is("{")) continue;
      scope.namespaces.push_back(name);
      if (!name.empty() && before != "inline") i = skip_brackets(code, i, end) - 1;
    } else if (token.is("{")) {
      if (i < 2 || !code[i - 2].is("extern")) body_end = skip_brackets(code, i, end);
    } else if (token.is("operator")) {
      scope.has_operator = true;
    } else if (token.is_identifier() &&
               is_one_of(code[i + 1].text, {"(", ")", ";", ",", "[", "__attribute__", "asm"})) {
      // Between brackets it is most often a parameter.
      const bool is_call_like = code[i + 1].is("(") || is_one_of(before, {"(", "::"});
      if (is_call_like || !is_one_of(code[i + 1].text, {")", ","}))
        scope.declared.emplace_back(token.text);
    }
  }
  for (Strings* names : {&scope.namespaces, &scope.named_classes}) sort_unique(*names);
  return scope;
}

/// They would be in force at the end, when the plain compiler makes the instances.
bool leaves_options_changed(std::string_view text) {
  std::vector<bool> changed = {false};
  for (const std::string_view line : split(text, "\n")) {
    if (!line.starts_with("#pragma GCC ")) continue;
    if (contains(line, "push_options")) changed.push_back(changed.back());
    if (contains(line, "pop_options") && changed.size() > 1) changed.pop_back();
    if (contains_any(line, {"GCC optimize", "GCC target"})) changed.back() = true;
  }
  return changed.back();
}

const std::string* first_among(const Strings& names, const Strings& sorted) {
  const auto found = std::ranges::find_if(
      names, [&](const std::string& name) { return std::ranges::binary_search(sorted, name); });
  return found == names.end() ? nullptr : &*found;
}

}  // namespace

std::string decoys_for(std::string_view prefix) {
  Strings names = unqualified_calls(code_of(prefix, true), false);
  names.emplace_back(kCanary);
  std::string traces;
  std::string decoys;
  for (const std::string& name : names) {
    traces += cat("template <int> struct ", kTrace, name, " {};\n");
    decoys += cat("template <int kninja_0 = 0> typename ", kTrace, name, "<kninja_0>::none ", name,
                  "(...);\n");
  }
  // Lookup by a call's arguments sees into an inline namespace, where these clash with nothing.
  decoys = cat("inline namespace kninja_decoys {\n", decoys, "}\n");
  return cat("\nstruct kninja_tag {};\ntemplate <class T> void ", kCanary, "(T) {}\n",
             "template <class T> void kninja_call(T t) { ", kCanary, "(t); }\n",
             "inline void kninja_use() { kninja_call(kninja_tag()); }\n", traces, decoys,
             "namespace {\n", decoys, "}\n");
}

std::optional<TakenNames> taken_names(std::string_view prefix, std::string_view classes) {
  const Tokens code = code_of(prefix, true);
  GlobalScope scope = read_global_scope(code);
  // Decoys stand in for the one without a name.
  std::erase(scope.namespaces, "");
  // A decoy cannot take template arguments of every kind.
  TakenNames taken{unqualified_calls(code, true), scope.named_classes, scope.namespaces};
  // An enumeration's declaration can look like a definition.
  append(taken.classes, scope.defined_classes);
  sort_unique(taken.classes);
  // A deduction guide reads as a function with its class's name.
  append(taken.functions, scope.defined_classes);
  // Range-based for and structured bindings call these without a word.
  append(taken.functions, {"begin", "end", "get"});
  const std::string mark = cat("\nClass ", kTrace);
  for (size_t at = 0; (at = classes.find(mark, at)) != std::string_view::npos;) {
    at += mark.size();
    taken.functions.emplace_back(classes.substr(at, classes.find('<', at) - at));
  }
  sort_unique(taken.functions);
  return std::ranges::binary_search(taken.functions, kCanary) ? std::optional(taken) : std::nullopt;
}

std::string instances_obstacle(const TakenNames& taken, std::string_view rest) {
  const Tokens code = code_of(rest, false);
  const GlobalScope scope = read_global_scope(code);
  if (const std::string* name = first_among(scope.namespaces, taken.namespaces))
    return cat("it adds to namespace ", *name);
  if (const std::string* name = first_among(scope.declared, taken.functions))
    return cat("it may declare a function ", *name);
  if (const std::string* name = first_among(scope.defined_classes, taken.classes))
    return cat("it completes the class ", *name);
  // Before version 12, g++ also finds the operators that a later using-directive brings in.
  if (scope.has_operator || (scope.has_using_directive && !scope.namespaces.empty() &&
                             has_any(code, 0, code.size(), {"operator"})))
    return "it may declare an operator at global scope";
  if (scope.reaches_elsewhere) return "it may add to another scope";
  return leaves_options_changed(rest) ? "it leaves a pragma for code generation in force" : "";
}

}  // namespace kninja
