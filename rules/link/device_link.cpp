#include "rules/link/device_link.h"

#include "rules/constants/constants.h"
#include "rules/elf/elf_reader.h"

namespace kninja {

DeviceLink device_link_for(const CompileSetup& setup) {
  DeviceLink link{setup.language, setup.toolchain};
  Strings flags = setup.flags;
  link.options = command_of(setup).words_where(
      [](const Argument& argument) { return argument.via == "-Xnvlink"; });
  for (const Strings& arch : setup.archs) append(flags, arch);
  const Command command(dialect_of(setup.toolchain), flags);
  bool lto = command.last(Meaning::DeviceLto) != nullptr;
  for (const Argument& argument : command.arguments()) {
    if (argument.meaning == Meaning::HostCompiler) append(link.flags, argument.words);
    if (argument.meaning != Meaning::GpuArch) continue;
    lto |= contains(argument.value, "lto_");
    for (const std::string& word : argument.words)
      link.flags.push_back(replace_all(word, "lto_", "sm_"));
  }
  if (lto) link.flags.emplace_back("-dlto");
  return link;
}

Error add_device_link(const DeviceLink& link, std::vector<DeviceLink>& links) {
  const auto known = std::ranges::find(links, link.language, &DeviceLink::language);
  if (known == links.end()) {
    links.push_back(link);
  } else if (known->flags != link.flags) {
    return usage_error(
        cat("relocatable device code is linked as one, so its kernels must agree in archs and in "
            "-dlto; one has '",
            join(known->flags, " "), "', and another '", join(link.flags, " "), "'"));
  } else if (known->options != link.options) {
    append(known->options, link.options);
  }
  return Error::success();
}

DeviceLinkRun device_link_run(const DeviceLink& link, const Strings& inputs,
                              const std::string& scratch, const std::string& output) {
  const Toolchain& toolchain = link.toolchain;
  DeviceLinkRun run{toolchain.command};
  append(run.argv, link.flags);
  append(run.argv, link.options);
  append(run.argv, inputs);
  append(run.argv, {"-o", output});
  if (link.language == Language::Hip) {
    if (!toolchain.tool_dir.empty()) run.argv.push_back("-B" + toolchain.tool_dir);
    append(run.argv, {"-O3", "-fgpu-rdc", "--hip-link", "-r", "-nostdlib", "-no-hip-rt",
                      "-Wl,-z,noexecstack", "-Qunused-arguments"});
    return run;
  }
  append(run.argv, {"-dlink", "-Xcompiler", "-fPIC", "-Xnvlink", "-v", "-Xptxas", "-v",
                    "-Wno-deprecated-gpu-targets"});
  const std::string nvvm(parent_path(toolchain.file("libnvvm.so")));
  if (!Command(Dialect::Nvcc, link.flags).last(Meaning::DeviceLto) ||
      nvvm.ends_with("nvvm/lib64") || nvvm == ".")
    return run;
  // nvlink looks for libnvvm beside libdevice, and only without its profile can nvcc be told where.
  run.links = {
      {scratch + "/lib64", nvvm},
      {scratch + "/libdevice", std::string(parent_path(toolchain.file("libdevice.10.bc")))}};
  run.first_on_path = parent_path(toolchain.file("nvlink"));
  append(run.argv, {"--dont-use-profile", "-ldir", scratch + "/libdevice", "-L" + nvvm,
                    "-I" + run.first_on_path + "/../include"});
  return run;
}

void settle_device_link(const DeviceLink& link, ObjectFile& object) {
  for (size_t i = 0; i < object.symbols.size(); ++i) {
    const ObjectFile::Symbol& symbol = object.symbols[i];
    if (link.language == Language::Hip && symbol.section != 0 && symbol.name.starts_with("__hip_"))
      object.make_local(i);
  }
}

bool lacks_device_link(std::string_view library) {
  auto symbols = elf_symbols(library, SHT_DYNSYM);
  if (llvm::errorToBool(symbols.takeError())) return false;
  return std::ranges::any_of(*symbols, [](const ObjectFile::Symbol& symbol) {
    return !symbol.is_defined() &&
           starts_with_any(symbol.name, {"__cudaRegisterLinkedBinary", "__hip_fatbin"});
  });
}

bool has_relocatable_hip(std::string_view object) {
  return contains(object, "__CLANG_OFFLOAD_BUNDLE__hip-");
}

std::string device_file_name(const Kernel& kernel, const CompileSetup& setup) {
  std::string stem = kernel.symbol;
  if (stem.empty()) {
    const std::string_view file = file_name(kernel.source);
    stem = file.substr(0, file.rfind('.'));
    for (const Macro& macro : kernel.variant) stem += "_" + macro.value;
  }
  const std::string& target = setup.gpu_targets[0];
  return cat(as_identifier(stem), ".", replace_all(target, ":", "_"),
             setup.language == Language::Hip ? ".hsaco"
             : target.starts_with("sm_")     ? ".cubin"
                                             : ".ptx");
}

Strings fatbin_command(const Toolchain& toolchain, const Strings& parts,
                       const std::string& output) {
  Strings argv = {toolchain.file("fatbinary"), "-64", "--create=" + output};
  for (const std::string& path : parts) {
    const std::string_view target = split(file_name(path), ".").at(1);
    argv.push_back(cat("--image3=kind=", path.ends_with(".ptx") ? "ptx" : "elf",
                       ",sm=", target.substr(target.find('_') + 1), ",file=", path));
  }
  return argv;
}

}  // namespace kninja
