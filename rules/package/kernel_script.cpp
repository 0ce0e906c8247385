#include "rules/package/kernel_script.h"

#include "rules/compile/invocation.h"
#include "rules/package/cmake_text.h"
#include "rules/source/tokens.h"
#include "rules/symbols/exports.h"

namespace kninja {
namespace {

/// execute_process() would take such an argument for one of its own, however it is quoted.
bool is_keyword(std::string_view word) {
  return is_one_of(word, {"COMMAND", "TIMEOUT", "ENCODING", "WORKING_DIRECTORY"}) ||
         starts_with_any(word, {"COMMAND_", "RESULT_", "RESULTS_", "INPUT_FILE", "OUTPUT_",
                                "ERROR_", "ECHO_OUTPUT_", "ECHO_ERROR_"});
}

std::string script_text(Language language, const Strings& arguments, const std::string& directory,
                        const std::string& settings) {
  std::string text = cat("include(\"${CMAKE_CURRENT_LIST_DIR}/../../cmake/object.cmake\")\n",
                         "execute_process(COMMAND ${", language_name(language), "_compiler}");
  for (const std::string& argument : arguments) text += cat("\n  ", cmake_quote(argument));
  return cat(text, "\n  -c -o \"${object}.tmp.o\"\n  WORKING_DIRECTORY \"${tree}/",
             cmake_escape(directory), "\" COMMAND_ERROR_IS_FATAL ANY)\n", settings,
             "file(RENAME \"${object}.tmp.o\" \"${object}\")\n");
}

std::string settle_text(const ExportedKernel& exported) {
  if (makes_opaque_objects(exported.setup)) return "";
  const Kernel& kernel = exported.kernel;
  std::string text;
  const auto set = [&](std::string_view name, const Strings& values) {
    text += cat("set(", name);
    for (const std::string& value : values) text += " " + cmake_quote(value);
    text += ")\n";
  };
  if (!kernel.entry.empty()) {
    set("entry", {kernel.entry});
    set("symbol", {kernel.symbol});
    if (!kernel.variant.empty()) set("only_exports", exported.exports);
  }
  if (!kernel.variant.empty()) set("is_variant", {"TRUE"});
  if (exported.headers_see_variant) set("headers_see_variant", {"TRUE"});
  if (!exported.setup.toolchain.cpu_features.empty() && !kernel.shares_inline_code) {
    set("above_baseline", {"TRUE"});
    set("offered", exported.offered);
    set("private_tables", exported.private_tables);
  }
  Strings own;
  if (exported.setup.language != Language::C) {
    for (const std::string_view name : read_source_names(kernel.text).names) {
      if (is_identifier(name)) own.emplace_back(name);
    }
  }
  sort_unique(own);
  if (!own.empty()) set("own_names", own);
  return text + "kninja_settle_symbols(\"${object}.tmp.o\")\n";
}

/// With each -D and -U joined to its value, and paths as they are in the tree.
Strings flags_in_tree(const CompileSetup& setup, const TreeLayout& layout) {
  Strings flags;
  const Command command = command_of(setup);
  for (const Argument& argument : command.arguments()) {
    const Strings& words = argument.words;
    if (argument.is_own() && words.size() == 2 && is_one_of(argument.name, {"-D", "-U", "-I"})) {
      flags.push_back(layout.relocated(argument.name + words[1]));
    } else {
      for (const std::string& word : words) flags.push_back(layout.relocated(word));
    }
  }
  for (const Strings& arch : setup.archs) append(flags, arch);
  return flags;
}

/// Takes the awkward macros out of `arguments`, and returns them as a header.
std::string take_awkward_macros(Strings& arguments) {
  std::string header;
  std::erase_if(arguments, [&](const std::string& argument) {
    if (!argument.starts_with("-D") || is_plain_item(argument)) return false;
    const size_t equals = argument.find('=');
    header += equals == std::string::npos
                  ? define_line({argument.substr(2), "1"})
                  : define_line({argument.substr(2, equals - 2),
                                 replace_all(argument.substr(equals + 1), "\\,", ",")});
    return true;
  });
  return header;
}

}  // namespace

Error add_kernel_script(const ExportedKernel& exported, const std::string& stem,
                        const TreeLayout& layout, TreeTexts& texts) {
  const Kernel& kernel = exported.kernel;
  const Language language = exported.setup.language;
  const auto add_file = [&](std::string_view suffix, std::string text) {
    texts[cat(stem, suffix)] = std::move(text);
    return layout.from_root(cat(stem, suffix));
  };
  Strings arguments = flags_in_tree(exported.setup, layout);
  for (const Macro& macro : macros_alone(exported.setup, kernel))
    arguments.push_back(cat("-D", macro.name, "=", macro.value));
  if (std::string header = is_gpu(language) ? take_awkward_macros(arguments) : "";
      !header.empty()) {
    const std::string path = add_file(".h", std::move(header));
    append(arguments, language == Language::Cuda
                          ? Strings{"-Xcompiler", "-include", "-Xcompiler", path}
                          : Strings{"-include", path});
  }

  std::string source = layout.relocated(kernel.source);
  if (kernel.is_inline) {
    source = add_file(language_suffix(language), cat("#line 1 ", c_quote(kernel.source), "\n",
                                                     without_bom(kernel.text), "\n"));
  } else if (is_gpu(language) && !is_plain_item(source) && !contains(source, "\"")) {
    source = add_file(language_suffix(language),
                      cat("#include \"../../", layout.place(kernel.source), "\"\n"));
  } else if (source.starts_with('-') || source.starts_with('@') || is_keyword(source)) {
    source = "./" + source;
  }
  append(arguments, {"-x", input_language(exported.setup), source});

  for (const std::string& argument : arguments) {
    const bool is_path = argument.starts_with("-I") || argument == source;
    if (is_keyword(argument) || (language == Language::Cuda && is_path &&
                                 argument.find_first_of("$`\"'\\,") != std::string::npos))
      return usage_error(cat("cannot export ", kernel.name, ": '", argument,
                             "' would not reach the compiler unchanged; rename it"));
  }
  texts[stem + ".cmake"] =
      script_text(language, arguments, layout.place("."), settle_text(exported));
  return Error::success();
}

void note_isa_symbols(const ObjectFile& settled, ExportedKernel& exported) {
  for (const ObjectFile::Symbol& symbol : settled.symbols) {
    if (symbol.section == 0 || symbol.is_strong() || !is_identifier(symbol.name) ||
        !leads_to_code(settled, symbol))
      continue;
    if (!symbol.is_local()) {
      exported.offered.push_back(symbol.name);
    } else if (!settled.sections[symbol.section].is_code()) {
      exported.private_tables.push_back(symbol.name);
    }
  }
}

void add_generated_script(const std::string& source, TreeTexts& texts) {
  texts[source + ".cmake"] =
      script_text(Language::C, {"-std=gnu99", "-O1", "-fPIC", "-w", source}, ".", "");
}

Strings variant_macros(const Kernel& kernel) {
  Strings names;
  if (kernel.variant.empty()) return names;
  for (const Macro& macro : kernel.variant) names.push_back(macro.name);
  for (const Macro& macro : kernel.defines) {
    const auto is_used = [&](const Macro& other) { return contains(macro.value, other.name); };
    if (std::ranges::any_of(kernel.variant, is_used))
      names.push_back(macro.name.substr(0, macro.name.find('(')));
  }
  for (const Token& token : tokenize(kernel.text)) {
    if (token.kind != TokenKind::Directive) continue;
    if (const Directive directive = parse_directive(token); directive.keyword == "define")
      names.emplace_back(directive.macro());
  }
  return names;
}

}  // namespace kninja
