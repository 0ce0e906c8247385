#include "driver/plan/flag_inputs.h"

#include <set>

#include "toolchains/flags/choices.h"
#include "toolchains/flags/lists.h"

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
  Strings configured;
  Strings given;
  for (const Argument& argument : command.arguments()) {
    // clang looks for a bare name in folders of its own.
    const bool is_config = argument.meaning == Meaning::ConfigFile && argument.is_own() &&
                           contains(argument.value, "/");
    if (const auto text = is_config ? reader_in(root)(argument.value) : std::nullopt) {
      append(configured, options::split_config_file(*text, parent_path(argument.value)));
    } else {
      append(given, argument.words);
    }
  }
  if (command.opened_files().empty() && !command.last(Meaning::ConfigFile)) return flags;
  Strings all = Command(dialect, configured, reader_in(root)).words_where([](const Argument&) {
    return true;
  });
  append(all, given);
  return all;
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

Error check_flag_values(const Command& command, const std::string& owner) {
  std::set<std::string> later;
  for (size_t i = command.arguments().size(); i-- > 0;) {
    const Argument& argument = command.arguments()[i];
    // One that is handed on gets its value from the next word that goes the same way.
    if (later.insert(argument.via).second && argument.lacks_value &&
        is_one_of(argument.via, {"", "-Xcompiler"})) {
      return usage_error(cat(owner, ": the flag ", shell_join(argument.words),
                             " lacks its value\nadd one after it, or remove the flag"));
    }
  }
  return Error::success();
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
    for (const std::string_view piece : split(word, "=,@")) paths.emplace_back(piece);
    append(paths, {word, word.substr(word.find_first_of("=@") + 1)});
  }
  paths.push_back(argument.value);
  return paths;
}

Reason hidden_inputs_reason(const Command& command, const std::string& root) {
  for (const Argument& argument : command.arguments()) {
    if (hides_inputs(argument, root))
      return {argument.has(kBesideObject) ? Cause::HiddenOutputs : Cause::HiddenInputs,
              shell_join(argument.words)};
  }
  return {};
}

}  // namespace kninja
