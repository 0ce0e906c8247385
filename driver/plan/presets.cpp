#include "driver/plan/presets.h"

#include "driver/plan/flag_inputs.h"
#include "toolchains/flags/choices.h"

namespace kninja {
namespace {

/// Takes the compiler's own flags off `command`. Those before its last bare word are a launcher's,
/// as in "nice -n 5 gcc".
Strings take_own_flags(Dialect dialect, Strings& command) {
  size_t count = 0;
  const Command all(dialect, Strings(command.begin() + 1, command.end()));
  Strings flags;
  for (const Argument& argument : all.arguments()) {
    append(flags, argument.words);
    // A launcher's last option may seem to have the compiler for its value.
    const std::string_view last = file_name(flags.back());
    const bool is_compiler = argument.words.size() > 1 && argument.is_own() &&
                             !argument.has(kChoosesTools) && !last.starts_with('-') &&
                             contains_any(last, {"cc", "++", "clang"});
    if (argument.meaning == Meaning::Input || is_compiler) count = flags.size();
  }
  const auto own = flags.begin() + static_cast<ptrdiff_t>(count);
  command.resize(1);
  command.insert(command.end(), flags.begin(), own);
  return {own, flags.end()};
}

/// The probe needs the first kind, and an unknown option may be a wrapper's own. The others are in
/// the keys of stored timings as the compiler's arguments.
bool stays_with_name(Dialect dialect, const Argument& argument) {
  if (argument.has(kChoosesTools) || argument.has(kChoosesCpu) || argument.has(kNoEffect) ||
      (!argument.known && !argument.lacks_value))
    return true;
  switch (argument.meaning) {
    case Meaning::ForHipcc:
    case Meaning::Define:
    case Meaning::Undefine:
    case Meaning::IncludeDir:
    case Meaning::SystemDir:
    case Meaning::Optimize:
    case Meaning::Debug:
      return true;
    case Meaning::Other:
      // Such as -Wall and -pthread. But kninja's own -fPIC would come after -fpic.
      return (argument.traits & ~(dialect == Dialect::Hip ? 0 : kReachesLink)) == 0 &&
             !argument.lacks_value &&
             !contains_any(llvm::StringRef(argument.name).lower(), {"pic", "pie"});
    case Meaning::Standard:
      return dialect != Dialect::Hip;  // It could not be told from hipcc's default.
    case Meaning::GpuArch:
    case Meaning::GpuCode:
      return dialect == Dialect::Nvcc;  // There it is nvcc's default arch.
    default:
      return false;
  }
}

void settle_hipcc_options(const Environment& environment, Strings& command, Strings& flags) {
  const Command given(Dialect::Hip, std::exchange(flags, {}), {}, environment);
  for (const Argument& argument : given.arguments()) {
    if (argument.meaning == Meaning::GpuArch && argument.is_own()) {
      // clang does not know --amdgpu-target.
      for (const std::string_view arch : split(argument.value, ","))
        flags.push_back(cat("--offload-arch=", arch));
    } else if (!argument.from_environment || argument.meaning == Meaning::Standard) {
      append(argument.meaning == Meaning::ForHipcc ? command : flags, argument.words);
    }
  }
}

}  // namespace

void settle_presets(Language language, const Environment& environment, const std::string& root,
                    Strings& command, Strings& flags) {
  const Dialect dialect = !is_gpu(language) || is_clang_command(command)
                              ? likely_dialect({command.begin() + 1, command.end()})
                          : language == Language::Hip ? Dialect::Hip
                                                      : Dialect::Nvcc;
  Strings rest = command;
  const Command preset(dialect, open_flag_files(dialect, take_own_flags(dialect, rest), root));
  const auto stays = [&](const Argument& argument) { return stays_with_name(dialect, argument); };
  if (const Strings moved = preset.words_where(std::not_fn(stays)); !moved.empty()) {
    append(rest, preset.words_where(stays));
    command = rest;
    flags.insert(flags.begin(), moved.begin(), moved.end());
  }
  if (dialect == Dialect::Hip) settle_hipcc_options(environment, command, flags);
}

Strings command_for_link(const Strings& command) {
  const Dialect dialect = likely_dialect({command.begin() + 1, command.end()});
  Strings rest = command;
  const Command preset(dialect, take_own_flags(dialect, rest));
  append(rest, preset.words_where([](const Argument& argument) {
    return argument.has(kReachesLink) ||
           !(argument.has(kWritesFile) || argument.has(kBesideObject) ||
             argument.has(kShapesDepfile));
  }));
  return rest;
}

}  // namespace kninja
