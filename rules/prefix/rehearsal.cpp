#include "rules/prefix/rehearsal.h"

#include <set>
#include <unordered_map>
#include <utility>

#include "rules/prefix/pragmas.h"
#include "rules/source/tokens.h"

namespace kninja {
namespace {

constexpr std::string_view kReadingMark = "kninja_reading";
constexpr std::string_view kBranchMark = "kninja_branch_";
constexpr std::string_view kCounterMark = "kninja_counter ";

bool may_hide_members(std::string_view line) {
  for (size_t at = 0; (at = find_word(line, "class", at)) != std::string_view::npos; ++at) {
    const std::string_view before = trim(line.substr(0, at));
    if (!before.ends_with('<') && !before.ends_with(',') && !before.ends_with("enum")) return true;
  }
  return has_word(line, "private");
}

class RehearsalReader {
 public:
  Rehearsal read(std::string_view output) {
    while (!output.empty()) {
      const size_t end = std::min(output.find('\n'), output.size());
      if (const std::string_view line = trim(output.substr(0, end)); !line.empty()) read_line(line);
      output.remove_prefix(std::min(end + 1, output.size()));
    }
    if (reading_ != 3) refuse("the preprocessor's output was not understood");
    return std::move(found_);
  }

 private:
  void refuse(const std::string& why) {
    if (found_.obstacle.empty()) found_.obstacle = why;
  }

  void read_line(std::string_view line) {
    if (line.size() > 2 && line.starts_with("# ") && is_digit(line[2])) return read_marker(line);
    if (line == kReadingMark) return end_reading();
    if (line.starts_with(kBranchMark)) {
      branches_.at(reading_ == 1 ? 0 : 1) += line;
      return;
    }
    if (line.starts_with(kCounterMark)) return read_counter(line);
    if (line.starts_with('#')) return read_directive(line);
    // The standard lets <assert.h> be read again, and it then only repeats declarations.
    if (in_system_header_ && !files_.empty() && file_name(files_.back()) == "assert.h" &&
        std::ranges::count(found_.left_files, files_.back()) > 0)
      return;
    if (reading_ == 1) {
      found_.first_reading.append(line) += '\n';
      code_ += line.size();
      found_.has_private_members |= !in_system_header_ && may_hide_members(line);
    } else {
      refuse(cat(files_.empty() ? "it" : files_.back(), " gives code each time that it is read"));
    }
  }

  /// It is read at the end of each reading, which itself adds one.
  void read_counter(std::string_view line) {
    const std::string value(line.substr(kCounterMark.size()));
    if (reading_ == 1) {
      next_counter_ = std::to_string(std::strtoull(value.c_str(), nullptr, 10) + 1);
      found_.uses_counter = value != "0";
      found_.first_reading.append(line) += '\n';
    } else if (value != next_counter_) {
      refuse("it uses __COUNTER__ each time that it is read");
    }
  }

  void read_directive(std::string_view line) {
    const bool defines = line.starts_with("#define ");
    if (defines || line.starts_with("#undef ")) {
      const std::string_view rest = line.substr(line.find(' ') + 1);
      const std::string_view name = rest.substr(0, rest.find_first_of(" ("));
      if (reading_ == 0 && in_command_line_) from_command_line_.insert(name);
      if (reading_ == 1) before_first_.emplace(name, macros_[name]);
      if (reading_ == 2) before_second_.emplace(name, macros_[name]);
      macros_[name] = defines ? rest : "";
      return;
    }
    if (reading_ == 1) found_.first_reading.append(line) += '\n';
    if (!line.starts_with("#pragma") || !pragmas_.read(line.substr(7)))
      refuse(cat("it has ", line));
  }

