#include "rules/symbols/c_header.h"

#include <map>
#include <unordered_set>

#include "rules/source/declarations.h"

namespace kninja {
namespace {

bool is_plain_type(std::string_view word) {
  return is_one_of(word, {"void",     "char",      "short",    "int",     "long",    "float",
                          "double",   "signed",    "unsigned", "bool",    "size_t",  "ptrdiff_t",
                          "intptr_t", "uintptr_t", "int8_t",   "int16_t", "int32_t", "int64_t",
                          "uint8_t",  "uint16_t",  "uint32_t", "uint64_t"});
}

bool is_restrict(std::string_view word) {
  return is_one_of(word, {"restrict", "__restrict", "__restrict__", "RESTRICT"});
}

Strings words_of(std::string_view text) {
  Strings words;
  for (const Token& token : tokenize(text, false)) words.emplace_back(token.text);
  return words;
}

/// What a name stands for if that is not known. No type has it.
const Strings kUnknown = {"unknown type"};

/// Whether the token is one of the plain types that are no keyword in C, and is declared there.
bool is_aliased_at(const Tokens& tokens, size_t at) {
  const std::string_view word = tokens[at].text;
  if ((word != "bool" && !word.ends_with("_t")) || !is_plain_type(word)) return false;
  if (is_one_of(tokens[at - 1].text, {"using", "struct", "class", "union", "enum"})) return true;
  if (!is_one_of(tokens[at + 1].text, {";", ",", "[", "__attribute__"})) return false;
  // Elsewhere the name of a type follows a comma, a bracket or a qualifier.
  return !is_one_of(tokens[at - 1].text, {"(", "<", ",", "::", "=", "const", "->"}) ||
         (tokens[at - 1].is(",") && tokens[at + 1].is(";"));
}

/// A source without its directives, and the names that stand for other words everywhere in it.
class SourceView {
 public:
  explicit SourceView(const Kernel& kernel) {
    for (const Macro& macro : kernel.macros()) meanings_[macro.name] = words_of(macro.value);
    std::vector<bool> conditions;  // For each open #if: whether it could hide a declaration.
    std::string guard;             // The name in an #ifndef just before.
    for (const Token& token : tokenize(kernel.text)) {
      const bool doubtful = std::ranges::count(conditions, true) > 0;
      if (token.kind != TokenKind::Directive) {
        if (is_one_of(token.text, {"__host__", "__forceinline__"})) continue;
        tokens.push_back(token);
        if (token.is_identifier()) used_.insert(token.text);
        doubtful_.push_back(doubtful);
        continue;
      }
      const Directive directive = parse_directive(token);
      if (directive.opens_conditional())
        conditions.push_back(!contains(directive.rest, "__cplusplus"));
      if (directive.keyword == "endif" && !conditions.empty()) conditions.pop_back();
      note_macro(directive, conditions.size(), guard);
      guard = directive.keyword == "ifndef" ? directive.rest : "";
    }
    declarations = find_declarations(tokens, 0, tokens.size());
    for (const Declaration& declaration : declarations) note_alias(declaration);
    for (size_t at = 1; at + 1 < tokens.size(); ++at) {
      if (is_aliased_at(tokens, at)) meanings_.try_emplace(std::string(tokens[at].text), kUnknown);
    }
  }

  /// The words of these tokens with macros and aliases replaced. Nothing if any is conditional.
  std::optional<Strings> expand(size_t begin, size_t end) const {
    Strings words;
    for (size_t i = begin; i < end; ++i) {
      if (doubtful_[i]) return std::nullopt;
      add_expansion(std::string(tokens[i].text), 0, words);
    }
    return words;
  }

  Tokens tokens;
  std::vector<Declaration> declarations;
  mutable WordSet met;  ///< The words that expansions have met.

