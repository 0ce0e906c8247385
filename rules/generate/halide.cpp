// What a Halide generator is told, and the plain-pointer entry for the pipeline that it writes.
#include "rules/elf/elf_bytes.h"
#include "rules/generate/generator.h"

namespace kninja {
namespace {

using std::to_string;

/// Halide's messages name the pipeline by this.
std::string pipeline_name(const Kernel& kernel) { return kernel.symbol + "_pipeline"; }

Expected<std::string> halide_target(const Toolchain& toolchain) {
  const auto has = [&](Words features) {
    return std::ranges::all_of(features, [&](std::string_view name) {
      return std::ranges::count(toolchain.cpu_features, name) > 0;
    });
  };
  if (toolchain.machine == "aarch64")
    return cat("arm-64-linux", has({"dotprod"}) ? "-arm_dot_prod" : "");
  if (toolchain.machine == "ppc64le") return cat("powerpc-64-linux", has({"vsx"}) ? "-vsx" : "");
  if (toolchain.machine != "x86_64")
    return failure(cat("Halide has no target for ", toolchain.machine));

  return cat("x86-64-linux", has({"sse4_1"}) ? "-sse41" : "", has({"avx"}) ? "-avx" : "",
             has({"avx2", "fma", "f16c"}) ? "-avx2-fma-f16c" : "",
             has({"avx512f", "avx512dq", "avx512vl", "avx512bw"}) ? "-avx512-avx512_skylake" : "");
}

/// A place in an object, and what is there once its relocations are applied.
struct Place {
  const ObjectFile& object;
  uint32_t section = 0;
  uint64_t offset = 0;

  uint64_t number(uint64_t at, size_t size) const {
    return number_at(object.sections[section].data, offset + at, size);
  }
  std::string_view text() const { return name_at(object.sections[section].data, offset); }
  Place follow(uint64_t at) const {
    for (const Elf64_Rela& relocation : object.sections[section].relocations) {
      if (relocation.r_offset == offset + at) return target(relocation);
    }
    return {object};
  }
  Place target(const Elf64_Rela& relocation) const {
    const ObjectFile::Symbol& symbol = object.target(relocation);
    return {object, symbol.section, symbol.header.st_value + relocation.r_addend};
  }
};

struct PipelineArgument {
  std::string name;
  uint64_t kind = 0;  ///< halide_argument_kind_t: a scalar, an input buffer or an output buffer.
  uint64_t dimensions = 0;
  uint64_t code = 0;  ///< halide_type_code_t: int, uint, float, handle or bfloat.
  uint64_t bits = 0;

  /// Empty for a float that C lacks.
  std::string type() const {
    if (code == 3) return "void*";
    if (code >= 2) return bits == 32 ? "float" : bits == 64 ? "double" : "";
    return bits == 1 ? "bool" : cat(code == 0 ? "int" : "uint", to_string(bits), "_t");
  }
};

/// halide_filter_metadata_t is a version, a count, and pointers to the arguments, target and name.
std::optional<std::vector<PipelineArgument>> read_arguments(const ObjectFile& object,
                                                            const std::string& name) {
  constexpr uint64_t kNameOffset = 24;
  constexpr uint64_t kArgumentSize = 64;
  for (uint32_t section = 0; section < object.sections.size(); ++section) {
    if (!object.sections[section].name.starts_with(".data")) continue;
    for (const Elf64_Rela& relocation : object.sections[section].relocations) {
      const Place metadata{object, section, relocation.r_offset - kNameOffset};
      if (relocation.r_offset < kNameOffset || metadata.target(relocation).text() != name ||
          metadata.number(0, 4) != 1)
        continue;
      const Place list = metadata.follow(8);
      std::vector<PipelineArgument> arguments;
      for (uint64_t at = 0; arguments.size() < metadata.number(4, 4); at += kArgumentSize) {
        arguments.push_back({std::string(list.follow(at).text()), list.number(at + 8, 4),
                             list.number(at + 12, 4), list.number(at + 16, 1),
                             list.number(at + 17, 1)});
        if (arguments.back().kind > 2) return std::nullopt;
      }
      return arguments;
    }
  }
  return std::nullopt;
}

/// As in HalideRuntime.h, whose layout for these has not changed since Halide 8.
constexpr const char* kBufferTypes = R"(#include <stdbool.h>
#include <stdint.h>
struct Dimension { int32_t min, extent, stride; uint32_t flags; };
struct Buffer {
  uint64_t device; const void* device_interface; const void* host; uint64_t flags;
  uint8_t code, bits; uint16_t lanes; int32_t dimensions; struct Dimension* dim; void* padding;
};
static int make_dense(struct Buffer* buffer) {
  int64_t stride = 1;
  /* Halide takes a null pointer for a question about bounds, and would report success. */
  if (buffer->host == 0) return -34; /* halide_error_code_host_is_null */
  for (int i = 0; i < buffer->dimensions; ++i) {
    if (stride > INT32_MAX) return -6; /* halide_error_code_buffer_extents_too_large */
    buffer->dim[i].stride = (int32_t)stride;
    stride *= buffer->dim[i].extent;
  }
  return 0;
}
)";

/// Halide's own handler would end the process, though every pipeline returns an error code.
constexpr const char* kRuntimeGlue = R"(#include <stdio.h>
void* halide_set_error_handler(void (*handler)(void*, const char*));
static void report(void* context, const char* message) { fprintf(stderr, "Halide: %s\n", message); }
__attribute__((constructor(101))) static void set_handler(void) { halide_set_error_handler(report); }
)";

