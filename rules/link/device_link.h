// The steps that come before a link, or in its place, for GPU code: the device link of relocatable
// code, and the making of a fatbin.
#pragma once

#include "rules/compile/compile.h"
#include "rules/elf/object_file.h"

namespace kninja {

struct DeviceLink {
  Language language = Language::Cuda;
  Toolchain toolchain;
  Strings flags;    ///< Its archs, and -dlto.
  Strings options;  ///< What any of its kernels has for nvlink.

  KNINJA_FIELDS(language, toolchain, flags, options)
};

DeviceLink device_link_for(const CompileSetup& setup);

/// Adds another kernel's, unless the list has one for that language. The archs must then agree.
Error add_device_link(const DeviceLink& link, std::vector<DeviceLink>& links);

struct DeviceLinkRun {
  Strings argv;
  std::map<std::string, std::string> links;  ///< Symbolic links to make first, to their targets.
  std::string first_on_path;
};

/// CUDA's output joins its inputs in the library. HIP's takes their place.
DeviceLinkRun device_link_run(const DeviceLink& link, const Strings& inputs,
                              const std::string& scratch, const std::string& output);

/// Makes private the symbols that every such output has, so that two can be in one program.
void settle_device_link(const DeviceLink& link, ObjectFile& object);

/// The section of an object that holds CUDA device code which is still to be linked.
inline constexpr std::string_view kRelocatableCudaSection = "__nv_relfatbin";

/// Whether a shared library has such code, or HIP's, and no device link, so that it could not be
/// loaded.
bool lacks_device_link(std::string_view library);

/// Whether an object holds HIP device code that is still to be linked.
bool has_relocatable_hip(std::string_view object);

/// "gemm.sm_80.cubin": the file of a device-only build, or for a fatbin its part.
std::string device_file_name(const Kernel& kernel, const CompileSetup& setup);

/// `parts` are paths that end in names from device_file_name().
Strings fatbin_command(const Toolchain& toolchain, const Strings& parts, const std::string& output);

}  // namespace kninja
