#include "rules/steps/text_compile.h"

#include <set>

#include "rules/adopt/depfile.h"
#include "rules/source/assembly.h"
#include "rules/source/preprocessed.h"
#include "toolchains/flags/choices.h"

namespace kninja {
namespace {

bool is_for_preprocessor(const Argument& argument) {
  switch (argument.meaning) {
    case Meaning::Input:
    case Meaning::Language:
    case Meaning::Define:
    case Meaning::Undefine:
    case Meaning::SystemDir:
    case Meaning::ForcedInclude:
    case Meaning::ForcedMacros:
      return true;
    case Meaning::IncludeDir:
      return argument.receiver == Receiver::Preprocessor;
    default:
      return argument.has(kShapesDepfile) || argument.carried == Strings{"-sys-header-deps"} ||
             (argument.carried == Strings{"-v"} && argument.receiver == Receiver::Preprocessor);
  }
}

bool rules_text_out(const Argument& argument) {
  constexpr uint16_t kTraits = kStaysHere | kUntracked | kEmbedsPaths | kSeesHeaders | kReadsFile |
                               kBesideObject | kHidesInputs;
  // The driver turns it into this machine's features before anything is sent.
  if (asks_for_native(argument) && argument.is_own()) return false;
  const std::string_view word = argument.words[0];
  // Some warnings need the macros, comments or layout of the source, and these make them errors.
  const bool may_hide_error = word.starts_with("-Werror") || contains(word, "pedantic-errors");
  return !argument.known || (argument.traits & kTraits) != 0 || may_hide_error ||
         argument.meaning == Meaning::CompileText || contains(word, "charset=") ||
         is_one_of(argument.name, {"-P", "-C", "-CC", "-trigraphs"});
}

/// A preprocessor by itself ignores them, though they can define macros such as __AVX2__. The
/// compiler's own headers test those only to see whether they need such a pragma.
bool has_own_target_pragma(std::string_view preprocessed) {
  bool is_system = false;
  for (const std::string_view line : split(preprocessed, "\n")) {
    if (!line.starts_with('#')) continue;
    if (const std::optional<LineMarker> marker = read_line_marker(line)) {
      is_system = marker->is_system && contains(marker->file, "intrin.h");
    } else if (!is_system &&
               starts_with_any(line, {"#pragma GCC target", "#pragma GCC optimize"})) {
      return true;
    }
  }
  return false;
}

/// An attribute could turn it off for one function.
bool may_choose_optimisation(std::string_view text) {
  constexpr std::string_view kWord = "optimize";
  for (size_t at = 0; (at = text.find(kWord, at)) != std::string_view::npos; ++at) {
    const size_t next = text.find_first_not_of("_ \t\n", at + kWord.size());
    if (next != std::string_view::npos && (text[next] == '(' || text[next] == '#')) return true;
  }
  return false;
}

}  // namespace

std::optional<TextCompile> cut_at_text(Dialect dialect, const Strings& argv,
                                       const std::string& text, const std::string& object) {
  const Command command(dialect, Strings(argv.begin() + 1, argv.end()));
  const Argument* output = command.last(Meaning::Output);
  const Strings sources = command.values(Meaning::Input);
  if (command.has_debug_info() || command.last(Meaning::Compile) == nullptr || sources.size() != 1)
    return std::nullopt;
  // Unless it optimises, gcc adds a nop wherever two jumps have different places in the source.
  const Argument* level = command.last(Meaning::Optimize);
  if (dialect == Dialect::Gcc && (level == nullptr || level->value == "0")) return std::nullopt;
  TextCompile cut{{argv[0]},
                  {argv[0], "-###"},
                  sources[0],
                  output != nullptr ? output->value : with_suffix(file_name(sources[0]), ".o")};
  for (const Argument& argument : command.arguments()) {
    if (argument.meaning == Meaning::Output || argument.meaning == Meaning::Compile ||
        argument.has(kNoEffect))
      continue;
    append(cut.preprocess, argument.words);
    if (is_for_preprocessor(argument)) continue;
    if (rules_text_out(argument)) return std::nullopt;
    append(cut.question, argument.words);
  }
  // With this, a precompiled header that the compile would load shows in the text.
  if (dialect == Dialect::Gcc) cut.preprocess.emplace_back("-fpch-preprocess");
  append(cut.preprocess, {"-E", "-o", text});
  // clang preprocesses the text again, and must find no macro in it.
  if (dialect != Dialect::Gcc) append(cut.question, {"-Xclang", "-undef"});
  append(cut.question, {"-c", text, "-o", object});
  return cut;
}

std::vector<Strings> programs_for_text(std::string_view printed, const std::string& text,
                                       const std::string& object) {
  std::vector<Strings> commands;
  for (const std::string_view line : split(printed, "\n")) {
    if (line.starts_with(' ') && line != " (in-process)") commands.push_back(split_words(line));
  }
  const auto names = [](const Strings& command, const std::string& file) {
    return command.size() > 2 && std::ranges::count(command, file) > 0;
  };
  if (commands.empty() || commands.size() > 2 || !names(commands[0], text) ||
      !names(commands.back(), object))
    return {};
  const bool compiles =
      commands[0][1] == "-cc1" || is_one_of(file_name(commands[0][0]), {"cc1", "cc1plus"});
  const std::string_view last = file_name(commands.back()[0]);
  if (!compiles || (commands.size() == 2 && last != "as" && !last.ends_with("-as"))) return {};
  return commands;
}

bool means_the_same(std::string_view preprocessed) {
  if (contains_any(preprocessed, {"__builtin_COLUMN", "__builtin_source_location"}) ||
      assembler_files(inline_assembly(preprocessed)) != Strings())
    return false;
  // A preprocessor leaves the macros in a pragma as they are, but for OpenMP's.
  const auto is_plain = [](const Token& token) {
    return !is_identifier(token.text) ||
           is_one_of(token.text,
                     {"GCC", "clang", "diagnostic", "ignored", "warning", "push", "pop",
                      "visibility", "default", "hidden", "push_options", "pop_options", "target",
                      "optimize", "unroll", "ivdep", "pack", "once", "system_header"});
  };
  return std::ranges::all_of(split(preprocessed, "\n"), [&](std::string_view line) {
    constexpr std::string_view kPragma = "#pragma";
    line = trim(line);
    return !line.starts_with(kPragma) || line.starts_with("#pragma omp ") ||
           std::ranges::all_of(tokenize(line.substr(kPragma.size())), is_plain);
  });
}

bool text_gives_same_object(std::string_view preprocessed) {
  // gcc's preprocessor by itself does not give the warnings that a pragma turns on.
  return means_the_same(preprocessed) &&
         !contains_any(preprocessed,
                       {"__builtin_LINE", "__builtin_FILE", " diagnostic warning "}) &&
         !has_own_target_pragma(preprocessed) && !may_choose_optimisation(preprocessed);
}

std::string with_macros_as_own_code(std::string_view preprocessed) {
  std::string text;
  std::set<std::string_view> system_files;
  size_t copied = 0;
  // A line of a raw string may look like a marker.
  Lexer lexer(preprocessed);
  for (Token token; (token = lexer.next()).kind != TokenKind::End;) {
    const std::string_view line = token.text;
    const auto marker = token.kind == TokenKind::Directive ? read_line_marker(line) : std::nullopt;
    if (!marker || !marker->is_system) continue;
    if (marker->enters || marker->returns) system_files.insert(marker->file);
    if (system_files.contains(marker->file)) continue;
    const size_t flags = marker->file.data() + marker->file.size() - preprocessed.data();
    text += preprocessed.substr(copied, flags - copied);
    copied = line.data() + line.size() - preprocessed.data();
  }
  return text.append(preprocessed.substr(copied));
}

bool records_columns(std::string_view object) {
  return contains_any(object, {"(lambda at ", "(unnamed ", "(anonymous struct at ",
                               "(anonymous union at ", "(anonymous class at "});
}

}  // namespace kninja
