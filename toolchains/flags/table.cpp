#include "toolchains/flags/table.h"

namespace kninja::options {

Match find_option(std::span<const Table> tables, std::string_view word) {
  Match best;
  if (word.size() < 2) return best;
  const char letter = word[1];
  size_t longest = 0;
  for (const Table& table : tables) {
    for (const Spelling& spelling : table.spellings) {
      if (spelling.letter != letter || spelling.size <= longest) continue;
      const Row& row = table.rows[spelling.row];
      if (!word.starts_with(row.spellings.substr(spelling.at, spelling.size))) continue;
      const std::string_view rest = word.substr(spelling.size);
      const bool has_equals = spelling.after_equals && rest.starts_with('=');
      if (!rest.empty() && !spelling.joined && !has_equals) continue;
      longest = spelling.size;
      if (spelling.is_family) {
        best = {&row, word, "", 0, true};
      } else {
        best = {&row, row.spellings.substr(spelling.name_at, spelling.name_size),
                rest.substr(has_equals ? 1 : 0), rest.empty() ? spelling.next_words : size_t{0}};
      }
    }
  }
  return best;
}

}  // namespace kninja::options
