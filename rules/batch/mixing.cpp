#include "rules/batch/mixing.h"

#include "rules/batch/text.h"
#include "rules/source/declaration_effects.h"

namespace kninja {
namespace {

/// Follows which pragmas are in force. One that is not known to end stays so for ever.
class PragmaState {
 public:
  explicit PragmaState(const std::vector<Pragma>& pragmas) : pragmas_(pragmas) {}

  bool has_one_before(size_t at) const {
    return next_ < pragmas_.size() && pragmas_[next_].before <= at;
  }

  /// Passes those before the token `at`, and returns their text.
  std::string pass(size_t at, bool in_declaration) {
    std::string passed;
    for (; has_one_before(at); ++next_) {
      const std::string& pragma = pragmas_[next_].text;
      if (is_one_of(pragma, {"once", "GCC system_header"})) continue;
      passed += cat(pragma, "\n");
      if (!in_declaration || !starts_with_any(pragma, {"unroll", "nounroll", "GCC unroll",
                                                       "GCC ivdep", "clang loop", "omp "}))
        apply(pragma);
    }
    return passed;
  }

  const std::string& in_force() const { return in_force_; }
  /// The same without "GCC target", which bears on functions and vectors. "GCC optimize" can pack
  /// a struct.
  const std::string& in_force_for_scalars() const { return for_scalars_; }

 private:
  /// Each kind has a stack of its own.
  void apply(const std::string& pragma) {
    std::vector<std::string_view> words = split(pragma, " (),");
    if (!words.empty() && is_one_of(words[0], {"GCC", "clang"})) words.erase(words.begin());
    words.resize(std::max<size_t>(words.size(), 2));
    const bool is_option =
        is_one_of(words[0], {"push_options", "pop_options", "target", "optimize"});
    const std::string_view action = words[is_option ? 0 : 1];
    Strings& stack = stacks_[std::string(is_option ? "options" : words[0])];
    if (action.starts_with("pop") && stack.size() > 1 && words.size() == 2) {
      stack.pop_back();
    } else {
      stack.resize(std::max<size_t>(stack.size(), 1) + (action.starts_with("push") ? 1 : 0));
      stack.back() += cat(pragma, "\n");
    }
    in_force_.clear();
    for_scalars_.clear();
    for (const auto& [kind, levels] : stacks_) {
      const std::string text = join(levels, "");
      in_force_ += text;
      if (kind != "options" || contains(text, "optimize")) for_scalars_ += text;
    }
  }

