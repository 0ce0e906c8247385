#include "rules/link/description.h"

#include "rules/spec/json.h"
#include "rules/symbols/mangling.h"

namespace kninja {
namespace {

/// From -gencode=arch=compute_90,code=[sm_90,compute_90], -arch=sm_90 or --offload-arch=gfx90a.
void add_named_archs(std::string_view flag, Requirements& requirements) {
  const size_t code = flag.find(",code=");
  for (const std::string_view word :
       split(code == std::string_view::npos ? flag : flag.substr(code), "=,[]\"")) {
    if (word.starts_with("gfx")) requirements.hip_archs.emplace_back(word);
    if (starts_with_any(word, {"sm_", "compute_"})) requirements.cuda_archs.emplace_back(word);
    if (word.starts_with("sm_") && code == std::string_view::npos)
      requirements.cuda_archs.push_back(cat("compute_", word.substr(3)));
  }
}

/// In relocatable code a static function is "__nv_static_<size>_<module>_<its mangled name>".
std::string without_module_prefix(const std::string& function) {
  llvm::StringRef name = function;
  size_t size = 0;
  if (!name.consume_front("__nv_static_") || name.consumeInteger(10, size)) return function;
  return demangled(name.substr(size + 2).str());
}

}  // namespace

void Requirements::add(const Requirements& more) {
  for (const auto list :
       {&Requirements::cpu_features, &Requirements::cuda_archs, &Requirements::hip_archs}) {
    append(this->*list, more.*list);
    sort_unique(this->*list);
  }
}

Requirements requirements_of(const CompileSetup& setup) {
  Requirements requirements{setup.device_only ? Strings() : setup.toolchain.cpu_features};
  for (const std::string& target : setup.gpu_targets)
    (target.starts_with("gfx") ? requirements.hip_archs : requirements.cuda_archs)
        .push_back(target);
  if (!is_gpu(setup.language)) return requirements;
  for (const std::string& archs : command_of(setup).values(Meaning::GpuArch))
    add_named_archs(archs, requirements);
  if (setup.language == Language::Cuda && requirements.cuda_archs.empty())
    add_named_archs(setup.toolchain.default_arch, requirements);
  return requirements;
}

void add_linked_usages(const GpuUsages& usages, Description& description) {
  for (GpuUsage usage : usages) {
    for (const std::string& arch : description.requirements.cuda_archs) {
      if (usage.arch.empty() && arch.starts_with("sm_")) usage.arch = arch;
    }
    const auto known = std::ranges::find_if(description.gpu_kernels, [&](const auto& entry) {
      return entry.second.function == usage.function && entry.second.arch == usage.arch;
    });
    if (known == description.gpu_kernels.end()) {
      description.gpu_kernels.emplace_back("the device link", usage);
    } else {
      usage.spills = std::max(usage.spills, known->second.spills);
      known->second = usage;
    }
  }
}

std::string description_json(const Description& description, const Constants& constants) {
  const Requirements& requirements = description.requirements;
  llvm::json::Array gpu_kernels;
  for (const auto& [kernel, usage] : description.gpu_kernels) {
    gpu_kernels.push_back(
        llvm::json::Object{{"kernel", json_string(kernel)},
                           {"function", json_string(without_module_prefix(usage.function))},
                           {"arch", json_string(usage.arch)},
                           {"registers", static_cast<int64_t>(usage.registers)},
                           {"shared_memory", static_cast<int64_t>(usage.shared_memory)},
                           {"stack", static_cast<int64_t>(usage.stack)},
                           {"spills", static_cast<int64_t>(usage.spills)}});
  }
  llvm::json::Array tensors;
  for (const Tensor& tensor : constants.tensors) {
    tensors.push_back(llvm::json::Object{{"name", json_string(tensor.name)},
                                         {"dtype", tensor.dtype},
                                         {"shape", tensor.shape},
                                         {"size", static_cast<int64_t>(tensor.size)},
                                         {"writable", tensor.writable},
                                         {"placement", tensor.side ? "side" : "library"}});
  }
  llvm::json::Array binaries;
  for (const DeviceBinary& binary : constants.binaries) {
    binaries.push_back(llvm::json::Object{{"kernel", binary.spec.kernel},
                                          {"arch", binary.spec.arch},
                                          {"size", static_cast<int64_t>(binary.bytes.size)}});
  }
  return json_line(llvm::json::Object{{"version", kDescriptionVersion},
                                      {"library_version", description.version},
                                      {"soname", json_string(description.soname)},
                                      {"header", description.header},
                                      {"name", description.library},
                                      {"kind", std::string(kind_name(description.kind))},
                                      {"cpu_features", json_strings(requirements.cpu_features)},
                                      {"cuda_archs", json_strings(requirements.cuda_archs)},
                                      {"hip_archs", json_strings(requirements.hip_archs)},
                                      {"link", json_strings(description.link)},
                                      {"exports", json_strings(description.exports)},
                                      {"isas", json_strings(description.isas)},
                                      {"gpu_kernels", std::move(gpu_kernels)},
                                      {"tensors", std::move(tensors)},
                                      {"device_binaries", std::move(binaries)}});
}

std::string description_assembly(const std::string& path, size_t size) {
  return cat(".section .note.kninja,\"a\",%note\n.balign 4\n.long 7,", std::to_string(size),
             ",1\n.asciz \"kninja\"\n.balign 4\n.incbin ", c_quote(path), "\n.balign 4\n");
}

}  // namespace kninja
