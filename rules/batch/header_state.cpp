#include "rules/batch/header_state.h"

#include "rules/source/declaration_effects.h"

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
  int angles = 0;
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
    // The "const" of a template's argument or of a parameter is not the variable's.
    angles += token.is("<") ? 1 : token.is(">") ? -1 : 0;
    if (angles == 0)
      found.is_const =
          (token.is("const") && !found.has_parentheses) || (found.is_const && !token.is("*"));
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

bool declares_operator(const Declaration& declaration) {
  return std::ranges::any_of(declaration.names, [](const Name& name) {
    return name.text == "operator" && name.qualifier.empty();
  });
}

}  // namespace

HeaderState::HeaderState(const Preprocessed& unit, const std::vector<Declaration>& declarations,
                         Language language)
    : tokens_(unit.tokens()), language_(language) {
  for (const Declaration& declaration : declarations) {
    if (declaration.begin < declaration.end && !unit.from_vendor(declaration.end - 1))
      declarations_.push_back(&declaration);
  }
  for (const Declaration* declaration : declarations_) {
    for (const Name& name : declaration->names) {
      has_mutable_field_ |= name.kind == NameKind::Type &&
                            has_any(tokens_, declaration->begin, declaration->end, {"mutable"});
      if (name.kind == NameKind::Function && declaration->defines(name))
        functions_.insert(name.text);
    }
  }
  for (const Declaration* declaration : declarations_) find_variables(*declaration);
  spread_device_state();
  find_set_once();
}

bool HeaderState::is_device(const Declaration& declaration) const {
  if (!is_gpu(language_)) return false;
  const NameSet attributes = attributes_in(tokens_, declaration.begin, declaration.end);
  return attributes.contains("device") || attributes.contains("constant") ||
         attributes.contains("managed") || attributes.contains("global");
}

/// "static T x(y);" reads as a prototype, but then no definition follows.
bool HeaderState::is_variable(const Declaration& declaration, const Name& name) const {
  if (name.kind == NameKind::Variable) {
    // Without a device link, nvcc takes "extern" for a definition.
    return declaration.defines(name) || is_device(declaration);
  }
  return name.kind == NameKind::Function && language_ != Language::C && !declaration.is_template &&
         !functions_.contains(name.text) && may_run_code(tokens_, declaration);
}

void HeaderState::find_variables(const Declaration& declaration) {
  const bool on_device = is_device(declaration);
  if (!declaration.internal && !on_device) return;
  const auto found = [&](const Reason& reason) {
    if (on_device) device_state_.emplace_back(&declaration, reason);
    for (const Name& name : declaration.names) reasons_.emplace(name.text, reason);
  };
  const bool trusts_const = !on_device || !has_mutable_field_;
  for (const Name& name : declaration.names) {
    if (is_variable(declaration, name) &&
        !(trusts_const && (declaration.is_const || declaration.is_constexpr)))
      found({Cause::PerFileState, name.text});
  }
  const bool is_class = !declaration.names.empty() && declaration.names[0].kind == NameKind::Type;
  for (size_t i = is_class ? declaration.begin + 1 : declaration.body; i < declaration.end; ++i) {
    if (!is_static_keyword(tokens_[i].text)) continue;
    const InnerStatic inner = read_inner_static(tokens_, i, declaration.end);
    if (!(trusts_const && inner.is_const) && !inner.is_constexpr && !inner.is_shared &&
        !inner.is_function && !inner.names.empty() &&
        !(inner.has_parentheses && is_at_class_scope(tokens_, declaration.begin, i))) {
      found({Cause::PerFileStatic, declaration.names.empty() ? "" : declaration.names.back().text});
    }
  }
}

/// Marks every declaration that mentions a marked name. That soon covers a whole library, so it is
/// only for what the object cannot show.
void HeaderState::spread_device_state() {
  if (device_state_.empty()) return;
  std::unordered_multimap<std::string_view, const Declaration*> users;
  for (const Declaration* declaration : declarations_) {
    NameSet words;
    for (size_t i = declaration->begin; i < declaration->end; ++i) {
      if (tokens_[i].is_identifier() && words.insert(tokens_[i].text).second)
        users.emplace(tokens_[i].text, declaration);
    }
  }
  while (!device_state_.empty()) {
    const auto [declaration, reason] = std::move(device_state_.back());
    device_state_.pop_back();
    // An operator, or an addition to a vendor's namespace, is reached without being named.
    if (declares_operator(*declaration) || declaration->space == "std") obstacle_ = reason;
    for (const Name& name : declaration->names) {
      // So are the functions that the language and the standard library look for beside a class.
      if (name.qualifier == "std" || (name.kind == NameKind::Function &&
                                      is_one_of(name.text, {"begin", "end", "get", "swap"})))
        obstacle_ = reason;
      for (const std::string_view word : {name.text, name.qualifier}) {
        if (word.empty()) continue;
        reasons_.emplace(word, reason);
        const auto [first, last] = users.equal_range(word);
        for (auto it = first; it != last; ++it) device_state_.emplace_back(it->second, reason);
        users.erase(word);
      }
    }
  }
}

void HeaderState::find_set_once() {
  std::unordered_multimap<std::string_view, const Declaration*> by_name;
  std::vector<const Declaration*> pending;
  for (const Declaration* declaration : declarations_) {
    bool runs_for_each_file =
        declares_operator(*declaration) ||
        attributes_in(tokens_, declaration->begin, declaration->body).contains("constructor");
    for (const Name& name : declaration->names) {
      by_name.emplace(name.qualifier.empty() ? name.text : name.qualifier, declaration);
      if (name.kind == NameKind::Variable && declaration->is_template && !name.qualifier.empty()) {
        // One instance's initialiser could change another instance.
        if (!has_any(tokens_, name.at + 1, declaration->end, {name.text}))
          set_once_.emplace(name.qualifier);
      } else if (is_variable(*declaration, name) && !declaration->is_constexpr) {
        runs_for_each_file |= declaration->internal || declaration->is_const;
      }
    }
    if (runs_for_each_file) pending.push_back(declaration);
  }
  while (!pending.empty() && !set_once_.empty()) {
    const Declaration& declaration = *pending.back();
    pending.pop_back();
    for (size_t i = declaration.begin; i < declaration.end; ++i) {
      if (!tokens_[i].is_identifier()) continue;
      const auto [first, last] = by_name.equal_range(tokens_[i].text);
      if (first == last) continue;
      for (auto it = first; it != last; ++it) pending.push_back(it->second);
      by_name.erase(first, last);
      set_once_.erase(std::string(tokens_[i].text));
    }
  }
}

Reason HeaderState::reason_to_avoid(std::string_view name) const {
  const auto found = reasons_.find(name);
  return found == reasons_.end() ? Reason() : found->second;
}

}  // namespace kninja
