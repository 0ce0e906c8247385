// What a Halide generator is told, and the plain-pointer entry for the pipeline that it writes.
#pragma once

#include "rules/generate/generator.h"

namespace kninja {

/// What the generator writes into its output folder.
inline constexpr std::string_view kHalideObject = "generated.o";

/// The runtime that all of a library's pipelines share, given one of them. It has no entry.
KernelSpec halide_runtime(const KernelSpec& pipeline);

/// Each of Halide's targets stands for a CPU model, and may use more than the ISA that it is for.
void add_halide_features(Strings& features);

/// All of a generator's arguments but its output folder.
Expected<Strings> halide_arguments(const CompileSetup& setup, const Kernel& kernel);

/// Links a C++ generator. `main` is rules/embedded/files/halide_main.cpp; `object` may be empty.
Strings halide_link_command(const CompileSetup& setup, const std::string& main,
                            const std::string& object, const std::string& output);

/// Reads the pipeline's arguments from the metadata in its object.
Expected<Glue> halide_glue(const Kernel& kernel, const ObjectFile& pipeline);

}  // namespace kninja
