#include "driver/plan/flag_inputs.h"

#include "toolchains/flags/choices.h"

namespace kninja {
namespace {

constexpr const char* kNvccPrepend = "NVCC_PREPEND_FLAGS";
constexpr const char* kNvccAppend = "NVCC_APPEND_FLAGS";

FileReader reader_in(const std::string& root) {
  return [&root](const std::string& name) {
    const std::string path = join_path(root, name);
    return is_file(path) ? read_if_present(path) : std::nullopt;
  };
}

/// A variable's words cannot hold a space.
bool stays_in_variable(const Argument& argument) {
  return argument.from_environment && argument.is_own() && !contains(argument.value, " ") &&
         (argument.has(kChoosesTools) || argument.meaning == Meaning::GpuCode ||
          (argument.meaning == Meaning::GpuArch && !asks_for_native(argument)));
}

bool hides_inputs(const Argument& argument, const std::string& root) {
  // An option file of nvcc's that is still here has quoting whose meaning is in doubt.
  if (argument.has(kHidesInputs) ||
      (argument.meaning == Meaning::ResponseFile && argument.is_own() && argument.name != "@"))
    return true;
  // The probe follows the first kind, and Command::profiles() the second.
  if (argument.has(kChoosesTools) || argument.meaning == Meaning::Profile ||
      argument.meaning == Meaning::KeepTemps || argument.has(kWritesFile))
    return false;
  const Strings paths = possible_inputs(argument);
  const auto has = [&](bool (Stamp::*is_of_kind)() const) {
    return std::ranges::any_of(paths, [&](const std::string& path) {
      return !path.empty() && (stamp_of(join_path(root, path)).value_or(Stamp()).*is_of_kind)();
    });
  };
  // A compiler that does not fail for want of the file has found it in a place of its own.
  return argument.has(kReadsFile) ? !has(&Stamp::is_file)
                                  : argument.has(kUntracked) && has(&Stamp::is_directory);
}

}  // namespace

Strings open_flag_files(Dialect dialect, const Strings& flags, const std::string& root) {
  const Command command(dialect, flags, reader_in(root));
  if (command.opened_files().empty()) return flags;
  return command.words_where([](const Argument&) { return true; });
}

Strings with_nvcc_variables(const Strings& flags, const std::string& root,
                            const Environment& environment) {
  Environment variables;
  for (const char* name : {kNvccPrepend, kNvccAppend})
    variables[name] = variable(environment, name);
  return Command(Dialect::Nvcc, flags, reader_in(root), variables)
      .words_where(std::not_fn(stays_in_variable));
}

void reduce_nvcc_variables(const std::string& root, Environment& environment) {
  for (const char* name : {kNvccPrepend, kNvccAppend}) {
    const Command command(Dialect::Nvcc, {}, reader_in(root),
                          {{name, variable(environment, name)}});
    const Strings words = command.words_where(stays_in_variable);
    environment.erase(name);
    if (!words.empty()) environment[name] = join(words, " ");
  }
}

Strings possible_inputs(const Argument& argument) {
  const Meaning meaning = argument.meaning;
  // The program writes the file that -fprofile-instr-generate names.
  const bool is_written =
      argument.has(kWritesFile) ||
      (meaning == Meaning::Profile && !argument.has(kReadsFile) && !argument.has(kUntracked));
  if (is_written || meaning == Meaning::Define || meaning == Meaning::IncludeDir ||
      meaning == Meaning::Library || meaning == Meaning::LibraryDir)
    return {};
  Strings paths;
  for (const std::string& word : argument.words) {
    if (contains(word, "-Map")) return {};  // The linker writes it.
    for (const std::string_view piece : split(word, "=,@")) paths.emplace_back(piece);
    append(paths, {word, word.substr(word.find_first_of("=@") + 1)});
  }
  paths.push_back(argument.value);
  return paths;
}

Reason hidden_inputs_reason(const Command& command, const std::string& root) {
  for (const Argument& argument : command.arguments()) {
    if (hides_inputs(argument, root)) return {Cause::HiddenInputs, shell_join(argument.words)};
  }
  return {};
}

}  // namespace kninja
