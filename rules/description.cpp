#include "rules/description.h"

#include "rules/json.h"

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

llvm::json::Array json_strings(const Strings& strings) {
  llvm::json::Array array;
  for (const std::string& text : strings) array.push_back(json_string(text));
  return array;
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
  Requirements requirements{setup.toolchain.cpu_features};
  if (!is_gpu(setup.language)) return requirements;
  Strings flags = setup.flags;
  for (const Strings& arch : setup.archs) append(flags, arch);
  for (size_t i = 0; i < flags.size(); ++i) {
    if (names_gpu_arch(flags[i]))
      add_named_archs(contains(flags[i], "=") || i + 1 == flags.size() ? flags[i] : flags[i + 1],
                      requirements);
  }
  if (setup.language == Language::Cuda && requirements.cuda_archs.empty())
    add_named_archs(setup.toolchain.default_arch, requirements);
  return requirements;
}

std::string description_json(const std::string& library, LibraryKind kind,
                             const Requirements& requirements, const Strings& link,
                             const Strings& exports, const Constants& constants) {
  llvm::json::Array tensors;
  for (const Tensor& tensor : constants.tensors) {
    llvm::json::Array shape;
    for (const uint64_t extent : tensor.shape) shape.push_back(static_cast<int64_t>(extent));
    tensors.push_back(llvm::json::Object{{"name", json_string(tensor.name)},
                                         {"dtype", tensor.dtype},
                                         {"shape", std::move(shape)},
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
                                      {"name", library},
                                      {"kind", std::string(kind_name(kind))},
                                      {"cpu_features", json_strings(requirements.cpu_features)},
                                      {"cuda_archs", json_strings(requirements.cuda_archs)},
                                      {"hip_archs", json_strings(requirements.hip_archs)},
                                      {"link", json_strings(link)},
                                      {"exports", json_strings(exports)},
                                      {"tensors", std::move(tensors)},
                                      {"device_binaries", std::move(binaries)}});
}

std::string description_assembly(const std::string& path, size_t size) {
  return cat(".section .note.kninja,\"a\",%note\n.balign 4\n.long 7,", std::to_string(size),
             ",1\n.asciz \"kninja\"\n.balign 4\n.incbin ", c_quote(path), "\n.balign 4\n");
}

}  // namespace kninja
