// Which kernels with different #include lines can have one set of headers.
//
// Each prelude is preprocessed by itself. A kernel fits a larger set if that has every declaration
// of its own headers, token for token, and declares besides only names that neither the kernel nor
// its own headers mention. No look-up of the kernel's can then find anything else than alone.
#pragma once

#include <llvm/ADT/DenseSet.h>

#include <mutex>
#include <unordered_map>

#include "rules/batch/forms.h"
#include "rules/batch/member.h"

namespace kninja {

/// Numbers the declarations and words of many preludes, which are mostly the same. For any thread.
class Catalogue {
 public:
  explicit Catalogue(Language language) : is_c_(language == Language::C) {}

  /// Of the tokens before `headers_end`, and the `bodies` that follow those headers.
  Reading read(const Preprocessed& unit, size_t headers_end, const std::vector<Body>& bodies);

  /// Divides members that have a reading into sets whose headers should go together.
  std::vector<Members> sets_of(const Members& members) const;

  /// Whether a kernel that has `own` alone means the same after the headers of `all`.
  bool fits(const Reading& own, const Reading& all) const;

 private:
  struct Effects {
    std::vector<uint32_t> declares;
    std::vector<uint32_t> mentions;
    /// Whether it has no effect but through the names that it declares.
    bool is_plain = true;
    bool has_body = false;  ///< Of a class or an enum.
  };

  uint32_t word_number(std::string_view word);
  Effects effects_of(const Tokens& tokens, const Declaration& declaration);
  uint32_t number_of(const std::string& key, const Tokens& tokens, const Declaration& declaration);
  bool tolerates(const Reading& reading, const std::vector<uint32_t>& declarations) const;
  std::map<uint32_t, std::vector<uint32_t>> what_each_sees(
      const std::vector<uint32_t>& order) const;

  bool is_c_;
  mutable std::mutex mutex_;
  std::unordered_map<std::string, uint32_t> declaration_numbers_;
  std::unordered_map<std::string, uint32_t> word_numbers_;
  std::vector<Effects> effects_;
};

/// What one run of the preprocessor gave.
struct Reading {
  std::shared_ptr<Catalogue> catalogue;
  std::vector<uint32_t> order;  ///< Its headers' declarations, each once.
  llvm::DenseSet<uint32_t> declarations;
  llvm::DenseSet<uint32_t> mentions;
  std::string pragmas;  ///< Those that are in force after the headers.
  Strings files;
};

/// A preprocessor leaves the macros in most pragmas for the compiler to expand, so the same text
/// may mean something else after other headers.
bool pragmas_may_name_macros(const Preprocessed& unit);

/// The tokens and pragmas of a body, to compare.
std::string body_text(const Body& body);

}  // namespace kninja
