// The source languages, and their spellings in manifests and file names.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace kninja {

enum class Language : uint8_t { C, Cpp, Cuda, Hip };

inline constexpr std::array kLanguages = {Language::C, Language::Cpp, Language::Cuda,
                                          Language::Hip};

/// "c", "cpp", "cuda" or "hip".
std::string_view language_name(Language language);
/// The usual suffix, with its dot.
std::string_view language_suffix(Language language);

std::optional<Language> language_from_name(std::string_view name);
std::optional<Language> language_from_path(std::string_view path);

inline bool is_gpu(Language language) {
  return language == Language::Cuda || language == Language::Hip;
}

}  // namespace kninja