/// It has no entry.
KernelSpec halide_runtime(const KernelSpec& pipeline) {
  return {.name = "Halide's runtime",
          .language = pipeline.language,
          .source = "runtime",
          .code = std::make_shared<const std::string>(),
          .options = std::make_shared<const CompileOptions>(
              CompileOptions{.flags = pipeline.options->flags, .batch = false}),
          .is_support = true};
}

/// Each of Halide's targets stands for a CPU model, and may use more than the ISA that it is for.
void add_halide_features(Strings& features) {
  if (std::ranges::count(features, "avx2") > 0) append(features, {"bmi", "bmi2", "lzcnt", "movbe"});
  if (std::ranges::count(features, "avx512bw") > 0) features.emplace_back("avx512cd");
  sort_unique(features);
}

Expected<Strings> halide_arguments(const CompileSetup& setup, const Kernel& kernel) {
  KNINJA_ASSIGN(const std::string target, halide_target(setup.toolchain));
  if (kernel.entry.empty()) return Strings{"-e", "object", "-r", "generated", "target=" + target};
  Strings arguments = {"-e",         "object",    "-g",
                       kernel.entry, "-f",        pipeline_name(kernel),
                       "-n",         "generated", cat("target=", target, "-no_runtime")};
  for (const Macro& param : kernel.params) {
    arguments.push_back(cat(param.name, "=", param.value));
    if (param.name == "target")
      return failure(
          "Halide's target is not a parameter here; it follows from 'isa' and the C compiler");
    if (param.name != "autoscheduler") continue;
    const std::string plugin =
        setup.generator.file(cat("libautoschedule_", llvm::StringRef(param.value).lower(), ".so"));
    if (plugin.empty()) {
      return failure(cat("its autoscheduler '", param.value, "' is not in '",
                         setup.generator.tool_dir,
                         "'; Halide comes with Adams2019, Li2018 and Mullapudi2016"));
    }
    append(arguments, {"-p", plugin});
  }
  return arguments;
}

Expected<Glue> halide_glue(const Kernel& kernel, const GeneratorOutput& output) {
  const std::string object = output.folder + "/generated.o";
  KNINJA_ASSIGN(const std::string bytes, output.read_file(object));
  KNINJA_ASSIGN(const ObjectFile pipeline, ObjectFile::parse(bytes));
  if (kernel.entry.empty()) return Glue{kRuntimeGlue, "", object, "halide_"};
  const std::optional<std::vector<PipelineArgument>> arguments =
      read_arguments(pipeline, pipeline_name(kernel));
  if (!arguments) return failure("its pipeline has no metadata in a form that kninja knows");
  Strings named;
  Strings parameters;
  Strings types;
  Strings passed;
  std::string body;
  for (size_t i = 0; i < arguments->size(); ++i) {
    const PipelineArgument& argument = (*arguments)[i];
    const auto add = [&](const std::string& type, const std::string& name,
                         const std::string& note) {
      named.push_back(cat(type, " /* ", replace_all(note, "*", ""), " */"));
      parameters.push_back(cat(type, " ", name));
    };
    const std::string name = "a" + to_string(i);
    if (argument.kind == 0) {
      if (argument.type().empty())
        return failure(
            cat("its scalar '", argument.name, "' is a 16-bit float, which C cannot pass"));
      add(argument.type(), name, argument.name);
      types.push_back(argument.type());
      passed.push_back(name);
      continue;
    }
    add(cat(argument.kind == 1 ? "const " : "", argument.type().empty() ? "void" : argument.type(),
            "*"),
        name, argument.name);
    std::string dimensions;
    for (uint64_t axis = 0; axis < argument.dimensions; ++axis) {
      add("int32_t", cat(name, "_", to_string(axis)),
          cat(argument.name, " extent ", to_string(axis)));
      dimensions += cat("{0, ", name, "_", to_string(axis), "}, ");
    }
    body += cat("  struct Dimension ", name, "_dim[] = {", dimensions, "{0}};\n  struct Buffer ",
                name, "_buffer = {0, 0, ", name, ", 0, ", to_string(argument.code), ", ",
                to_string(argument.bits), ", 1, ", to_string(argument.dimensions), ", ", name,
                "_dim};\n", "  if (status == 0) status = make_dense(&", name, "_buffer);\n");
    types.emplace_back("struct Buffer*");
    passed.push_back(cat("&", name, "_buffer"));
  }
  return Glue{
      cat(kBufferTypes, "int pipeline(", join(types, ", "), ") __asm__(\"", pipeline_name(kernel),
          "\");\n", "int ", kGlueEntry, "(", join(parameters, ", "), ") {\n  int status = 0;\n",
          body, "  return status != 0 ? status : pipeline(", join(passed, ", "), ");\n}\n"),
      cat("int ", kernel.symbol, "(", join(named, ", "), ");\n"), object};
}

}  // namespace

extern const GeneratorRules kHalideRules = {
    .python_backend = "halide_backend",
    .cpp_main = "halide_main.cpp",
    .entry_hint = "give the name that its generator is registered under",
    .keys = {"autoscheduler"},
    .add_cpu_features = add_halide_features,
    .arguments = halide_arguments,
    .support = halide_runtime,
    .glue = halide_glue};

}  // namespace kninja
