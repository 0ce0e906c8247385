#include "driver/job/messages.h"

#include <cstdio>

namespace kninja {

namespace {

/// Past the spaces, colours and words that can stand before a diagnostic's file.
size_t start_of_path(std::string_view line) {
  size_t at = 0;
  for (size_t before = 1; before != at;) {
    before = at;
    for (const std::string_view word : {" ", "In file included from ", "from ", "inlined from "}) {
      if (line.substr(at).starts_with(word)) at += word.size();
    }
    if (line.substr(at).starts_with("\x1b["))
      at = std::min(line.find_first_of("mK", at), line.size() - 1) + 1;
  }
  return at;
}

std::string with_absolute_paths(std::string_view text, const std::string& root) {
  std::string changed;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    const size_t start = start_of_path(line);
    const auto names_file = [&](char end) {
      const size_t at = line.find(end, start);
      return at != std::string_view::npos && line[start] != '/' &&
             is_file(join_path(root, line.substr(start, at - start)));
    };
    // nvcc writes "a.cu(12): error".
    changed += cat(line.substr(0, start), names_file(':') || names_file('(') ? root + "/" : "",
                   line.substr(start));
    text.remove_prefix(line.size());
  }
  return changed;
}

}  // namespace

MessageWriter::MessageWriter(bool colors, std::function<void(std::string_view)> write,
                             std::string root)
    : colors_(colors), write_(std::move(write)), root_(std::move(root)) {}

void MessageWriter::say(const std::string& said) {
  if (said.empty() || !said_.insert(said).second) return;
  const std::string text =
      root_.empty() || is_same_file(root_, ".") ? said : with_absolute_paths(said, root_);
  write_(cat(colors_ ? text : without_colors(text), text.ends_with('\n') ? "" : "\n"));
}

void MessageWriter::report(const JobResult& result) {
  for (const KernelResult& kernel : result.kernels) {
    for (const std::string& diagnostic : kernel.record.diagnostics) say(diagnostic);
  }
  for (const std::string& message : result.messages) say(message);
  for (const RemoteFault& fault : result.remote_faults) say(fault.warning());
  for (const Failure& failure : result.failures) {
    say(failure.output);
    if (!failure.command.empty()) say("kninja: to reproduce: " + failure.command);
  }
}

void write_to_stderr(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

}  // namespace kninja
