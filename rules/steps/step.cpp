#include "rules/steps/step.h"

namespace kninja {
namespace {

/// Each path with its stand-in. Longer paths come first, since one may begin another.
std::vector<std::pair<std::string, std::string>> stand_ins(const Step& step,
                                                           const std::string& scratch) {
  std::vector<std::pair<std::string, std::string>> pairs;
  size_t index = 0;
  for (const Strings* files : {&step.reads, &step.writes, &step.leftovers}) {
    for (const std::string& file : *files) {
      const std::string hidden = cat(kHiddenScratch, "/@", std::to_string(index++), "@");
      if (file.starts_with(scratch)) pairs.emplace_back(file, hidden);
    }
  }
  pairs.emplace_back(scratch, kHiddenScratch);
  std::ranges::stable_sort(pairs, std::greater(), [](auto& pair) { return pair.first.size(); });
  return pairs;
}

}  // namespace

std::string hide_files(const Step& step, const std::string& scratch, std::string_view text) {
  std::string result(text);
  if (!contains(text, scratch)) return result;
  for (const auto& [path, hidden] : stand_ins(step, scratch))
    result = replace_all(result, path, hidden);
  return result;
}

std::string show_files(const Step& step, const std::string& scratch, std::string_view text) {
  std::string result(text);
  if (!contains(text, kHiddenScratch)) return result;
  for (const auto& [path, hidden] : stand_ins(step, scratch))
    result = replace_all(result, hidden, path);
  return result;
}

Strings words_of(const Step& step, const Environment& environment) {
  const std::string line =
      replace_all(step.command, "$CICC_PATH/", variable(environment, "CICC_PATH") + "/");
  return line.find_first_of("$`;&|<>()*?~") == std::string::npos ? split_words(line) : Strings();
}

std::vector<size_t> steps_before(const std::vector<Step>& steps, size_t index) {
  std::vector<size_t> before;
  for (size_t i = 0; i < index; ++i) {
    if (std::ranges::find_first_of(steps[i].writes, steps[index].reads) != steps[i].writes.end())
      before.push_back(i);
  }
  return before;
}

}  // namespace kninja
