#include "toolchains/generators/generator.h"

namespace kninja {

extern const Package kTritonPackage = {
    .name = "triton",
    .title = "Triton",
    .python_package = "triton",
    .output_variables = {"TRITON_DEBUG", "TRITON_DEFAULT_FP_FUSION", "TRITON_DISABLE_LINE_INFO",
                         "TRITON_F32_DEFAULT", "TRITON_LIBDEVICE_PATH", "TRITON_PTXAS_PATH",
                         "TRITON_PTXAS_BLACKWELL_PATH"}};

}  // namespace kninja
