// What each GPU kernel takes of a GPU, as its compiler reports it.
#pragma once

#include "toolchains/support/fields.h"
#include "toolchains/support/text.h"

namespace kninja {

class Owners;

struct GpuUsage {
  std::string function;  ///< Demangled.
  std::string arch;
  uint64_t registers = 0;      ///< For each thread.
  uint64_t shared_memory = 0;  ///< Bytes for each block.
  uint64_t stack = 0;          ///< Bytes for each thread.
  uint64_t spills = 0;         ///< Bytes that each thread stores for lack of registers.

  bool is_own = true;  ///< False if it comes from the headers that a batch shares.

  bool operator==(const GpuUsage&) const = default;
  KNINJA_FIELDS(function, arch, registers, shared_memory, stack, spills, is_own)
};

using GpuUsages = std::vector<GpuUsage>;

/// Reads what ptxas and nvlink print for -v, and takes those lines out of `output`.
GpuUsages take_usage_report(std::string& output);

/// From the metadata of an hsaco, or of those that a host object holds.
GpuUsages amd_usages(std::string_view bytes);

/// Those of a batch that belong to this member or to a shared header, named as without the batch.
GpuUsages usages_of_member(const GpuUsages& usages, const Owners& owners, size_t member);

}  // namespace kninja
