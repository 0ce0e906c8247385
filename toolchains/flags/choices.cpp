#include "toolchains/flags/choices.h"

namespace kninja {
namespace {

bool asks_for_this_gpu(const Argument& argument) {
  return argument.meaning == Meaning::GpuArch && asks_for_native(argument);
}

}  // namespace

std::string needs_own_folder(const Command& command) {
  const auto found = std::ranges::find_if(command.arguments(), [](const Argument& argument) {
    const bool is_relative = argument.has(kPathValue) && !argument.value.starts_with('/') &&
                             (!argument.has(kChoosesTools) || contains(argument.value, "/"));
    return !argument.known || is_relative ||
           (argument.traits & (kWritesFile | kUntracked | kBesideObject | kHidesInputs)) != 0;
  });
  return found == command.arguments().end() ? "" : join(found->words, " ");
}

bool asks_for_native(const Argument& argument) {
  return (argument.has(kChoosesCpu) || argument.meaning == Meaning::GpuArch) &&
         contains(argument.name + argument.value, "native");
}

Dialect likely_dialect(const Strings& flags) {
  const auto strays = [&](Dialect dialect) {
    return std::ranges::count_if(Command(dialect, flags).arguments(), [](const Argument& argument) {
      return !argument.known || argument.meaning == Meaning::Input;
    });
  };
  const auto of_clang = strays(Dialect::Clang);
  return of_clang > 0 && strays(Dialect::Gcc) < of_clang ? Dialect::Gcc : Dialect::Clang;
}

Strings tool_choosing_flags(const Command& command) {
  return command.words_where([](const Argument& argument) {
    if (!argument.reaches_host_driver()) return false;
    return argument.has(kChoosesTools) || argument.has(kChoosesCpu) ||
           argument.meaning == Meaning::OpenMp || argument.meaning == Meaning::Lto ||
           argument.name == "@" || asks_for_this_gpu(argument);
  });
}

Strings tool_choosing_flags(const Strings& flags) {
  const Command as_nvcc(Dialect::Nvcc, flags);
  const bool is_nvcc = std::ranges::any_of(as_nvcc.arguments(), [](const Argument& argument) {
    return argument.via == "-Xcompiler" || argument.meaning == Meaning::HostCompiler;
  });
  return is_nvcc ? tool_choosing_flags(as_nvcc)
                 : tool_choosing_flags(Command(likely_dialect(flags), flags));
}

bool is_clang_command(const Strings& command) {
  // What follows an option is its value, as the host compiler is for nvcc.
  for (size_t i = 0; i < command.size(); ++i) {
    if (command[i].starts_with('-') || (i > 0 && command[i - 1].starts_with('-')) ||
        (i > 0 && contains(command[i], "=")))
      continue;
    if (contains(file_name(command[i]), "clang")) return true;
    if (contains_any(file_name(command[i]), {"nvcc", "hipcc"})) return false;
  }
  return false;
}

Dialect dialect_of(const ToolRequest& request) {
  const bool nvcc = request.language == Language::Cuda && !is_clang_command(request.command);
  return nvcc ? Dialect::Nvcc : Dialect::Clang;
}

bool is_volatile(const ToolRequest& request) {
  Strings flags(request.command.begin() + 1, request.command.end());
  append(flags, request.flags);
  const Command command(dialect_of(request), flags);
  return std::ranges::any_of(command.arguments(), [](const Argument& argument) {
    return asks_for_this_gpu(argument) || is_one_of(argument.name, {"-B", "@"}) ||
           (argument.has(kChoosesTools) && argument.has(kReadsFile));
  });
}

}  // namespace kninja
