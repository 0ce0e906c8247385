// The source languages, and their spellings in manifests and file names.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace kninja {

/// A row for each language of a generator: its enumerator, the generator, and its LanguageFacts.
/// Generator G is defined by kGPackage in toolchains/generators/ and kGRules in rules/generate/.
/// Stored files hold a language's number, so a new row goes last.
#define KNINJA_GENERATORS(ROW)                                 \
  ROW(Halide, Halide, "halide", ".cpp", 2000, 1024)            \
  ROW(HalidePython, Halide, "halide-python", ".py", 1000, 512) \
  ROW(Triton, Triton, "triton", ".py", 500, 1024)

#define KNINJA_ENUMERATOR(id, ...) id,
enum class Language : uint8_t { C, Cpp, Cuda, Hip, KNINJA_GENERATORS(KNINJA_ENUMERATOR) };

#define KNINJA_VALUE(id, ...) Language::id,
inline constexpr std::array kGenerators = {KNINJA_GENERATORS(KNINJA_VALUE)};
inline constexpr std::array kLanguages = {Language::C, Language::Cpp, Language::Cuda, Language::Hip,
                                          KNINJA_GENERATORS(KNINJA_VALUE)};

struct LanguageFacts {
  std::string_view name;    ///< As a manifest spells it.
  std::string_view suffix;  ///< The usual one.
  uint64_t milliseconds;    ///< What a kernel is expected to take, until one has been measured.
  uint64_t mebibytes;
};

const LanguageFacts& facts_of(Language language);
inline std::string_view language_name(Language language) { return facts_of(language).name; }
inline std::string_view language_suffix(Language language) { return facts_of(language).suffix; }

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
inline bool is_generator(Language language) { return language >= kGenerators[0]; }

inline bool is_python(Language language) { return language_suffix(language) == ".py"; }

}  // namespace kninja
