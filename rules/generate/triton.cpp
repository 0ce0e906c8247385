// What Triton builds for, and the C launcher that holds what it compiled.
#include <bit>

#include "rules/constants/tables.h"
#include "rules/embedded/embedded.h"
#include "rules/generate/generator.h"
#include "rules/spec/json.h"
#include "rules/spec/span_error.h"
#include "toolchains/flags/choices.h"

namespace kninja {
namespace {

/// Of rules/embedded/files/triton_launch.c. `loaded` has room for two pointers for each of 64
/// devices.
constexpr const char* kLauncherInterface = R"(
const kninja_device_binary* kninja_find_binary(const kninja_device_binary*, int, const char*);
int kninja_launch(const kninja_device_binary*, int, void*, void*, unsigned, unsigned, unsigned, void**);
static void* loaded[2 * 64];
)";

/// Empty for an unknown type. A float that C lacks is passed as its bits.
std::string scalar_type(std::string_view type) {
  if (type == "fp32") return "float";
  if (type == "fp64") return "double";
  if (is_one_of(type, {"i1", "u1"})) return "bool";
  if (is_one_of(type, {"fp16", "bf16"})) return "uint16_t";
  if (is_one_of(type, {"fp8e4nv", "fp8e4b8", "fp8e4b15", "fp8e5", "fp8e5b16"})) return "uint8_t";
  if (!starts_with_any(type, {"i", "u"}) || !is_one_of(type.substr(1), {"8", "16", "32", "64"}))
    return "";
  return cat(type[0] == 'u' ? "uint" : "int", type.substr(1), "_t");
}

std::string c_type(std::string_view type) {
  if (!type.starts_with('*')) return scalar_type(type);
  const bool is_const = type.starts_with("*k");
  const std::string_view element = type.substr(is_const ? 2 : 1);
  if (scalar_type(element).empty()) return "";
  const bool as_bits = starts_with_any(element, {"fp8", "fp16", "bf16"});
  return cat(is_const ? "const " : "", as_bits ? "void" : scalar_type(element), "*");
}

Expected<Strings> triton_targets(const CompileOptions& options) {
  Strings targets = options.hip_archs;
  for (const CudaArch& arch : options.cuda_archs) {
    if (!arch.sass)
      return usage_error(cat("Triton makes machine code, and compute_", arch.id(),
                             " is not; write sm_", arch.id()));
    // From Hopper on, Triton always uses the instructions that only the one arch has.
    targets.push_back(cat("sm_", std::to_string(arch.number), arch.number >= 90 ? "a" : ""));
  }
  for (const std::string& target : targets) {
    if (contains(target, ":"))
      return usage_error(cat("Triton takes no feature suffix, and ", target, " has one"));
  }
  sort_unique(targets);
  if (!targets.empty()) return targets;
  return usage_error(
      "a Triton kernel needs archs, and this machine has no GPU to take them from\n"
      "add cuda_archs: [8.0, 9.0] or hip_archs: [gfx90a]");
}

KernelSpec triton_launcher(const KernelSpec& kernel) {
  CompileOptions options{.flags = tool_choosing_flags(kernel.options->flags), .batch = false};
  append(options.flags, {"-O1", "-fno-lto"});
  return {.name = "Triton's launcher",
          .language = Language::C,
          .source = "triton_launch.c",
          .code = std::make_shared<const std::string>(embedded_text("triton_launch.c")),
          .options = std::make_shared<const CompileOptions>(options),
          .is_support = true};
}

Error check_triton_type(std::string_view type) {
  const size_t colon = type.find(':');
  if (c_type(type.substr(0, colon)).empty())
    return usage_error(cat(in_quotes(type),
                           " is not a type that a launcher can pass\nwrite it like i32, u64, fp32, "
                           "*fp16 or *fp32:16"));
  if (colon == std::string_view::npos) return Error::success();
  const std::string_view digits = type.substr(colon + 1);
  if (!starts_with_any(type, {"*", "i", "u"}) || digits.size() > 9 ||
      !std::ranges::all_of(digits, is_digit) ||
      !std::has_single_bit(std::strtoul(std::string(digits).c_str(), nullptr, 10))) {
    return usage_error(
        cat("in ", in_quotes(type),
            ", ':' must be followed by a power of two that divides the pointer or integer"));
  }
  return Error::success();
}

/// rules/embedded/files/triton_backend.py leaves launch.json, and a file named for each arch.
Expected<Glue> triton_glue(const Kernel& kernel, const GeneratorOutput& output) {
  using Items = std::vector<std::map<std::string, std::string>>;
  using Report = std::map<std::string, Items>;
  KNINJA_ASSIGN(const std::string json, output.read_file(output.folder + "/launch.json"));
  KNINJA_ASSIGN(Report report, llvm::json::parse<Report>(json, "Triton's report"));

  std::string assembly = ".pushsection .rodata\n";
  std::string declarations;
  std::string described;
  for (auto& binary : report["binaries"]) {
    const std::string path = join_path(output.folder, binary["arch"]);
    KNINJA_ASSIGN(const std::string bytes, output.read_file(path));
    append(output.gpu_usages, amd_usages(bytes));
    for (GpuUsage& usage : output.gpu_usages) {
      if (usage.arch == binary["arch"])
        usage.shared_memory += std::atoi(binary["shared_memory"].c_str());
    }
    const std::string data = "kninja_" + replace_all(binary["arch"], "-", "_");
    assembly += cat(".balign 64\n", data, ":\n.incbin ", c_quote(path), "\n");
    declarations +=
        cat("extern const char ", data, "[] __attribute__((visibility(\"hidden\")));\n");
    described += cat("  {", c_quote(binary["function"]), ", ", c_quote(binary["arch"]), ", ", data,
                     ", ", std::to_string(bytes.size()), ", {", binary["threads"], ", 1, 1}, ",
                     binary["warps"], ", ", binary["shared_memory"], "},\n");
  }

  std::string named =
      "void* /* stream */, uint32_t /* grid_x */, uint32_t /* grid_y */, uint32_t /* grid_z */";
  std::string parameters = "void* stream, uint32_t x, uint32_t y, uint32_t z";
  std::string checks;
  std::string addresses;
  for (size_t i = 0; i < report["arguments"].size(); ++i) {
    auto& argument = report["arguments"][i];
    const std::string name = "a" + std::to_string(i);
    named += cat(", ", c_type(argument["type"]), " /* ", argument["name"], " */");
    parameters += cat(", ", c_type(argument["type"]), " ", name);
    addresses += cat("&", name, ", ");
    if (argument["divisor"] != "1")
      checks += cat("  if ((uintptr_t)", name, " % ", argument["divisor"], " != 0) return -3;\n");
  }

  const std::string count = std::to_string(report["binaries"].size());
  return Glue{
      cat("#include <stdbool.h>\n#include <stdint.h>\n", device_binary_type(), kLauncherInterface,
          "__asm__(", c_quote(assembly + ".popsection\n"), ");\n", declarations,
          "static const kninja_device_binary binaries[] = {\n", described, "};\n",
          "const kninja_device_binary* ", kGlueEntry, "_binary(const char* arch) {\n",
          "  return kninja_find_binary(binaries, ", count, ", arch);\n}\n", "int ", kGlueEntry, "(",
          parameters, ") {\n", checks,
          "  void* none = 0; /* For the scratch buffers that Triton adds to every kernel. */\n",
          "  void* arguments[] = {", addresses, "&none, &none};\n",
          "  return kninja_launch(binaries, ", count,
          ", loaded, stream, x, y, z, arguments);\n}\n"),
      cat(device_binary_type(), "int ", kernel.symbol, "(", named,
          ");\nconst kninja_device_binary* ", kernel.symbol, "_binary(const char* arch);\n")};
}

}  // namespace

extern const GeneratorRules kTritonRules = {
    .python_backend = "triton_backend",
    .entry_hint = "give the name of its @triton.jit function",
    .keys = {"signature"},
    .check_type = check_triton_type,
    .gpu_targets = triton_targets,
    .support = triton_launcher,
    .glue = triton_glue};

}  // namespace kninja
