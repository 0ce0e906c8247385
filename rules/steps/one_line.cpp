#include "rules/steps/one_line.h"

#include <set>

#include "rules/source/preprocessed.h"

namespace kninja {
namespace {

/// Where the last raw string that may start in text[begin, end) ends. Whatever looks like one
/// counts, even within another string: that only keeps more text as it is.
size_t end_of_raw_strings(std::string_view text, size_t begin, size_t end) {
  constexpr size_t kLongestDelimiter = 16;
  const std::string_view line = text.substr(0, end);
  size_t last = 0;
  for (size_t at = begin; (at = line.find("R\"", at)) != std::string_view::npos;) {
    at += 2;
    const std::string_view rest = line.substr(at, kLongestDelimiter + 1);
    const size_t length = rest.find_first_of("( )\\");
    if (length == std::string_view::npos || rest[length] != '(') continue;
    const size_t close = text.find(cat(")", rest.substr(0, length), "\""), at + length);
    if (close != std::string_view::npos) last = std::max(last, close);
  }
  return last;
}

/// As in "[=] __device__ (int i)". A mistake here costs only a miss.
bool has_extended_lambda(std::string_view line) {
  return contains_any(line, {"] __attribute__((device))", "] __attribute__((host))",
                             "]__attribute__((device))", "]__attribute__((host))"});
}

/// cicc's IR holds the place of an extended lambda in its input, whatever the markers say. So blank
/// lines bring each to a round place, where it stays through most edits above it.
class LambdaPlaces {
 public:
  void pad(std::string& text) {
    constexpr size_t kRound = 4096;
    constexpr size_t kMostLambdas = 512;
    if (++lambdas_ > kMostLambdas) return;
    const size_t lines = std::ranges::count(std::string_view(text).substr(end_), '\n');
    text.append(kRound - lines % kRound, '\n');
    end_ = text.size();
  }

 private:
  size_t lambdas_ = 0;
  size_t end_ = 0;
};

std::string without_digits(std::string_view line) {
  std::string rest(line);
  std::erase_if(rest, is_digit);
  return rest;
}

}  // namespace

std::optional<std::string> on_one_line(std::string_view preprocessed) {
  if (contains_any(preprocessed, {"__builtin_LINE", "__builtin_source_location"}))
    return std::nullopt;
  std::string text;
  std::string marker;  // For the file that the next line is in.
  size_t raw_until = 0;
  LambdaPlaces places;
  for (size_t begin = 0, end = 0; begin < preprocessed.size(); begin = end + 1) {
    end = std::min(preprocessed.find('\n', begin), preprocessed.size());
    const std::string_view line = preprocessed.substr(begin, end - begin);
    if (begin > 0 && begin <= raw_until) {
      text += cat(line, "\n");
    } else if (const std::optional<LineMarker> read = read_line_marker(line)) {
      const std::string start = cat("# ", kOneLine, " ", read->file);
      marker = cat(start, read->is_system ? " 3\n" : "\n");
      // Some warnings are only for the main file, which the first marker names by a low number.
      if (begin == 0) text += cat("# 1 ", read->file, "\n");
      if (read->enters || read->returns) text += cat(start, read->flags, "\n");
    } else if (!trim(line).empty()) {
      if (has_extended_lambda(line)) places.pad(text);
      text.append(marker).append(line) += '\n';
    }
    raw_until = std::max(raw_until, end_of_raw_strings(preprocessed, begin, end));
  }
  return text;
}

bool says_no_more(std::string_view some, std::string_view all) {
  std::set<std::string> known;
  for (const std::string_view line : split(all, "\n")) known.insert(without_digits(line));
  return std::ranges::all_of(split(some, "\n"), [&](std::string_view line) {
    return known.contains(without_digits(line));
  });
}

}  // namespace kninja
