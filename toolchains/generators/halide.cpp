#include "toolchains/generators/generator.h"

namespace kninja {

extern const Package kHalidePackage = {
    .name = "halide",
    .title = "Halide",
    .python_package = "halide",
    // Before that the bindings were one module, with no generators.
    .python_condition = " of version 15 or later",
    .output_variables = {"HL_SEED"},
    .home_variables = {"HALIDE_ROOT", "Halide_ROOT"},
    .header = "Halide.h",
    .library = "libHalide",
    .plugins = "libautoschedule_",
    .advice = "pip install halide (or on Debian: libhalide14-0-dev)"};

}  // namespace kninja
