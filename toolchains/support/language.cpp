#include "toolchains/support/language.h"

namespace kninja {

const LanguageFacts& facts_of(Language language) {
#define KNINJA_FACTS(id, generator, ...) LanguageFacts{__VA_ARGS__},
  static constexpr std::array kFacts = {
      LanguageFacts{"c", ".c", 300, 256}, LanguageFacts{"cpp", ".cpp", 1000, 512},
      LanguageFacts{"cuda", ".cu", 5000, 1024}, LanguageFacts{"hip", ".hip", 2000, 1024},
      KNINJA_GENERATORS(KNINJA_FACTS)};
  return kFacts.at(static_cast<size_t>(language));
}

std::optional<Language> language_from_name(std::string_view name) {
  for (const Language language : kLanguages) {
    if (name == language_name(language)) return language;
  }
  if (name == "c++") return Language::Cpp;
  return std::nullopt;
}

std::optional<Language> language_from_path(std::string_view path) {
  for (const Language language : kLanguages) {
    if (!is_generator(language) && path.ends_with(language_suffix(language))) return language;
  }
  if (path.ends_with(".cc") || path.ends_with(".cxx")) return Language::Cpp;
  if (!assembly_language(path).empty()) return Language::C;
  return std::nullopt;
}

std::string_view assembly_language(std::string_view path) {
  if (path.ends_with(".S")) return "assembler-with-cpp";
  return path.ends_with(".s") ? "assembler" : "";
}

}  // namespace kninja
