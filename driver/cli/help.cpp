#include "driver/cli/help.h"

#include "driver/cli/commands.h"

namespace kninja {
namespace {

struct Example {
  std::string_view command;
  std::string_view arguments;
  std::string_view effect;
};

constexpr auto kExamples = std::to_array<Example>({
    {"kninja", "init && kninja build", "a library of the sources here"},
    {"kninja", "wrap -- make -j8", "a build that you already have"},
    {"kninja", "build --help", "a command's options and examples"},
    {"kninja build", "", "kninja.yaml, into kninja-out/"},
    {"kninja build", "relu.cpp gemm.cu", "with no manifest"},
    {"kninja build", "ops.yaml -B out -j 8 --json", "paths and counts for a script"},
    {"kninja build", "--library ops --config debug", "one library, for a debugger"},
    {"kninja build", "--shard 2/4", "one machine's share, with a remote cache"},
    {"kninja build", "out/compile_commands.json", "the compiles of another build"},
    {"kninja wrap", "-- cmake --build out", "or make, ninja, meson compile, a script"},
    {"kninja wrap", "--map-paths -- pip install .", "hits though pip builds in a new folder"},
    {"kninja wrap", "--report calls.json -- make", "counts for a script"},
    {"kninja wrap", "--trace trace.json -- make", "where the time went"},
    {"kninja gen", "-B out && ninja -C out", "later builds need only ninja"},
    {"kninja explain", "", "after an edit, before the build"},
    {"kninja explain", "", "with no manifest: why the last calls here missed"},
    {"kninja explain", "out/compile_commands.json", "each call of a database"},
    {"kninja explain", "-- cc -O2 -c relu.c", "one compiler call"},
    {"kninja list", "ops.yaml", "one line for each library"},
    {"kninja clean", "-B out", "the next build copies from the cache"},
    {"kninja install", "--prefix /opt/ops", "with files for CMake and pkg-config"},
    {"kninja init", "kernels", "writes kernels/kninja.yaml"},
    {"kninja doctor", "", "when a compiler is not found"},
    {"kninja tune", "&& kninja build", "measure, then build the winners"},
    {"kninja tune", "--report tuning.html --export timings.json", "to read, and to commit"},
    {"kninja timings", "export all.json", "see also: kninja tune --export"},
    {"kninja timings export", "all.json", "every problem in the cache"},
    {"kninja timings export", "--inductor \"$TORCHINDUCTOR_CACHE_DIR\"", ".best_config files"},
    {"kninja timings import", "all.json", "replaces those of the same candidates"},
    {"kninja timings import", "\"$TORCHINDUCTOR_CACHE_DIR\"", "its .best_config files"},
    {"kninja package", "-o ops.tar", "libraries, headers and weights"},
    {"kninja package", "--sources -o ops-src", "for a machine without kninja"},
    {"kninja inspect", "ops.tar", "and whether this machine can run it"},
    {"kninja unpack", "ops.tar /opt/ops", "all of it or nothing"},
    {"kninja cache", "stats", "its place and size"},
    {"kninja cache verify", "--rebuild", "is the compiler deterministic?"},
    {"kninja cache export", "all.bundle", "the whole cache"},
    {"kninja cache export", "ops.bundle kninja.yaml", "what one project needs"},
    {"kninja cache import", "ops.bundle", "on a machine with the same toolchain"},
    {"kninja completion", "bash >> ~/.bashrc", "or zsh, or fish"},
});

std::string bash_script(const Completions& completions) {
  std::string cases;
  for (const auto& [command, words] : completions)
    cases += cat("    '", command, "') echo '", join(words, " "), "' ;;\n");
  return cat("_kninja_words() {\n  case $1 in\n", cases, R"script(  esac
}
_kninja() {
  local command=kninja word typed=${COMP_WORDS[COMP_CWORD]}
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if [[ -n $(_kninja_words "$command $word") ]]; then command="$command $word"; fi
  done
  COMPREPLY=()
  for word in $(_kninja_words "$command"); do
    if [[ $word == "$typed"* && ($word != -* || $typed == -*) ]]; then COMPREPLY+=("$word"); fi
  done
}
complete -o default -F _kninja kninja
)script");
}

std::string fish_script(const Completions& completions) {
  std::string text;
  for (const auto& [command, words] : completions) {
    const std::string start =
        cat("complete -c kninja -n 'string join -- \" \" kninja (commandline -opc)[2..] | string "
            "match -qr \"^",
            command);
    for (const std::string& word : words) {
      text += word.starts_with("--") ? cat(start, command == "kninja" ? "\\$" : "( |\\$)",
                                           "\"' -l ", word.substr(2), "\n")
                                     : cat(start, "\\$\"' -f -a ", word, "\n");
    }
  }
  return text;
}

}  // namespace

std::string examples_of(std::string_view command) {
  std::string text;
  for (const Example& example : kExamples) {
    if (example.command == command)
      text += cat("\n  ", trim(cat(command, " ", example.arguments)), "   # ", example.effect);
  }
  return text.empty() ? text : "Examples:" + text;
}

Expected<int> completion_command(std::string_view shell, const Completions& completions) {
  if (shell == "zsh")
    write_to_stdout(
        "(( $+functions[compdef] )) || { autoload -U compinit && compinit -i; }\n"
        "autoload -U +X bashcompinit && bashcompinit\n");
  write_to_stdout(shell == "fish" ? fish_script(completions) : bash_script(completions));
  return 0;
}

}  // namespace kninja
