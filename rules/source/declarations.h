// Finds the namespace-scope declarations in tokens, and the names that they declare.
//
// This is no parser: it knows no types. Where it cannot tell, it says `unsure` and lists too many
// names rather than too few.
#pragma once

#include <cstdint>

#include "rules/source/tokens.h"

namespace kninja {

enum class NameKind : uint8_t {
  Type,
  Function,
  Variable,
  Enumerator,
  Namespace,
  Imported,  ///< By a using-declaration.
  Opened,    ///< The target of a using-directive.
};

struct Name {
  std::string_view text;  ///< "operator" for every operator.
  NameKind kind = NameKind::Variable;
  std::string_view qualifier;  ///< "a" for a::b::name, "::" for ::name, else empty.
  size_t at = 0;               ///< Its token.
  bool initialized = false;
};

struct Declaration {
  size_t begin = 0;
  size_t end = 0;
  size_t body = 0;  ///< A function's opening brace, else `end`.
  /// The innermost named namespace that is not inline. Empty at global scope.
  std::string_view space;
  /// Stands for all the namespaces around it, inline ones too.
  size_t scope = 0;
  std::vector<Name> names;

  bool internal = false;  ///< Static, or in an unnamed namespace.
  bool c_linkage = false;
  bool is_extern = false;
  bool is_inline = false;
  bool is_const = false;
  bool is_constexpr = false;
  bool is_template = false;
  bool instantiates = false;  ///< An explicit instantiation.
  bool has_asm = false;       ///< Top-level assembly, or an assembler name.
  bool unsure = false;

  /// Whether it gives `name` storage or a body here.
  bool defines(const Name& name) const;
};

/// `tokens` holds no directives.
std::vector<Declaration> find_declarations(const Tokens& tokens, size_t begin, size_t end);

/// "int", "unsigned", "_Float16" and so on.
bool is_builtin_type(std::string_view word);
/// "const", "static", "__restrict__" and so on.
bool is_specifier(std::string_view word);
/// A word such as "__attribute__" whose parentheses say nothing about the names declared.
bool is_annotation(std::string_view word);

/// The names of the attributes among these tokens, without their underscores.
NameSet attributes_in(const Tokens& tokens, size_t begin, size_t end);

}  // namespace kninja
