#include "driver/base/gpus.h"

#include <dlfcn.h>
#include <llvm/ADT/StringExtras.h>

#include "driver/base/files.h"
#include "driver/base/process.h"

namespace kninja {
namespace {

/// A line for each GPU.
std::string ask_nvidia_smi(const Environment& environment, const Strings& arguments) {
  constexpr double kTimeout = 60;
  const auto program = find_program("nvidia-smi", variable(environment, "PATH"));
  if (!program) return {};
  Strings argv = {*program, "--format=csv,noheader"};
  append(argv, arguments);
  const std::optional<ProcessResult> result =
      value_of(run_process({argv, "/", environment, kTimeout}));
  return result && result->ok() ? result->out : "";
}

/// Nothing if the variable is not set. One that is set and empty hides every GPU.
std::optional<Strings> listed_gpus(const Environment& environment, const char* name) {
  if (!environment.contains(name)) return std::nullopt;
  const std::vector<std::string_view> items = split(environment.at(name), ", ");
  return Strings(items.begin(), items.end());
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

/// Null if there is none, or no GPU. It is never unloaded, since it starts threads.
void* started_libcuda() {
  void* driver = ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (driver == nullptr) return nullptr;
  const auto init = reinterpret_cast<int (*)(unsigned)>(::dlsym(driver, "cuInit"));
  return init != nullptr && init(0) == 0 ? driver : nullptr;
}

std::string first_name_from_libcuda() {
  void* driver = started_libcuda();
  if (driver == nullptr) return "";
  const auto ask = reinterpret_cast<int (*)(char*, int, int)>(::dlsym(driver, "cuDeviceGetName"));
  std::array<char, 256> name{};
  return ask != nullptr && ask(name.data(), name.size() - 1, 0) == 0 ? name.data() : "";
}

/// For containers that have the driver and not its tools.
Strings gpus_from_libcuda() {
  constexpr int kMajor = 75;  // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
  constexpr int kMinor = 76;
  void* driver = started_libcuda();
  if (driver == nullptr) return {};
  const auto get = reinterpret_cast<int (*)(int*, int)>(::dlsym(driver, "cuDeviceGet"));
  const auto ask =
      reinterpret_cast<int (*)(int*, int, int)>(::dlsym(driver, "cuDeviceGetAttribute"));
  if (get == nullptr || ask == nullptr) return {};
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

struct AmdGpu {
  uint64_t node = 0;
  uint64_t id = 0;
  std::string arch;
  std::string runs;  ///< The arch whose code it is given, which a variable may make another.
};

std::string gfx_name(uint64_t major, uint64_t minor, uint64_t stepping) {
  return cat("gfx", std::to_string(major), llvm::utohexstr(minor, true),
             llvm::utohexstr(stepping, true));
}

uint64_t node_property(const std::string& properties, std::string_view name) {
  const size_t at = ("\n" + properties).find(cat("\n", name, " "));
  return at == std::string::npos ? 0 : std::strtoull(&properties[at + name.size()], nullptr, 10);
}

/// In the runtime's order.
std::vector<AmdGpu> read_amd_nodes(const std::string& nodes, const Environment& environment) {
  std::vector<AmdGpu> gpus;
  for (const std::string& node : list_directory(nodes)) {
    const std::string text = read_if_present(cat(nodes, "/", node, "/properties")).value_or("");
    // Two decimal digits each for the minor version and the stepping. CPUs have 0.
    const uint64_t version = node_property(text, "gfx_target_version");
    if (version == 0) continue;
    AmdGpu gpu{std::strtoull(node.c_str(), nullptr, 10), node_property(text, "unique_id"),
               gfx_name(version / 10000, version / 100 % 100, version % 100)};
    std::string claimed = variable(environment, "HSA_OVERRIDE_GFX_VERSION_" + node);
    if (claimed.empty()) claimed = variable(environment, "HSA_OVERRIDE_GFX_VERSION");
    std::vector<uint64_t> parts;
    for (const std::string_view part : split(claimed, "."))
      parts.push_back(std::strtoull(part.data(), nullptr, 10));
    gpu.runs = parts.size() == 3 ? gfx_name(parts[0], parts[1], parts[2]) : gpu.arch;
    gpus.push_back(std::move(gpu));
  }
  std::ranges::sort(gpus, {}, &AmdGpu::node);
  return gpus;
}

/// An item is an index, or "GPU-" and the start of an id. The first that names none ends the list.
std::vector<AmdGpu> visible_among(const std::vector<AmdGpu>& gpus, const Strings& items) {
  std::vector<AmdGpu> visible;
  for (const std::string& item : items) {
    const auto has_id = [&](const AmdGpu& gpu) {
      const std::string digits = llvm::utohexstr(gpu.id);
      return llvm::StringRef(cat("GPU-", std::string(16 - digits.size(), '0'), digits))
          .take_front(item.size())
          .equals_insensitive(item);
    };
    size_t index = 0;
    if (llvm::StringRef(item).getAsInteger(10, index))
      index = std::ranges::find_if(gpus, has_id) - gpus.begin();
    if (index >= gpus.size()) break;
    visible.push_back(gpus[index]);
  }
  return visible;
}

}  // namespace

Strings amd_gpus(const std::string& nodes, const Environment& environment) {
  Strings archs;
  for (const AmdGpu& gpu : read_amd_nodes(nodes, environment)) archs.push_back(gpu.runs);
  return archs;
}

std::string first_nvidia_gpu(const Environment& environment) {
  const Strings visible = listed_gpus(environment, "CUDA_VISIBLE_DEVICES").value_or(Strings{"0"});
  if (visible.empty() || visible[0].starts_with('-')) return "";
  const std::string& chosen = visible[0];
  // nvidia-smi counts by bus and CUDA by speed, so among different models only CUDA knows.
  if (is_digit(chosen[0]) && variable(environment, "CUDA_DEVICE_ORDER") != "PCI_BUS_ID") {
    const std::string lines = ask_nvidia_smi(environment, {"--query-gpu=name"});
    std::vector<std::string_view> models = split(lines, "\r\n");
    sort_unique(models);
    if (std::string name = models.size() > 1 ? first_name_from_libcuda() : ""; !name.empty())
      return name;
  }
  // nvidia-smi cannot be asked about one slice of a GPU.
  const bool is_slice = chosen.starts_with("MIG");
  const std::string name(
      trim(ask_nvidia_smi(environment, {"--query-gpu=name", "--id=" + (is_slice ? "0" : chosen)})));
  if (!name.empty()) return is_slice ? name + " (MIG)" : name;
  const Strings archs = gpus_from_libcuda();
  return archs.empty() ? "" : "NVIDIA " + archs[0];
}

std::string first_amd_gpu(const Environment& environment, const std::string& nodes) {
  std::vector<AmdGpu> gpus = read_amd_nodes(nodes, environment);
  if (const auto items = listed_gpus(environment, "ROCR_VISIBLE_DEVICES"))
    gpus = visible_among(gpus, *items);
  // HIP chooses among those that the runtime beneath it has left.
  for (const char* name : {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}) {
    if (variable(environment, name).empty()) continue;
    gpus = visible_among(gpus, *listed_gpus(environment, name));
    break;
  }
  if (gpus.empty()) return "";
  return cat("AMD ", gpus[0].arch, gpus[0].runs == gpus[0].arch ? "" : " as " + gpus[0].runs);
}

Strings find_gpus(const Environment& environment) {
  Strings gpus = gpus_from_nvidia_smi(environment);
  if (gpus.empty()) gpus = gpus_from_libcuda();
  append(gpus, amd_gpus(kAmdNodes, environment));
  return gpus;
}

}  // namespace kninja
