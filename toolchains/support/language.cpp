#include "toolchains/support/language.h"

namespace kninja {

std::string_view language_name(Language language) {
  constexpr std::array<std::string_view, kLanguages.size()> kNames = {
      "c", "cpp", "cuda", "hip", "halide", "halide-python", "triton"};
  return kNames.at(static_cast<size_t>(language));
}

std::string_view language_suffix(Language language) {
  constexpr std::array<std::string_view, kLanguages.size()> kSuffixes = {
      ".c", ".cpp", ".cu", ".hip", ".cpp", ".py", ".py"};
  return kSuffixes.at(static_cast<size_t>(language));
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
