// Whether one kernel of a batch may have been charged with what another's code needs.
//
// A compiler that cannot tell which kernels reach a function gives all that might its resources.
// On AMD's GPUs that is __shared__ memory, after any call that was not inlined. On NVIDIA's it is
// registers and stack too, after a call through a pointer, and the alignment of dynamic shared
// memory.
#pragma once

#include <string_view>

namespace kninja {

/// `object` is a host object that holds AMD's code objects.
bool amd_kernels_may_share_resources(std::string_view object);
bool ptx_kernels_may_share_resources(std::string_view ptx);

}  // namespace kninja
