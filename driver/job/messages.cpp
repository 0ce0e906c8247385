#include "driver/job/messages.h"

#include <cstdio>

namespace kninja {

void MessageWriter::say(const std::string& text) {
  if (text.empty() || !said_.insert(text).second) return;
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
