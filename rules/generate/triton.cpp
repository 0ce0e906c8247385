#include "rules/generate/triton.h"

#include <bit>

#include "rules/constants/tables.h"
#include "rules/embedded/embedded.h"

#include "rules/spec/json.h"
#include "rules/spec/span_error.h"
#include "toolchains/flags/choices.h"

namespace kninja {

// LLVM's ObjectMapper finds these by name, in the namespace of their types.
// NOLINTBEGIN(readability-identifier-naming)
static bool fromJSON(const llvm::json::Value& value, TritonLaunch::Argument& argument,
                     llvm::json::Path path) {
  llvm::json::ObjectMapper fields(value, path);
  return fields && fields.map("name", argument.name) && fields.map("type", argument.type) &&
         fields.map("divisor", argument.divisor);
}

static bool fromJSON(const llvm::json::Value& value, TritonLaunch::Binary& binary,
                     llvm::json::Path path) {
  llvm::json::ObjectMapper fields(value, path);
  return fields && fields.map("arch", binary.arch) && fields.map("function", binary.function) &&
         fields.map("warps", binary.warps) && fields.map("threads", binary.threads) &&
         fields.map("shared_memory", binary.shared_memory);
}
// NOLINTEND(readability-identifier-naming)

namespace {

using std::to_string;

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

}  // namespace

Expected<TritonLaunch> parse_triton_launch(std::string_view json) {
  KNINJA_ASSIGN(const llvm::json::Value value, parse_json("Triton's report", json));
  TritonLaunch launch;
  llvm::json::Path::Root root;
  llvm::json::ObjectMapper fields(value, root);
  if (fields && fields.map("arguments", launch.arguments) &&
      fields.map("binaries", launch.binaries))
    return launch;
  return root.getError();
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

Glue triton_glue(const Kernel& kernel, const TritonLaunch& launch, const std::string& folder) {
  std::string assembly = ".pushsection .rodata\n";
  std::string declarations;
  std::string described;
  for (const TritonLaunch::Binary& binary : launch.binaries) {
    const std::string data = "kninja_" + replace_all(binary.arch, "-", "_");
    assembly +=
        cat(".balign 64\n", data, ":\n.incbin ", c_quote(join_path(folder, binary.arch)), "\n");
    declarations +=
        cat("extern const char ", data, "[] __attribute__((visibility(\"hidden\")));\n");
    described += cat("  {", c_quote(binary.function), ", ", c_quote(binary.arch), ", ", data, ", ",
                     to_string(binary.size), ", {", to_string(binary.threads), ", 1, 1}, ",
                     to_string(binary.warps), ", ", to_string(binary.shared_memory), "},\n");
  }

  std::string named =
      "void* /* stream */, uint32_t /* grid_x */, uint32_t /* grid_y */, uint32_t /* grid_z */";
  std::string parameters = "void* stream, uint32_t x, uint32_t y, uint32_t z";
  std::string checks;
  std::string addresses;
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    const TritonLaunch::Argument& argument = launch.arguments[i];
    const std::string name = "a" + to_string(i);
    named += cat(", ", c_type(argument.type), " /* ", argument.name, " */");
    parameters += cat(", ", c_type(argument.type), " ", name);
    addresses += cat("&", name, ", ");
    if (argument.divisor > 1)
      checks +=
          cat("  if ((uintptr_t)", name, " % ", to_string(argument.divisor), " != 0) return -3;\n");
  }

  const std::string count = to_string(launch.binaries.size());
  const std::string finder = kernel.symbol + "_binary";
  return {cat("#include <stdbool.h>\n#include <stdint.h>\n", device_binary_type(),
              kLauncherInterface, "__asm__(", c_quote(assembly + ".popsection\n"), ");\n",
              declarations, "static const kninja_device_binary binaries[] = {\n", described, "};\n",
              "const kninja_device_binary* ", kGlueEntry, "_binary(const char* arch) {\n",
              "  return kninja_find_binary(binaries, ", count, ", arch);\n}\n", "int ", kGlueEntry,
              "(", parameters, ") {\n", checks,
              "  void* none = 0; /* For the scratch buffers that Triton adds to every kernel. */\n",
              "  void* arguments[] = {", addresses, "&none, &none};\n",
              "  return kninja_launch(binaries, ", count,
              ", loaded, stream, x, y, z, arguments);\n}\n"),
          cat(device_binary_type(), "int ", kernel.symbol, "(", named,
              ");\nconst kninja_device_binary* ", finder, "(const char* arch);\n")};
}

}  // namespace kninja