  const std::vector<Pragma>& pragmas_;
  size_t next_ = 0;
  std::string in_force_;
  std::string for_scalars_;
  std::map<std::string, Strings> stacks_;
};

void add_tokens(const Tokens& tokens, size_t begin, size_t end, PragmaState& pragmas,
                std::string& text) {
  for (size_t at = begin; at < end; ++at) {
    if (pragmas.has_one_before(at)) text += pragmas.pass(at, true);
    text.append(tokens[at].text) += ' ';
  }
}

/// A compiler calls these where the source does not, and would get a static one of the same name,
/// or one that a prototype has given another assembler name.
bool is_called_by_compiler(std::string_view name) {
  if (name.ends_with('f')) name.remove_suffix(1);
  return is_one_of(name,
                   {"memcpy", "memmove", "memset", "memcmp", "memchr", "mempcpy", "bcmp",  "strlen",
                    "strcpy", "stpcpy",  "strchr", "calloc", "puts",   "putchar", "fputs", "fputc",
                    "fwrite", "sincos",  "sqrt",   "cbrt",   "exp",    "exp2",    "exp10", "ldexp",
                    "log",    "pow",     "tan",    "fma",    "floor",  "ceil",    "trunc"});
}

bool is_basic_type(const Token& token) {
  return is_one_of(token.text, {"void", "char", "short", "int", "long", "signed", "unsigned",
                                "float", "double"});
}

/// Whether it names a basic type, or a struct of them, as those of <stddef.h> do.
bool is_scalar_typedef(const Tokens& tokens, const Declaration& declaration) {
  if (!tokens[declaration.begin].is("typedef")) return false;
  // The last two are its name and the semicolon.
  for (size_t at = declaration.begin + 1; at + 2 < declaration.end; ++at) {
    const std::string_view word = tokens[at].text;
    const std::string_view next = tokens[at + 1].text;
    const bool is_field = is_basic_type(tokens[at - 1]) && is_one_of(next, {";", "__attribute__"});
    const bool is_call =
        next == "(" && is_one_of(word, {"__attribute__", "__aligned__", "__alignof__", "decltype"});
    if (!is_basic_type(tokens[at]) && !is_field && !is_call &&
        !is_one_of(word, {"struct", "nullptr", "{", "}", "(", ")", ";"}))
      return false;
  }
  return true;
}

/// For a word within the brackets of a type or a prototype. In C it is then the name of a new
/// field or parameter, whatever else has that name.
bool follows_its_type(const Tokens& tokens, size_t at) {
  return is_basic_type(tokens[at - 1]) && is_one_of(tokens[at + 1].text, {";", ",", ")", "["});
}

void add_to(PassReading& all, const PassReading& own) {
  all.pragmas = own.pragmas;
  for (const uint32_t number : own.order) {
    if (all.declarations.insert(number).second) all.order.push_back(number);
  }
  all.mentions.insert(own.mentions.begin(), own.mentions.end());
}

}  // namespace

/// __builtin_sin stands for whatever is called sin.
uint32_t Catalogue::word_number(std::string_view word) {
  if (word.starts_with(kBuiltin)) word.remove_prefix(kBuiltin.size());
  return word_numbers_.try_emplace(std::string(word), word_numbers_.size()).first->second;
}

Catalogue::Effects Catalogue::effects_of(const Tokens& tokens, const Declaration& declaration) {
  Effects effects{.is_plain = !declaration.unsure && !declaration.instantiates &&
                              !(declaration.has_asm && declaration.names.empty())};
  for (const Name& name : declaration.names) {
    effects.declares.push_back(word_number(name.text));
    const bool is_relabelled =
        declaration.has_asm &&
        !has_any(tokens, declaration.begin, declaration.end, {c_quote(name.text)});
    effects.is_plain &=
        !(declaration.internal || is_relabelled) || !is_called_by_compiler(name.text);
    // These are found without being named.
    effects.is_plain &= is_c_ || (name.kind != NameKind::Opened &&
                                  !is_one_of(name.text, {"operator", "begin", "end", "get"}));
  }
  for (const std::string_view name : is_c_ ? nested_c_names(tokens, declaration) : NameSet())
    effects.declares.push_back(word_number(name));
  const bool may_skip = is_c_ && !declaration.unsure && declaration.body == declaration.end;
  int depth = 0;
  for (size_t at = declaration.begin; at < declaration.end; ++at) {
    depth += is_one_of(tokens[at].text, {"(", "{"})   ? 1
             : is_one_of(tokens[at].text, {")", "}"}) ? -1
                                                      : 0;
    const bool is_local =
        may_skip && depth > 0 && at + 1 < declaration.end && follows_its_type(tokens, at);
    if (!is_local && could_be_namespace_member(tokens, at, is_c_))
      effects.mentions.push_back(word_number(tokens[at].text));
    effects.has_body |= at < declaration.body && tokens[at].is("{");
    effects.is_plain &= is_c_ || !tokens[at].is("friend");
    effects.is_plain &= at < declaration.body || !tokens[at].is("extern");
  }
  const NameSet attributes = attributes_in(tokens, declaration.begin, declaration.body);
  for (const std::string_view attribute :
       {"constructor", "destructor", "used", "weak", "alias", "ifunc", "managed"})
    effects.is_plain &= !attributes.contains(attribute);
  // Dynamic shared memory has one alignment for a whole file.
  effects.is_plain &= !(declaration.is_extern && attributes.contains("shared"));
  effects.is_plain &= is_c_ || !may_run_code(tokens, declaration);
  sort_unique(effects.declares);
  sort_unique(effects.mentions);
  return effects;
}

uint32_t Catalogue::number_of(const std::string& key, const Tokens& tokens,
                              const Declaration& declaration) {
  const auto [known, is_new] = declaration_numbers_.try_emplace(key, effects_.size());
  if (is_new) effects_.push_back(effects_of(tokens, declaration));
  return known->second;
}

PassReading Catalogue::read(const Preprocessed& unit, size_t headers_end,
                            const std::vector<Body>& bodies) {
  const Tokens& tokens = unit.tokens();
  const std::vector<Declaration> declarations = find_declarations(tokens, 0, headers_end);
  PragmaState pragmas(unit.pragmas());
  PassReading reading;
  const std::lock_guard lock(mutex_);
  std::string key;
  for (const Declaration& declaration : declarations) {
    pragmas.pass(declaration.begin, false);
    // The compiler's intrinsics include <stddef.h> under a target pragma, if nothing has before.
    key = is_scalar_typedef(tokens, declaration) ? pragmas.in_force_for_scalars()
                                                 : pragmas.in_force();
    key.append(std::to_string(declaration.scope));
    key.append(declaration.c_linkage ? " C" : " +").append(declaration.internal ? "i " : "e ");
    add_tokens(tokens, declaration.begin, declaration.end, pragmas, key);
    uint32_t number = number_of(key, tokens, declaration);
    // A prototype may be repeated. A definition may not, so its second occurrence counts apart.
    if (reading.declarations.contains(number) &&
        has_any(tokens, declaration.begin, declaration.end, {"{", "="}))
      number = number_of(key + "again", tokens, declaration);
    if (!reading.declarations.insert(number).second) continue;
    reading.order.push_back(number);
    for (const uint32_t word : effects_[number].mentions) reading.mentions.insert(word);
  }
  pragmas.pass(headers_end, false);
  reading.pragmas = pragmas.in_force();
  for (const Pragma& pragma : unit.pragmas()) {
    for (const std::string_view word :
         pragma.text.starts_with("omp ") ? identifiers_in(pragma.text) : NameSet())
      reading.mentions.insert(word_number(word));
  }
  for (const Body& body : bodies) {
    for (size_t at = body.begin; at < body.end; ++at) {
      if (could_be_namespace_member(tokens, at, is_c_))
        reading.mentions.insert(word_number(tokens[at].text));
    }
  }
  return reading;
}

bool Catalogue::tolerates(const PassReading& reading,
                          const std::vector<uint32_t>& declarations) const {
  return std::ranges::all_of(declarations, [&](uint32_t number) {
    const Effects& effects = effects_[number];
    return reading.declarations.contains(number) ||
           (effects.is_plain && std::ranges::none_of(effects.declares, [&](uint32_t word) {
              return reading.mentions.contains(word);
            }));
  });
}

bool Catalogue::go_together(const PassReading& one, const PassReading& other) const {
  return one.pragmas == other.pragmas && tolerates(one, other.order) && tolerates(other, one.order);
}

std::vector<Members> Catalogue::sets_of(const Members& members) const {
  const std::lock_guard lock(mutex_);
  std::vector<Members> sets;
  std::vector<std::vector<PassReading>> unions;
  std::map<const Reading*, size_t> set_of;
  for (Member* member : members) {
    const std::vector<PassReading>& own = member->reading->passes;
    const auto [place, is_new] = set_of.try_emplace(member->reading.get());
    if (is_new) {
      const auto suits = [&](const std::vector<PassReading>& all) {
        return std::ranges::equal(all, own, std::bind_front(&Catalogue::go_together, this));
      };
      place->second = std::ranges::find_if(unions, suits) - unions.begin();
      if (place->second == sets.size()) {
        sets.emplace_back();
        unions.emplace_back(own.size());
      }
      for (size_t pass = 0; pass < own.size(); ++pass)
        add_to(unions[place->second][pass], own[pass]);
    }
    sets[place->second].push_back(member);
  }
  return sets;
}

/// For each declaration: how many declarations of each word that it mentions come before it, and
/// how many of those that can have an effect without being named.
std::map<uint32_t, std::vector<uint32_t>> Catalogue::what_each_sees(
    const std::vector<uint32_t>& order) const {
  std::map<uint32_t, std::vector<uint32_t>> seen;
  std::vector<uint32_t> counts(word_numbers_.size());
  uint32_t unnamed = 0;
  for (const uint32_t number : order) {
    const Effects& effects = effects_[number];
    std::vector<uint32_t>& own = seen[number] = {unnamed};
    for (const uint32_t word : effects.mentions) own.push_back(counts[word]);
    // Completing or specialising a class also changes what its aliases stand for.
    bool is_named = effects.is_plain;
    for (const uint32_t word : effects.declares)
      is_named &= counts[word]++ == 0 || !effects.has_body;
    // In C that can only decide whether a use compiles, not what it means.
    unnamed += is_named || is_c_ ? 0 : 1;
  }
  return seen;
}

bool Catalogue::fits(const PassReading& own, const PassReading& all) const {
  std::vector<uint32_t> found;
  std::ranges::copy_if(all.order, std::back_inserter(found),
                       [&](uint32_t number) { return own.declarations.contains(number); });
  const std::lock_guard lock(mutex_);
  // A name means what has been declared of it so far: its overloads, or in C its prototype.
  return found.size() == own.order.size() && own.pragmas == all.pragmas &&
         tolerates(own, all.order) &&
         (found == own.order || what_each_sees(found) == what_each_sees(own.order));
}

bool pragmas_may_name_macros(const Preprocessed& unit) {
  return std::ranges::any_of(unit.pragmas(), [](const Pragma& pragma) {
    // Those of OpenMP are expanded.
    if (pragma.from_vendor || starts_with_any(pragma.text, {"omp ", "region", "endregion"}) ||
        contains(pragma.text, " diagnostic "))
      return false;
    return !std::ranges::all_of(identifiers_in(pragma.text), [](std::string_view word) {
      return is_one_of(word, {"GCC",          "clang",
                              "once",         "system_header",
                              "pack",         "push",
                              "pop",          "visibility",
                              "default",      "hidden",
                              "unroll",       "nounroll",
                              "ivdep",        "loop",
                              "vectorize",    "vectorize_width",
                              "interleave",   "interleave_count",
                              "unroll_count", "enable",
                              "disable",      "full",
                              "assume_safety"});
    });
  });
}

std::string body_text(const Body& body) {
  PragmaState pragmas(body.unit.pragmas());
  pragmas.pass(body.begin - 1, false);
  std::string text;
  add_tokens(body.unit.tokens(), body.begin, body.end + 1, pragmas, text);
  return text;
}

}  // namespace kninja
