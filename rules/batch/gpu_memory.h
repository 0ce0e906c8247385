// Whether one kernel of a batch may have been charged with another's __shared__ memory.
//
// A compiler that cannot tell which kernels reach such a variable gives it to all that might. That
// takes a call which was not inlined: any on AMD's GPUs, and one through a pointer on NVIDIA's.
#pragma once

#include <string_view>

namespace kninja {

/// `object` is a host object that holds AMD's code objects.
bool amd_kernels_may_share_memory(std::string_view object);
bool ptx_kernels_may_share_memory(std::string_view ptx);

}  // namespace kninja
