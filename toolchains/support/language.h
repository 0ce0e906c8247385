// The source languages, and their spellings in manifests and file names.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace kninja {

enum class Language : uint8_t { C, Cpp, Cuda, Hip, Halide, HalidePython, Triton };

inline constexpr std::array kLanguages = {Language::C,     Language::Cpp,    Language::Cuda,
                                          Language::Hip,   Language::Halide, Language::HalidePython,
                                          Language::Triton};

/// As a manifest spells it: "c", "cuda", "halide-python".
std::string_view language_name(Language language);
/// The usual suffix, with its dot.
std::string_view language_suffix(Language language);

std::optional<Language> language_from_name(std::string_view name);
/// Never a generator's: no suffix tells those apart. Assembly counts as C, whose compiler and flags
/// it takes.
std::optional<Language> language_from_path(std::string_view path);
/// What -x calls an assembly source. Empty for any other.
std::string_view assembly_language(std::string_view path);

/// Whether one compiler makes both host and device code of it.
inline bool is_gpu(Language language) {
  return language == Language::Cuda || language == Language::Hip;
}

/// Whether its sources are programs that are run to make the kernel.
inline bool is_generator(Language language) { return language >= Language::Halide; }

inline bool is_halide(Language language) {
  return language == Language::Halide || language == Language::HalidePython;
}

inline bool is_python(Language language) {
  return language == Language::HalidePython || language == Language::Triton;
}

}  // namespace kninja