 private:
  void note_macro(const Directive& directive, size_t depth, const std::string& guard) {
    const std::string name(directive.macro());
    if (name.empty()) return;
    const bool is_default = depth == 1 && guard == name;
    if (is_default && meanings_.contains(name)) return;
    const std::string_view value = std::string_view(directive.rest).substr(name.size());
    const bool certain = depth == 0 && directive.keyword == "define" && !value.starts_with('(') &&
                         !meanings_.contains(name) && !used_.contains(name);
    meanings_[name] = certain ? words_of(value) : kUnknown;
  }

  void note_alias(const Declaration& declaration) {
    if (declaration.end - declaration.begin < 4) return;
    // The reader takes "bool" for a keyword.
    const bool is_bool =
        tokens[declaration.end - 2].is("bool") && tokens[declaration.begin].is("typedef");
    if (!is_bool && declaration.names.size() != 1) return;
    const Name name =
        is_bool ? Name{.text = "bool", .at = declaration.end - 2} : declaration.names[0];
    std::optional<Strings> words;
    if (tokens[declaration.begin].is("typedef") && name.at + 2 == declaration.end) {
      words = expand(declaration.begin + 1, name.at);
    } else if (tokens[declaration.begin].is("using") && name.kind == NameKind::Type) {
      words = expand(name.at + 2, declaration.end - 1);
    }
    // "const Pointer" is not "const" followed by what Pointer stands for.
    if (words && declaration.space.empty() && std::ranges::count(*words, "*") == 0) {
      meanings_.emplace(name.text, *words);
    }
  }

  void add_expansion(const std::string& word, int depth, Strings& words) const {
    constexpr int kDeepest = 8;
    constexpr size_t kLongest = 4096;
    met.insert(word);
    const auto meaning = meanings_.find(word);
    if (meaning == meanings_.end() || depth == kDeepest || words.size() > kLongest)
      return words.push_back(word);
    for (const std::string& part : meaning->second) add_expansion(part, depth + 1, words);
  }

