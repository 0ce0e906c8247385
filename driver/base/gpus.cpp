#include "driver/base/gpus.h"

#include <dlfcn.h>

#include "driver/base/files.h"
#include "driver/base/process.h"

namespace kninja {
namespace {

constexpr const char* kAmdNodes = "/sys/class/kfd/kfd/topology/nodes";

/// A line for each GPU.
std::string ask_nvidia_smi(const Environment& environment, const Strings& arguments) {
  constexpr double kPatience = 60;
  const auto program = find_program("nvidia-smi", variable(environment, "PATH"));
  if (!program) return {};
  Strings argv = {*program, "--format=csv,noheader"};
  append(argv, arguments);
  const std::optional<ProcessResult> result =
      value_of(run_process({argv, "/", environment, kPatience}));
  return result && result->ok() ? result->out : "";
}

std::string first_listed(const Environment& environment, const char* name) {
  const std::string list = variable(environment, name);
  return list.empty() ? "0" : list.substr(0, list.find(','));
}

Strings gpus_from_nvidia_smi(const Environment& environment) {
  const std::string lines = ask_nvidia_smi(environment, {"--query-gpu=compute_cap"});
  Strings gpus;
  for (const std::string_view line : split(lines, "\r\n")) {
    const std::string digits = replace_all(trim(line), ".", "");
    if (!digits.empty() && std::ranges::all_of(digits, is_digit)) gpus.push_back("sm_" + digits);
  }
  return gpus;
}

/// For containers that have the driver and not its tools. The driver is never unloaded, since it
/// starts threads.
Strings gpus_from_libcuda() {
  constexpr int kMajor = 75;  // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
  constexpr int kMinor = 76;
  void* driver = ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (driver == nullptr) return {};
  const auto init = reinterpret_cast<int (*)(unsigned)>(::dlsym(driver, "cuInit"));
  const auto get = reinterpret_cast<int (*)(int*, int)>(::dlsym(driver, "cuDeviceGet"));
  const auto ask =
      reinterpret_cast<int (*)(int*, int, int)>(::dlsym(driver, "cuDeviceGetAttribute"));
  if (init == nullptr || get == nullptr || ask == nullptr || init(0) != 0) return {};
  Strings gpus;
  int device = 0;
  int major = 0;
  int minor = 0;
  while (get(&device, static_cast<int>(gpus.size())) == 0 && ask(&major, kMajor, device) == 0 &&
         ask(&minor, kMinor, device) == 0) {
    gpus.push_back("sm_" + std::to_string(10 * major + minor));
  }
  return gpus;
}

}  // namespace

Strings amd_gpus(const std::string& nodes) {
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  Strings gpus;
  for (const std::string& node : list_directory(nodes)) {
    const std::string text = read_if_present(cat(nodes, "/", node, "/properties")).value_or("");
    for (const std::string_view line : split(text, "\n")) {
      // Two decimal digits each for the minor version and the stepping. CPUs have 0.
      llvm::StringRef rest(line.data(), line.size());
      unsigned version = 0;
      if (!rest.consume_front("gfx_target_version ") || rest.getAsInteger(10, version) ||
          version == 0)
        continue;
      gpus.push_back(cat("gfx", std::to_string(version / 10000),
                         kHexDigits.substr(version / 100 % 100 % 16, 1),
                         kHexDigits.substr(version % 100 % 16, 1)));
    }
  }
  return gpus;
}

std::string first_nvidia_gpu(const Environment& environment) {
  const std::string chosen = first_listed(environment, "CUDA_VISIBLE_DEVICES");
  // nvidia-smi cannot be asked about one slice of a GPU.
  const bool is_slice = chosen.starts_with("MIG");
  const std::string name(
      trim(ask_nvidia_smi(environment, {"--query-gpu=name", "--id=" + (is_slice ? "0" : chosen)})));
  if (!name.empty()) return is_slice ? name + " (MIG)" : name;
  const Strings archs = gpus_from_libcuda();
  return archs.empty() ? "" : "NVIDIA " + archs[0];
}

std::string first_amd_gpu(const Environment& environment) {
  const Strings archs = amd_gpus(kAmdNodes);
  const size_t index =
      std::strtoul(first_listed(environment, "HIP_VISIBLE_DEVICES").c_str(), nullptr, 10);
  return index < archs.size() ? "AMD " + archs[index] : "";
}

Strings find_gpus(const Environment& environment) {
  Strings gpus = gpus_from_nvidia_smi(environment);
  if (gpus.empty()) gpus = gpus_from_libcuda();
  append(gpus, amd_gpus(kAmdNodes));
  return gpus;
}

}  // namespace kninja
