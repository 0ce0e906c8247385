#include "rules/package/fit.h"

#include <optional>

#include "toolchains/gpu/arch.h"

namespace kninja {
namespace {

bool is_amd(std::string_view arch) { return arch.starts_with("gfx"); }

std::optional<CudaArch> cuda_arch(std::string_view text) {
  const auto archs = llvm::expectedToOptional(parse_cuda_archs(text));
  return archs && archs->size() == 1 ? std::optional(archs->front()) : std::nullopt;
}

/// Jetson parts share machine code with no other GPU.
bool is_embedded(int number) {
  return number == 53 || number == 62 || number == 72 || number == 87 || number == 101;
}

bool nvidia_runs(int gpu, const CudaArch& arch) {
  if (gpu == arch.number) return true;
  if (gpu < arch.number || arch.suffix == 'a') return false;
  if (arch.ptx && arch.suffix == 0) return true;
  return gpu / 10 == arch.number / 10 && !is_embedded(gpu) && !is_embedded(arch.number);
}

bool is_in_generic_target(std::string_view processor, std::string_view target) {
  if (target == "gfx9-generic")
    return is_one_of(processor, {"gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"});
  if (target == "gfx9-4-generic") return starts_with_any(processor, {"gfx94", "gfx95"});
  return (target == "gfx10-1-generic" && processor.starts_with("gfx101")) ||
         (target == "gfx10-3-generic" && processor.starts_with("gfx103")) ||
         (target == "gfx11-generic" && processor.starts_with("gfx11")) ||
         (target == "gfx12-generic" && processor.starts_with("gfx120"));
}

/// A feature that either side leaves open matches both settings.
bool amd_runs(std::string_view gpu, std::string_view arch) {
  for (const std::string_view feature : {":sramecc", ":xnack"}) {
    const std::string both = cat(gpu, arch);
    if (contains(both, cat(feature, "+")) && contains(both, cat(feature, "-"))) return false;
  }
  const std::string_view processor = gpu.substr(0, gpu.find(':'));
  const std::string_view target = arch.substr(0, arch.find(':'));
  return processor == target || is_in_generic_target(processor, target);
}

void judge_cpu(const LibraryInfo& library, const Host& host, Fit& fit) {
  if (library.machine != host.machine) {
    fit.obstacles.push_back(cat(library.name, " is built for ", library.machine,
                                ", and this machine is ", host.machine));
    return;
  }
  Strings missing;
  Strings unknown;
  for (const std::string& feature : library.cpu_features) {
    const auto known = host.cpu_features.find(feature);
    if (known == host.cpu_features.end()) {
      unknown.push_back(feature);
    } else if (!known->second) {
      missing.push_back(feature);
    }
  }
  if (!missing.empty())
    fit.obstacles.push_back(
        cat(library.name, " needs ", join(missing, ", "), ", which this CPU lacks"));
  if (!unknown.empty())
    fit.caveats.push_back(
        cat(library.name, " needs ", join(unknown, ", "), ", which kninja cannot check"));
}

/// The archs of each piece of GPU code: the compiled kernels under "", device binaries by kernel.
std::map<std::string, Strings> gpu_code(const LibraryInfo& library) {
  std::map<std::string, Strings> code;
  for (const Strings* archs : {&library.cuda_archs, &library.hip_archs}) {
    if (!archs->empty()) append(code[""], *archs);
  }
  for (const LibraryInfo::DeviceBinary& binary : library.device_binaries) {
    for (const std::string_view arch : split(binary.arch, ", "))
      code[binary.kernel].emplace_back(arch);
  }
  return code;
}

void judge_gpu(const LibraryInfo& library, const Host& host, Fit& fit) {
  if (host.gpus.empty()) {
    fit.caveats.push_back(cat(library.name, " has GPU code, and this machine has no GPU"));
    return;
  }
  const std::map<std::string, Strings> code = gpu_code(library);
  Strings problems;
  for (const std::string& gpu : host.gpus) {
    const auto same_vendor = [&](const std::string& arch) { return is_amd(arch) == is_amd(gpu); };
    const auto runs = [&](const std::string& arch) { return gpu_runs(gpu, arch); };
    const bool has_any = std::ranges::any_of(
        code, [&](const auto& piece) { return std::ranges::any_of(piece.second, same_vendor); });
    const auto unfit = std::ranges::find_if(code, [&](const auto& piece) {
      return (!has_any || std::ranges::any_of(piece.second, same_vendor)) &&
             std::ranges::none_of(piece.second, runs);
    });
    if (unfit == code.end()) return;
    problems.push_back(cat(library.name, " has ", unfit->first.empty() ? "GPU code" : unfit->first,
                           " for ", join(unfit->second, ", "), ", which this machine's ", gpu,
                           " GPU cannot run"));
  }
  sort_unique(problems);
  append(fit.obstacles, problems);
}

}  // namespace

bool gpu_runs(std::string_view gpu, std::string_view arch) {
  if (is_amd(gpu) || is_amd(arch)) return amd_runs(gpu, arch);
  const std::optional<CudaArch> device = cuda_arch(gpu);
  const std::optional<CudaArch> code = cuda_arch(arch);
  return device && code && nvidia_runs(device->number, *code);
}

bool has_gpu_code(const LibraryInfo& library) {
  return !library.cuda_archs.empty() || !library.hip_archs.empty() ||
         !library.device_binaries.empty();
}

Fit judge_fit(const std::vector<LibraryInfo>& libraries, const Host& host) {
  Fit fit;
  for (const LibraryInfo& library : libraries) {
    if (!library.machine.empty()) judge_cpu(library, host, fit);
    if (has_gpu_code(library)) judge_gpu(library, host, fit);
  }
  return fit;
}

}  // namespace kninja
