#include "rules/steps/hip_plan.h"

namespace kninja {
namespace {

constexpr std::string_view kUnitId = "-cuid=";

/// The word after the last such option.
std::string word_after(const Strings& words, std::string_view option) {
  const auto at = std::find(words.rbegin(), words.rend(), option);
  return at == words.rend() || at == words.rbegin() ? "" : *std::prev(at);
}

/// As clang prints a command. It does not escape a line break, so such a command is not read.
std::string as_printed(const Strings& words) {
  std::string line;
  for (const std::string& word : words) {
    line += " \"";
    for (const char c : word)
      line += contains("\"\\$", {&c, 1}) ? std::string{'\\', c} : std::string{c};
    line += '"';
  }
  return line;
}

std::optional<Step> read_compile(const Strings& words) {
  if (std::ranges::count(words, "-emit-obj") == 0 || words.size() < 8 || words.end()[-5] != "-o" ||
      words.end()[-3] != "-x" || words.end()[-2] != "hip")
    return std::nullopt;
  const Strings object = {words.end()[-4]};
  if (std::ranges::count(words, "-fcuda-is-device") == 0)
    return Step{Step::Kind::CompileHost,
                "host",
                "",
                "",
                {word_after(words, "-fcuda-include-gpubinary")},
                object};
  if (word_after(words, "-triple") != "amdgcn-amd-amdhsa") return std::nullopt;
  std::string arch = word_after(words, "-target-cpu");
  // One call may compile for a processor twice, with and without a feature.
  for (const std::string& word : words) {
    if (is_one_of(word, {"+xnack", "-xnack", "+sramecc", "-sramecc"}))
      arch += cat(":", word.substr(1), word.substr(0, 1));
  }
  return Step{Step::Kind::CompileDevice, "device", arch, "", {}, object};
}

std::optional<Step> read_hip_step(const Strings& words, const std::vector<Step>& earlier) {
  if (words[1] == "-cc1") return read_compile(words);
  const std::string_view tool = file_name(words[0]);
  const bool is_linker = starts_with_any(tool, {"lld", "ld.lld"});
  if (!is_linker && !tool.starts_with("clang-offload-bundler")) return std::nullopt;
  Step step{Step::Kind::Bundle, is_linker ? "lld" : "bundle"};
  for (const Step& before : earlier) {
    const auto names_it = [&](const std::string& word) { return contains(word, before.writes[0]); };
    if (std::ranges::none_of(words, names_it)) continue;
    step.reads.push_back(before.writes[0]);
    if (is_linker) step.arch = before.arch;
  }
  if (is_linker) step.writes = {word_after(words, "-o")};
  for (const std::string& word : words) {
    if (!is_linker && starts_with_any(word, {"-output=", "-outputs="}))
      step.writes.push_back(word.substr(word.find('=') + 1));
  }
  if (step.reads.empty() || step.writes.size() != 1) return std::nullopt;
  return step;
}

/// Whether each step but the last makes a temporary file for a later one, and none reads another.
bool is_one_chain(const std::vector<Step>& steps, const std::string& folder) {
  Strings unread;
  for (const Step& step : steps) {
    for (const std::string& file : step.reads) {
      if (!file.starts_with(folder + "/") || std::erase(unread, file) != 1) return false;
    }
    unread.push_back(step.writes[0]);
  }
  return unread.size() == 1 && steps.size() > 1;
}

}  // namespace

std::optional<HipPlan> read_hip_plan(std::string_view printed, const std::string& folder,
                                     const std::string& unit_id) {
  // A shell gets the command as one argument, and Linux limits those to 128 KiB.
  constexpr size_t kLongestCommand = 100'000;
  HipPlan plan;
  std::vector<Strings> commands;
  for (const std::string_view line : split(printed, "\n")) {
    if (line.starts_with(" \"/")) {
      Strings words = split_words(line);
      if (words.size() < 2 || line.size() > kLongestCommand || as_printed(words) != line)
        return std::nullopt;
      std::optional<Step> step = read_hip_step(words, plan.steps);
      if (!step) return std::nullopt;
      if (words[1] == "-cc1") plan.front_end = words[0];
      plan.steps.push_back(std::move(*step));
      commands.push_back(std::move(words));
    } else if (line.starts_with("clang") && contains(without_colors(line), ": warning: ")) {
      plan.warnings += cat(line, "\n");
    } else if (!contains(line, "clang version ") &&
               !starts_with_any(line, {"Target: ", "Thread model: ", "InstalledDir: ",
                                       "Configuration file: ", "Build config: "})) {
      return std::nullopt;
    }
  }
  if (!is_one_chain(plan.steps, folder)) return std::nullopt;
  // Each pass writes the depfile, and the last one's stays.
  bool is_last_pass = true;
  for (size_t i = commands.size(); i-- > 0;) {
    Strings& words = commands[i];
    for (size_t at = 1; at < words.size() && words[1] == "-cc1"; ++at) {
      if (!unit_id.empty() && words[at].starts_with(kUnitId)) words[at] = cat(kUnitId, unit_id);
      if (!is_last_pass && words[at - 1] == "-dependency-file")
        words[at] = plan.steps[i].writes[0] + ".d";
    }
    if (words[1] == "-cc1") is_last_pass = false;
    plan.steps[i].command = shell_join(words);
  }
  return plan;
}

std::string unit_id_in(std::string_view printed) {
  for (const std::string& word : split_words(printed)) {
    if (word.starts_with(kUnitId)) return word.substr(kUnitId.size());
  }
  return "";
}

bool may_show_unit_id(std::string_view version) {
  return !contains_any(version, {"clang version 13.", "clang version 14.", "clang version 15."});
}

}  // namespace kninja
