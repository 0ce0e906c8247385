#include "rules/package/report.h"

namespace kninja {
namespace {

/// Of one list. --json has them all.
constexpr size_t kMostShown = 40;

std::string line(std::string_view text) { return printable(text) + "\n"; }

std::string words(std::string_view title, const Strings& items) {
  return items.empty() ? "" : line(cat("  ", title, ": ", join(items, " ")));
}

std::string list(std::string_view indent, std::string_view noun, const Strings& items) {
  if (items.empty()) return "";
  std::string text = line(cat(indent, counted(items.size(), noun), ":"));
  for (size_t i = 0; i < items.size() && i < kMostShown; ++i)
    text += line(cat(indent, "  ", items[i]));
  if (items.size() > kMostShown)
    text += cat(indent, "  and ", std::to_string(items.size() - kMostShown), " more; see --json\n");
  return text;
}

std::string library_text(const LibraryInfo& library) {
  Strings tensors;
  for (const LibraryInfo::Tensor& tensor : library.tensors) {
    Strings shape;
    for (const int64_t extent : tensor.shape) shape.push_back(std::to_string(extent));
    tensors.push_back(cat(tensor.name, ": ", tensor.dtype, " [", join(shape, ", "), "], ",
                          counted(tensor.size, "byte"), tensor.writable ? ", writable" : "",
                          tensor.placement == "side" ? ", in the side file" : ""));
  }
  Strings binaries;
  for (const LibraryInfo::DeviceBinary& binary : library.device_binaries)
    binaries.push_back(cat(binary.kernel, ": ", binary.arch, ", ", counted(binary.size, "byte")));
  Strings kernels;
  for (const LibraryInfo::GpuKernel& kernel : library.gpu_kernels) {
    constexpr size_t kLongestName = 100;
    kernels.push_back(cat(kernel.kernel, ": ", kernel.function.substr(0, kLongestName),
                          kernel.function.size() > kLongestName ? "..." : "", " on ", kernel.arch,
                          ": ", counted(kernel.registers, "register"), ", ",
                          std::to_string(kernel.shared_memory), " B shared memory, ",
                          std::to_string(kernel.stack), " B stack, ", std::to_string(kernel.spills),
                          " B spills"));
  }
  return cat(line(cat(library.name, ": ", library.kind, library.machine.empty() ? "" : ", for ",
                      library.machine)),
             words("ISAs, chosen on load", library.isas),
             words("CPU features", library.cpu_features), words("CUDA archs", library.cuda_archs),
             words("HIP archs", library.hip_archs), words("link with", library.link),
             list("  ", "export", library.exports), list("  ", "tensor", tensors),
             list("  ", "device kernel", binaries), list("  ", "GPU function", kernels));
}

}  // namespace

std::string inspection_text(const PackageIndex& contents, const Fit& fit) {
  std::string text;
  for (const LibraryInfo& library : contents.libraries) text += library_text(library);
  if (!contents.metadata.empty()) text += "metadata:\n";
  for (const auto& [key, value] : contents.metadata) text += line(cat("  ", key, "=", value));
  Strings files;
  for (const auto& [path, file] : contents.files)
    files.push_back(cat(path, ": ", counted(file.size, "byte")));
  text += list("", "verified file", files);

  text += !fit.obstacles.empty() ? "This machine cannot run it:\n"
          : fit.caveats.empty()  ? "This machine can run it.\n"
                                 : "This machine can load it, but:\n";
  for (const Strings* reasons : {&fit.obstacles, &fit.caveats}) {
    for (const std::string& reason : *reasons) text += line("  " + reason);
  }
  return text;
}

llvm::json::Value inspection_json(const PackageIndex& contents, const Fit& fit) {
  llvm::json::Object report = index_json(contents);
  report["type"] = contents.files.empty() ? "library" : "package";
  report["runnable"] = fit.obstacles.empty();
  report["obstacles"] = fit.obstacles;
  report["caveats"] = fit.caveats;
  return report;
}

}  // namespace kninja
