#include "toolchains/flags/command.h"

#include "toolchains/flags/lists.h"
#include "toolchains/flags/parser.h"

namespace kninja {
namespace {

bool compiles_for_gpu(const Command& command) {
  if (command.dialect() == Dialect::Nvcc || command.dialect() == Dialect::Hip) return true;
  return std::ranges::any_of(command.arguments(), [](const Argument& argument) {
    const std::string& value = argument.value;
    return argument.meaning == Meaning::GpuArch ||
           (argument.meaning == Meaning::Language && starts_with_any(value, {"cuda", "hip"})) ||
           (argument.meaning == Meaning::Input &&
            (value.ends_with(".cu") || value.ends_with(".hip")));
  });
}

std::string without_suffix(const std::string& path) {
  const size_t dot = path.rfind('.');
  return dot == std::string::npos || dot <= path.size() - file_name(path).size()
             ? path
             : path.substr(0, dot);
}

/// "-fx" for "-fx", "-fno-x" and "-fx=1".
std::string subject_of(std::string_view option) {
  option = option.substr(0, option.find('='));
  return option.starts_with("-fno-") ? cat("-f", option.substr(5)) : std::string(option);
}

}  // namespace

Strings linker_words(const Argument& argument) {
  return argument.name == "-Wl," ? options::split_commas(argument.value) : Strings{argument.value};
}

bool takes_value(Dialect dialect, const std::string& word) {
  return Command(dialect, {word, "value"}).values(Meaning::Input).size() ==
         Command(dialect, {word}).values(Meaning::Input).size();
}

Command::Command(Dialect dialect, const Strings& words, const FileReader& read,
                 const Environment& environment)
    : dialect_(dialect) {
  const auto add = [&](const Strings& more, bool from_environment) {
    if (more.empty()) return;
    for (Argument& argument : options::parse_arguments(dialect, more, read, opened_files_)) {
      argument.from_environment = from_environment;
      arguments_.push_back(std::move(argument));
    }
  };
  // nvcc parts these at white space, whatever quotes they hold.
  const auto add_nvcc_variable = [&](std::string_view name) {
    const std::string text = dialect == Dialect::Nvcc ? variable(environment, name) : "";
    const std::vector<std::string_view> parts = split(text, " \t\n");
    add({parts.begin(), parts.end()}, true);
  };
  add_nvcc_variable("NVCC_PREPEND_FLAGS");
  // hipcc appends it to its own flags, which come before the caller's.
  if (dialect == Dialect::Hip)
    add(split_words(variable(environment, "HIPCC_COMPILE_FLAGS_APPEND")), true);
  add(words, false);
  add_nvcc_variable("NVCC_APPEND_FLAGS");
  // It edits clang's arguments, in a language of its own.
  if (const std::string edits = variable(environment, "CCC_OVERRIDE_OPTIONS");
      dialect != Dialect::Gcc && !edits.empty()) {
    arguments_.push_back({.traits = kUntracked,
                          .known = false,
                          .name = "CCC_OVERRIDE_OPTIONS",
                          .value = edits,
                          .from_environment = true});
  }

  // Each GPU pass names its own side files, and with LTO the link writes some of them.
  if (last(Meaning::SideFile) && (compiles_for_gpu(*this) || last(Meaning::Lto))) {
    for (Argument& argument : arguments_) {
      if (argument.meaning == Meaning::SideFile) argument.traits |= kUntracked;
    }
  }
}

const Argument* Command::last(Meaning meaning) const {
  const auto found =
      std::ranges::find(arguments_.rbegin(), arguments_.rend(), meaning, &Argument::meaning);
  return found == arguments_.rend() ? nullptr : &*found;
}

const Argument* Command::first_with(Trait trait) const {
  for (const Argument& argument : arguments_) {
    if (argument.has(trait)) return &argument;
  }
  return nullptr;
}

Strings Command::values(Meaning meaning) const {
  Strings found;
  for (const Argument& argument : arguments_) {
    if (argument.meaning == meaning) found.push_back(argument.value);
  }
  return found;
}

Strings Command::words_where(const std::function<bool(const Argument&)>& keep) const {
  Strings kept;
  for (const Argument& argument : arguments_) {
    if (keep(argument)) append(kept, argument.words);
  }
  return kept;
}

bool Command::has_debug_info() const {
  bool has = false;
  for (const Argument& argument : arguments_) {
    if (argument.meaning != Meaning::Debug) continue;
    // No -g0 undoes the assembler's, or nvcc's own.
    if (argument.receiver == Receiver::Assembler ||
        (dialect_ == Dialect::Nvcc && !argument.for_host))
      return true;
    has = !is_one_of(argument.name, {"-g0", "-ggdb0"});
  }
  return has;
}

bool Command::has_full_debug_info() const {
  return has_debug_info() &&
         !is_one_of(last(Meaning::Debug)->name, {"-g1", "-ggdb1", "-gline-tables-only", "-gmlt"});
}

Strings Command::side_files(const std::string& object) const {
  const std::string stem = without_suffix(object);
  // By kind, since the last option of a kind names its file.
  std::map<std::string_view, std::string> files;
  std::string named_record;
  for (const Argument& argument : arguments_) {
    if (argument.meaning != Meaning::SideFile || argument.has(kUntracked)) continue;
    const std::string& name = argument.name;
    const std::string& value = argument.value;
    if (name == "-gsplit-dwarf") {
      const bool written = value != "single" && (dialect_ == Dialect::Gcc || has_debug_info());
      files[name] = written ? stem + ".dwo" : "";
    } else if (name == "--coverage" || name == "-ftest-coverage") {
      files["--coverage"] = stem + ".gcno";
    } else if (name == "-fstack-usage") {
      files[name] = stem + ".su";
    } else if (name == "-fcallgraph-info") {
      files[name] = stem + ".ci";
    } else if (name == "-ftime-trace") {
      files[name] = value.empty() ? stem + ".json" : value;
    } else if (name == "-fsave-optimization-record") {
      files[name] = cat(stem, ".opt.", value.empty() ? "yaml" : value);
    } else if (name == "-foptimization-record-file") {
      named_record = value;
    } else {
      files[name] = value;
    }
  }
  if (!named_record.empty()) files["-fsave-optimization-record"] = named_record;
  Strings paths;
  for (const auto& [kind, path] : files) {
    if (!path.empty()) paths.push_back(path);
  }
  sort_unique(paths);
  return paths;
}

Strings Command::profiles(const std::string& object) const {
  const std::string counts = without_suffix(object) + ".gcda";
  bool reads_counts = false;
  Strings of_gcc = {counts};
  Strings paths;
  for (const Argument& argument : arguments_) {
    if (argument.meaning != Meaning::Profile) continue;
    const std::string& name = argument.name;
    const std::string& value = argument.value;
    if (!value.empty()) of_gcc.push_back(tidy_path(value + counts));
    reads_counts |= is_one_of(name, {"-fprofile-use", "-fbranch-probabilities"});
    if (name == "-fauto-profile") paths.push_back(value.empty() ? "fbdata.afdo" : value);
    if (!is_one_of(name, {"-fprofile-use", "-fprofile-instr-use"})) continue;
    if (!value.empty()) paths.push_back(value);
    // nvcc's host compiler may be either.
    if (dialect_ != Dialect::Gcc) paths.push_back(join_path(value, "default.profdata"));
  }
  if (reads_counts && (dialect_ == Dialect::Gcc || dialect_ == Dialect::Nvcc))
    append(paths, of_gcc);
  sort_unique(paths);
  return paths;
}

bool Command::decides(std::string_view option) const {
  const std::string subject = subject_of(option);
  return std::ranges::any_of(arguments_, [&](const Argument& argument) {
    return argument.reaches_host_driver() && subject_of(argument.name) == subject;
  });
}

}  // namespace kninja
