#include "rules/package/library_info.h"

#include "rules/link/description.h"

namespace kninja {

// LLVM's ObjectMapper finds these by name, in the namespace of their types.
// NOLINTBEGIN(readability-identifier-naming)
static bool fromJSON(const llvm::json::Value& value, LibraryInfo::Tensor& tensor,
                     llvm::json::Path path) {
  llvm::json::ObjectMapper fields(value, path);
  return fields && fields.map("name", tensor.name) && fields.map("dtype", tensor.dtype) &&
         fields.map("shape", tensor.shape) && fields.map("size", tensor.size) &&
         fields.map("writable", tensor.writable) && fields.map("placement", tensor.placement) &&
         tensor.size >= 0;
}

static bool fromJSON(const llvm::json::Value& value, LibraryInfo::DeviceBinary& binary,
                     llvm::json::Path path) {
  llvm::json::ObjectMapper fields(value, path);
  return fields && fields.map("kernel", binary.kernel) && fields.map("arch", binary.arch) &&
         fields.map("size", binary.size) && binary.size >= 0;
}

static bool fromJSON(const llvm::json::Value& value, LibraryInfo::GpuKernel& kernel,
                     llvm::json::Path path) {
  llvm::json::ObjectMapper fields(value, path);
  return fields && fields.map("kernel", kernel.kernel) && fields.map("function", kernel.function) &&
         fields.map("arch", kernel.arch) && fields.map("registers", kernel.registers) &&
         fields.map("shared_memory", kernel.shared_memory) && fields.map("stack", kernel.stack) &&
         fields.map("spills", kernel.spills);
}
// NOLINTEND(readability-identifier-naming)

constexpr std::string_view kWhat = "the library's description";

Expected<LibraryInfo> library_info_from_note(std::string_view text, const std::string& machine) {
  KNINJA_ASSIGN(llvm::json::Value value, parse_json(kWhat, text));
  if (llvm::json::Object* object = value.getAsObject()) (*object)["machine"] = machine;
  return library_info_from_json(value);
}

Expected<LibraryInfo> library_info_from_json(const llvm::json::Value& value) {
  KNINJA_TRY(check_format_version(kWhat, value, kDescriptionVersion));
  LibraryInfo info;
  llvm::json::Path::Root root("description");
  llvm::json::ObjectMapper fields(value, root);
  const bool good =
      fields.map("name", info.name) && fields.map("kind", info.kind) &&
      fields.map("machine", info.machine) && fields.map("cpu_features", info.cpu_features) &&
      fields.map("cuda_archs", info.cuda_archs) && fields.map("hip_archs", info.hip_archs) &&
      fields.map("link", info.link) && fields.map("exports", info.exports) &&
      fields.map("tensors", info.tensors) && fields.map("device_binaries", info.device_binaries) &&
      fields.mapOptional("isas", info.isas) && fields.mapOptional("gpu_kernels", info.gpu_kernels);
  if (!good) return failure(cat(kWhat, " is damaged: ", llvm::toString(root.getError())));
  // Descriptions from release 0.1.0 lack these.
  info.header = info.name + ".h";
  if (!fields.mapOptional("library_version", info.library_version) ||
      !fields.mapOptional("soname", info.soname) || !fields.mapOptional("header", info.header))
    return failure(cat(kWhat, " is damaged: ", llvm::toString(root.getError())));
  info.json = *value.getAsObject();
  return info;
}

}  // namespace kninja
