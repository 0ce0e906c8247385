#include "rules/compile/aux_files.h"

#include "rules/adopt/depfile.h"
#include "rules/elf/debug_paths.h"

namespace kninja {
namespace {

DepfileRequest depfile_of(const CompileSetup& setup, const Kernel& kernel) {
  return depfile_request({dialect_of(setup.toolchain), setup.depfile_flags}, kernel.source,
                         std::string(file_name(aux_object(kernel))))
      .value_or(DepfileRequest());
}

bool is_ordinary_file(const std::string& path) {
  return !path.empty() && path != "-" && !starts_with_any(path, {"/dev/", "/proc/"});
}

}  // namespace

AuxNeeds aux_needs(const CompileSetup& setup) {
  if (is_generator(setup.language)) return {};
  const Command command = whole_command_of(setup);
  Strings named = named_outputs(command_of(setup));
  if (std::string depfile = named_depfile(setup); !depfile.empty())
    named.push_back(std::move(depfile));
  return {!named.empty() || command.first_with(kBesideObject) != nullptr, depends_on_place(command),
          named};
}

bool depends_on_place(const Command& command) {
  return std::ranges::any_of(command.arguments(), [](const Argument& argument) {
    return argument.has(kBesideObject) && argument.has(kEmbedsPaths);
  });
}

bool is_named_output(const Argument& argument) {
  return argument.has(kWritesFile) && !argument.has(kShapesDepfile) &&
         is_ordinary_file(argument.value) && argument.words.back().ends_with(argument.value);
}

std::string named_output(const Argument& argument) {
  return argument.name == "-fdevice-time-trace" ? argument.value + ".json" : argument.value;
}

Strings named_outputs(const Command& command) {
  Strings paths;
  for (const Argument& argument : command.arguments()) {
    if (is_named_output(argument)) paths.push_back(named_output(argument));
  }
  sort_unique(paths);
  return paths;
}

std::string named_output_copy(const std::string& path) { return "named." + aux_folder_name(path); }

std::string named_depfile(const CompileSetup& setup) {
  const std::string path = depfile_of(setup, {}).path;
  return is_ordinary_file(path) ? path : "";
}

std::string named_depfile_text(const CompileSetup& setup, const Kernel& kernel, Strings files) {
  if (!kernel.is_inline) files.insert(files.begin(), kernel.source);
  return depfile_text(depfile_of(setup, kernel), files, setup.toolchain);
}

std::string aux_folder_name(std::string_view kernel_name) {
  constexpr size_t kLongest = 200;
  if (kernel_name.size() > kLongest) kernel_name.remove_prefix(kernel_name.size() - kLongest);
  std::string name;
  for (const char c : kernel_name) {
    if (c == ']') continue;
    name += is_word_char(c) || (!name.empty() && (c == '.' || c == '-')) ? c : '_';
  }
  return name.empty() ? "_" : name;
}

std::string aux_object(const Kernel& kernel) {
  return join_path(kernel.aux_folder, with_suffix(aux_folder_name(file_name(kernel.source)), ".o"));
}

std::string debug_root(const CompileSetup& setup, const std::string& root, bool reproducible) {
  const Command command = whole_command_of(setup);
  std::string shown = depends_on_place(command) ? root : ".";
  if (shown != root && command.has_debug_info() && !setup.device_only) {
    const bool can_be_replaced =
        !makes_opaque_objects(setup) && !input_language(setup).starts_with("assembler") &&
        std::ranges::none_of(command.arguments(),
                             [](const Argument& argument) { return argument.value == "zlib-gnu"; });
    shown = can_be_replaced ? std::string(kDebugRoot) : reproducible ? "." : root;
  }
  for (const Argument& argument : command.arguments()) {
    const size_t equals = argument.value.find('=');
    if ((argument.meaning == Meaning::FilePrefixMap ||
         argument.meaning == Meaning::DebugPrefixMap) &&
        equals != std::string::npos && root.starts_with(argument.value.substr(0, equals)))
      shown = argument.value.substr(equals + 1) + root.substr(equals);
  }
  return shown;
}

}  // namespace kninja
