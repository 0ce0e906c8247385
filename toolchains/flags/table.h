// The form of the option tables. They are indexed at compile time, so a process pays nothing for
// them at its start.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "toolchains/flags/option.h"

namespace kninja::options {

/// Options of which the same is true. Spaces part the options, and '|' the spellings of one option,
/// of which the first is its name. The end of a spelling says where its value is:
///
///     -c          it has none                  -std=*      in the same word
///     -Xlinker>   in the next word             -I*>        in either
///     -segaddr>>  in the next two              --sysroot=> after '=', or in the next word
///     -f~         any other option that starts so
struct Row {
  std::string_view spellings;
  Meaning meaning = Meaning::Other;
  uint16_t traits = 0;
  Receiver receiver = Receiver::Compiler;
};

// Short names for the rows.
using M = Meaning;
using R = Receiver;
constexpr uint16_t kReads = kPathValue | kReadsFile | kStaysHere;
constexpr uint16_t kWrites = kPathValue | kWritesFile | kWholeFile | kStaysHere;
constexpr uint16_t kBeside = kBesideObject | kWholeFile | kStaysHere;
constexpr uint16_t kModules = kHidesInputs | kWholeFile | kStaysHere;

/// It holds offsets into its row's text, since each pointer would be relocated at the start.
struct Spelling {
  uint16_t row = 0;
  uint16_t at = 0;
  uint16_t name_at = 0;
  uint8_t size = 0;
  uint8_t name_size = 0;
  char letter = 0;  ///< The second, which rules out most spellings at once.
  uint8_t next_words = 0;
  bool joined = false;
  bool after_equals = false;
  bool is_family = false;
};

struct Table {
  std::span<const Row> rows;
  std::span<const Spelling> spellings;
};

constexpr size_t count_spellings(std::span<const Row> rows) {
  size_t count = rows.size();
  for (const Row& row : rows) {
    for (const char c : row.spellings) count += c == ' ' || c == '|' ? 1 : 0;
  }
  return count;
}

constexpr Spelling read_spelling(std::string_view text) {
  Spelling spelling;
  for (; text.back() == '>'; text.remove_suffix(1)) ++spelling.next_words;
  spelling.is_family = text.back() == '~';
  spelling.joined = spelling.is_family || text.back() == '*';
  spelling.after_equals = text.back() == '=';
  spelling.size = text.size() - (spelling.joined || spelling.after_equals ? 1 : 0);
  spelling.letter = text[1];
  spelling.name_size = spelling.size - (text[spelling.size - 1] == '=' ? 1 : 0);
  return spelling;
}

template <size_t Count>
constexpr std::array<Spelling, Count> index_rows(std::span<const Row> rows) {
  std::array<Spelling, Count> all;
  size_t count = 0;
  for (size_t row = 0; row < rows.size(); ++row) {
    const std::string_view text = rows[row].spellings;
    for (size_t at = 0, end = 0; at < text.size(); at = ++end) {
      while (end < text.size() && text[end] != ' ' && text[end] != '|') ++end;
      Spelling spelling = read_spelling(text.substr(at, end - at));
      spelling.row = row;
      spelling.at = spelling.name_at = at;
      if (at > 0 && text[at - 1] == '|') {
        spelling.name_at = all[count - 1].name_at;
        spelling.name_size = all[count - 1].name_size;
      }
      all[count++] = spelling;
    }
  }
  return all;
}

template <const auto& Rows>
Table table_of() {
  static constexpr auto kSpellings = index_rows<count_spellings(Rows)>(Rows);
  return {Rows, kSpellings};
}

Table shared_table();  ///< What gcc and clang have in common.
Table gcc_table();
Table clang_table();
Table hipcc_table();  ///< What hipcc adds to clang.
Table nvcc_table();
Table preprocessor_table();  ///< What differs after -Wp, or -Xpreprocessor.
Table front_end_table();     ///< What differs after -Xclang.
Table assembler_table();
Table device_tool_table();  ///< ptxas and nvcc's other steps.

/// What a table says of one word.
struct Match {
  const Row* row = nullptr;  ///< Null if no table knows the word.
  std::string_view name;
  std::string_view value;
  size_t next_words = 0;  ///< How many of the following words are its value.
  bool is_family = false;
};

/// The longest spelling that fits `word`. Among equals, that of the earliest table.
Match find_option(std::span<const Table> tables, std::string_view word);

}  // namespace kninja::options
