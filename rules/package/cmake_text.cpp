#include "rules/package/cmake_text.h"

#include "rules/compile/compile.h"

namespace kninja {

std::string cmake_escape(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (contains("\\\"$\n\r", {&c, 1})) escaped += '\\';
    escaped += c == '\n' ? 'n' : c == '\r' ? 'r' : c;
  }
  return escaped;
}

std::string cmake_item(std::string_view text) {
  const std::map<char, std::string_view> spellings = {
      {'$', "$<1:$>"}, {'>', "$<ANGLE-R>"}, {';', "\\$<SEMICOLON>"}};
  std::string item;
  for (const char c : text)
    item += spellings.contains(c) ? spellings.at(c) : std::string_view(&c, 1);
  return cmake_quote(item);
}

CmakeMacros cmake_macros(const std::vector<Macro>& macros) {
  CmakeMacros made;
  for (const Macro& macro : macros) {
    const std::string text = cat(macro.name, "=", macro.value);
    if (contains(macro.name, "(") || contains(macro.value, "#")) {
      made.options.push_back(cmake_item("-D" + text));
    } else {
      made.definitions.push_back(cmake_item(text));
    }
  }
  return made;
}

bool is_plain_word(std::string_view text) {
  return !text.empty() && !contains(text, "::") && has_only_words_and(text, "-+=.,/:");
}

Expected<LinkWords> split_link_flags(const Strings& flags) {
  LinkWords words;
  const Command link(kLinkDialect, flags);
  for (const Argument& argument : link.arguments()) {
    const Meaning meaning = argument.meaning;
    if (meaning == Meaning::Library || meaning == Meaning::LibraryDir) {
      words.linker.push_back(argument.name + argument.value);
    } else if (meaning == Meaning::LinkerWords) {
      append(words.linker, linker_words(argument));
    } else if (meaning == Meaning::Input || meaning == Meaning::ResponseFile ||
               argument.name.starts_with("-T") ||
               is_one_of(argument.name, {"-u", "-z", "-e", "-rpath"})) {
      append(words.linker, argument.words);
    } else {
      // CMake would part an option from a value that follows it.
      const std::string word =
          argument.words.size() == 1
              ? argument.words[0]
              : cat(argument.name, argument.name.size() == 2 ? "" : "=", argument.value);
      if (!is_plain_word(word))
        return usage_error(cat("the link flag '", word, "' cannot be passed on through CMake"));
      words.driver.push_back(word);
    }
  }
  return words;
}

}  // namespace kninja