  std::vector<bool> doubtful_;
  std::unordered_set<std::string_view> used_;  ///< The names so far.
  std::map<std::string, Strings> meanings_;
};

/// For a pointer to one of the usual names of a 16-bit float, what NumPy and PyTorch call that.
std::string_view half_dtype(const Strings& words) {
  if (std::ranges::count(words, "*") != 1) return "";
  for (const std::string& word : words) {
    if (is_one_of(word, {"_Float16", "__fp16", "half", "__half", "Half", "half_t", "float16_t"}))
      return "float16";
    if (is_one_of(word, {"__bf16", "__nv_bfloat16", "nv_bfloat16", "hip_bfloat16", "__hip_bfloat16",
                         "BFloat16", "bfloat16", "bfloat16_t"}))
      return "bfloat16";
  }
  return "";
}

/// Takes a default argument off the words. Returns it as " = 4" if it is a plain number or a
/// boolean.
std::string take_default(Strings& words) {
  const auto equals = std::ranges::find(words, "=");
  if (equals == words.end()) return "";
  const std::string value = join({equals + 1, words.end()}, "");
  words.erase(equals, words.end());
  const std::string_view number = std::string_view(value).substr(value.starts_with('-') ? 1 : 0);
  const bool is_plain = !number.empty() && is_digit(number[0]) && has_only_words_and(number, ".");
  return is_plain || is_one_of(value, {"true", "false", "nullptr"}) ? " = " + value : "";
}

/// A parameter's type, or a return type, in plain C. A comment has what C cannot say of it.
std::optional<std::string> plain_type(Strings words, bool is_parameter) {
  std::erase_if(words, [](const std::string& word) {
    return is_one_of(word, {"extern", "\"C\"", "std", "::"}) || is_restrict(word);
  });
  const std::string fallback = is_parameter ? take_default(words) : "";
  const auto bracket = std::ranges::find(words, "[");
  const auto dimensions = std::ranges::count(words, "[");
  words.erase(bracket, words.end());
  std::string name;
  if (is_parameter && words.size() > 1 && is_identifier(words.back()) &&
      !is_plain_type(words.back()) && !is_builtin_type(words.back()) && words.back() != "const") {
    name = words.back();
    words.pop_back();
  }
  if (dimensions > 0) words.emplace_back("*");
  if (const std::string_view dtype = half_dtype(words); is_parameter && !dtype.empty())
    name += cat(" : ", dtype);
  if (!name.empty()) name = cat(" /* ", name, fallback, " */");
  if (words == Strings{"cudaStream_t"}) return "struct CUstream_st*" + name;
  if (words == Strings{"hipStream_t"}) return "struct ihipStream_t*" + name;

  std::string type;
  bool plain = dimensions < 2;
  for (const std::string& word : words) {
    if (is_one_of(word, {"(", "&", "&&", "=", "...", "__global__", "__device__"}))
      return std::nullopt;
    plain &= is_plain_type(word) || is_one_of(word, {"const", "volatile", "*", "_Bool"});
    type += cat(type.empty() || word == "*" ? "" : " ", word == "_Bool" ? "bool" : word);
  }
  if (plain &&
      std::ranges::any_of(words, [](const auto& w) { return is_plain_type(w) || w == "_Bool"; }))
    return type + name;
  if (!type.ends_with('*') && !type.ends_with("* const")) return std::nullopt;
  const bool to_const =
      std::ranges::count(words, "*") == 1 && contains(type.substr(0, type.find('*')), "const");
  return cat(to_const ? "const " : "", "void*", name);
}

std::optional<std::string> prototype(const SourceView& source, const Declaration& declaration,
                                     const Name& name, const std::string& symbol) {
  const size_t close = skip_brackets(source.tokens, name.at + 1, declaration.body);
  auto head = source.expand(declaration.begin, name.at);
  const auto list = source.expand(name.at + 2, close - 1);
  if (!head || !list) return std::nullopt;
  const std::string head_text = join(*head, " ");
  const Tokens head_tokens = tokenize(head_text, false);
  for (const std::string_view attribute : attributes_in(head_tokens, 0, head_tokens.size())) {
    if (contains_any(attribute, {"abi", "call", "vector"})) return std::nullopt;
  }
  head->clear();
  for (size_t i = 0; i < head_tokens.size(); ++i) {
    if (is_annotation(head_tokens[i].text)) {
      i = skip_brackets(head_tokens, i + 1, head_tokens.size()) - 1;
    } else {
      head->emplace_back(head_tokens[i].text);
    }
  }
  const auto result = plain_type(*head, false);
  if (!result) return std::nullopt;

  Strings parameters;
  for (auto begin = list->begin(); begin != list->end();) {
    const auto end = std::find(begin, list->end(), ",");
    const auto parameter = plain_type({begin, end}, true);
    if (!parameter || std::find(begin, end, "<") != end) return std::nullopt;
    parameters.push_back(*parameter);
    begin = end == list->end() ? end : end + 1;
  }
  return cat(*result, " ", symbol, "(", parameters.empty() ? "void" : join(parameters, ", "),
             ");\n");
}

}  // namespace

std::string prototypes(const Kernel& kernel, const Strings& exports, WordSet* used) {
  const SourceView source(kernel);
  const WordSet in_aliases = source.met;
  std::map<std::string, std::optional<std::string>> found;
  for (const Declaration& declaration : source.declarations) {
    // An unexpanded macro in front hides the name from the reader, so look for "name (" as well.
    for (size_t at = declaration.begin; declaration.body < declaration.end && at < declaration.body;
         ++at) {
      if (!source.tokens[at].is_identifier() || !source.tokens[at + 1].is("(")) continue;
      const std::string word(source.tokens[at].text);
      const std::string& symbol = word == kernel.entry ? kernel.symbol : word;
      if (declaration.internal || !std::ranges::binary_search(exports, symbol)) continue;
      source.met.clear();
      const auto [entry, is_new] =
          found.emplace(symbol, prototype(source, declaration, {.at = at}, symbol));
      if (!is_new) entry->second.reset();
      if (used != nullptr && entry->second) used->merge(source.met);
    }
  }
  if (used != nullptr && !used->empty()) {
    used->insert(in_aliases.begin(), in_aliases.end());
    std::erase_if(*used, is_restrict);
  }
  std::string text;
  for (const std::string& symbol : exports) {
    if (symbol.starts_with("_Z") || !is_identifier(symbol)) continue;
    text += found[symbol].value_or(cat("/* ", symbol, " is exported; declare it yourself. */\n"));
  }
  return text;
}

WordSet redefined_words(std::string_view header) {
  WordSet words;
  for (const std::string_view keyword : {"define", "undef", "typedef", "using"}) {
    const bool is_macro = keyword == "define" || keyword == "undef";
    for (size_t at = 0; (at = find_word(header, keyword, at)) != std::string_view::npos; ++at) {
      constexpr size_t kLongest = 32;
      Lexer lexer(header.substr(at), /*directives=*/false);
      Tokens tokens = {lexer.next(), lexer.next()};
      if (is_macro) words.emplace(tokens[1].text);
      while (!is_macro && tokens.size() < kLongest && !tokens.back().is(";")) {
        tokens.push_back(lexer.next());
        if (is_aliased_at(tokens, tokens.size() - 2)) words.emplace(tokens.end()[-2].text);
      }
    }
  }
  // A type of the header's own may have such a name, before its body or after it.
  for (const std::string_view before : {"struct", "class", "union", "enum", "}"}) {
    for (size_t at = 0; (at = header.find(before, at)) != std::string_view::npos; ++at) {
      Lexer lexer(header.substr(at), /*directives=*/false);
      Tokens tokens = {lexer.next(), lexer.next()};
      if (!is_plain_type(tokens[1].text)) continue;
      tokens.push_back(lexer.next());
      if (is_aliased_at(tokens, 1)) words.emplace(tokens[1].text);
    }
  }
  return words;
}

std::string expanded_prototypes(Kernel kernel, const Strings& exports, std::string text) {
  kernel.text = std::move(text);
  kernel.defines.clear();
  kernel.variant.clear();
  return prototypes(kernel, exports);
}

bool Signature::Parameter::is_integer() const {
  return !contains_any(type, {"*", "float", "double"});
}

std::optional<Signature> entry_signature(const Kernel& kernel) {
  const std::string text = prototypes(kernel, {kernel.symbol});
  const size_t open = text.find('(');
  if (open == std::string::npos) return std::nullopt;
  Signature signature{text.substr(0, open - kernel.symbol.size() - 1)};
  const std::string list = text.substr(open + 1, text.rfind(')') - open - 1);
  for (const std::string_view parameter :
       split(list == "void" ? "" : std::string_view(list), ",")) {
    const size_t comment = std::min(parameter.find("/*"), parameter.size());
    const std::vector<std::string_view> name = split(parameter.substr(comment), "/* ");
    signature.parameters.push_back({std::string(trim(parameter.substr(0, comment))),
                                    name.empty() || name[0] == ":" ? "" : std::string(name[0])});
  }
  return signature;
}

Strings likely_exports(const Kernel& kernel, Language language) {
  const SourceView source(kernel);
  Strings names;
  if (!kernel.symbol.empty()) names.push_back(kernel.symbol);
  for (const Declaration& declaration : source.declarations) {
    if (declaration.unsure || declaration.internal || declaration.is_inline ||
        declaration.names.size() != 1 || declaration.body == declaration.end ||
        (language != Language::C && !declaration.c_linkage)) {
      continue;
    }
    const Name& name = declaration.names[0];
    if (name.text != kernel.entry &&
        source.expand(name.at, name.at + 1) == Strings{std::string(name.text)})
      names.emplace_back(name.text);
  }
  sort_unique(names);
  return names;
}

}  // namespace kninja