  void read_marker(std::string_view line) {
    const size_t open = line.find('"');
    const size_t close = line.rfind('"');
    if (open == close) return;
    const std::string_view flags = line.substr(close + 1);
    in_system_header_ = contains(flags, "3");
    in_command_line_ = line.substr(open).starts_with("\"<command");
    if (flags.starts_with(" 1")) {
      files_.push_back(string_value(line.substr(open, close + 1 - open)));
      if (reading_ == 1) entered_.push_back(files_.back());
    } else if (flags.starts_with(" 2") && !files_.empty()) {
      if (reading_ == 1) {
        found_.left_files.push_back(files_.back());
        found_.code_sizes.push_back(code_);
      }
      files_.pop_back();
      for (const std::string& file : files_.empty() ? std::exchange(entered_, {}) : Strings())
        found_.line_of_file.emplace(file, std::atoi(line.data() + 2) - 1);
    }
  }

  void end_reading() {
    if (const std::string_view kind = pragmas_.left_in_force(); !kind.empty())
      refuse(cat("it leaves a pragma for ", kind, " in force"));
    for (const auto& [name, before] : std::exchange(before_first_, {})) {
      const std::string_view after = macros_[name];
      found_.first_reading += cat(name, " is ", after, "\n");
      found_.unsets_given_macro |= !before.empty() && after.empty();
      found_.changes_given_macro |= before != after && from_command_line_.contains(name);
    }
    if (++reading_ != 3) return;
    found_.hides_warnings = pragmas_.hides_warnings();
    found_.asks_for_file =
        contains_any(found_.first_reading, {"__builtin_FILE", "__builtin_source_location"});
    if (branches_[0] != branches_[1]) refuse("an #if takes another branch the second time");
    for (const auto& [name, definition] : before_second_) {
      if (macros_[name] != definition) refuse(cat("reading it again changes the macro ", name));
    }
  }

  Rehearsal found_;
  int reading_ = 0;
  uint64_t code_ = 0;
  std::string next_counter_;
  Strings files_;    ///< Those that are open, outermost first.
  Strings entered_;  ///< Since the head's last line.
  bool in_system_header_ = false;
  Pragmas pragmas_;
  std::array<std::string, 2> branches_;
  std::unordered_map<std::string_view, std::string_view> macros_;
  bool in_command_line_ = false;
  std::set<std::string_view> from_command_line_;
  std::map<std::string_view, std::string_view> before_first_;
  std::unordered_map<std::string_view, std::string_view> before_second_;
};

size_t occurrences(std::string_view text, std::string_view word) {
  size_t count = 0;
  for (size_t at = 0; (at = find_word(text, word, at)) != std::string_view::npos; ++at) ++count;
  return count;
}

}  // namespace

std::string rehearsal_text(const Head& head) {
  Head marked = head;
  for (const uint32_t line : head.open_branches) {
    marked.lines[line] +=
        cat("\n", kBranchMark, std::to_string(line), "\n#line ", std::to_string(line + 2));
  }
  const std::string reading =
      cat(kReadingMark, "\n#line 1\n", marked.text(), kCounterMark, "__COUNTER__\n");
  return cat(reading, reading, kReadingMark, "\n");
}

Rehearsal read_rehearsal(std::string_view output) { return RehearsalReader().read(output); }

std::string header_obstacle(std::string_view text) {
  for (const char* word :
       {"__INCLUDE_LEVEL__", "__BASE_FILE__", "__DATE__", "__TIME__", "__TIMESTAMP__"}) {
    if (has_word(text, word)) return cat("it uses ", word);
  }
  // The preprocessor's output does not show these, and clang does not keep what they saved.
  return occurrences(text, "push_macro") > occurrences(text, "pop_macro")
             ? "it leaves a push_macro open"
             : "";
}

std::vector<uint64_t> weights_of(const std::vector<Head>& heads, const Strings& left_files,
                                 const std::vector<uint64_t>& code_sizes) {
  std::vector<uint64_t> weights;
  uint64_t weight = 0;
  for (const Head& head : heads) {
    const std::string ending = "/" + tidy_path(replace_all(head.last_included, "../", ""));
    const auto left = std::ranges::find_if(
        left_files, [&](const std::string& file) { return ("/" + file).ends_with(ending); });
    if (left != left_files.end())
      weight = std::max(weight, code_sizes.at(left - left_files.begin()));
    weights.push_back(weight);
  }
  return weights;
}

}  // namespace kninja
