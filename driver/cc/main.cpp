// kninja-cc: stands in front of a compiler, as `kninja-cc gcc ...` or as a link named gcc.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "driver/adopt/launcher.h"
#include "driver/base/interrupt.h"

namespace kninja {
namespace {

constexpr int kBadUsage = 2;
/// As a shell has it.
constexpr int kNoSuchProgram = 127;

constexpr const char* kUsage = R"(Usage: kninja-cc COMPILER [ARGUMENT...]

Makes one compiler call through kninja's cache. It also works as a link that is named after the
compiler and comes before it on PATH. To put a whole build behind it, see: kninja wrap --help
)";

void print(FILE* stream, const std::string& text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

int die_of(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  return 128 + signal;
}

int complain(Error error) {
  print(stderr, cat("kninja-cc: error: ", llvm::toString(std::move(error)), "\n"));
  return kNoSuchProgram;
}

int become(Strings argv) {
  ::setenv(kNestedVariable, "1", 1);
  // execvp also runs a script that has no "#!" line.
  ::execvp(argv[0].c_str(), null_ended(argv).data());
  return complain(system_failure("run", argv[0]));
}

int launch(Strings argv) {
  if (file_name(argv[0]) == "kninja-cc") {
    if (argv.size() == 1 || argv[1].starts_with('-')) {
      const std::string option = argv.size() == 2 ? argv[1] : "";
      const bool is_answered = is_one_of(option, {"-h", "--help", "--version"});
      print(is_answered ? stdout : stderr,
            option == "--version" ? "kninja-cc " KNINJA_VERSION "\n" : kUsage);
      return is_answered ? 0 : kBadUsage;
    }
    argv.erase(argv.begin());
  } else {
    argv[0] = file_name(argv[0]);
  }
  // A plain call gets these as its caller left them.
  std::vector<std::pair<int, struct sigaction>> inherited;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ})
    ::sigaction(signal, nullptr, &inherited.emplace_back(signal, (struct sigaction){}).second);
  catch_interrupts();
  // A job in the background is not meant to see Ctrl-C.
  if (inherited[0].second.sa_handler == SIG_IGN) std::signal(SIGINT, SIG_IGN);
  Expected<CallReply> reply =
      run_call({std::move(argv), current_environment(), ::isatty(STDERR_FILENO) != 0});
  for (const auto& [signal, action] : inherited) ::sigaction(signal, &action, nullptr);
  if (interrupt_signal() != 0) {
    llvm::consumeError(reply.takeError());
    return die_of(interrupt_signal());
  }
  if (!reply) return complain(reply.takeError());
  if (reply->slot) reply->slot->on_machine.keep_through_exec(reply->slot->number);
  if (!reply->plain_argv.empty()) return become(std::move(reply->plain_argv));
  print(stdout, reply->result.out);
  print(stderr, reply->result.err);
  return reply->result.signal != 0 ? die_of(reply->result.signal) : reply->result.status;
}

}  // namespace
}  // namespace kninja

int main(int argc, char** argv) { return argc < 1 ? 2 : kninja::launch({argv, argv + argc}); }
