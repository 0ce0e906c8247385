#include "rules/link/gpu_usage.h"

#include <llvm/BinaryFormat/MsgPackDocument.h>

#include "rules/batch/member.h"
#include "rules/elf/elf_bytes.h"
#include "rules/elf/offload_bundle.h"
#include "rules/symbols/mangling.h"

namespace kninja {
namespace {

/// The number just before `unit`, as in "32 registers".
void read_amount(std::string_view line, std::string_view unit, uint64_t& amount) {
  const size_t end = line.find(unit);
  if (end == std::string_view::npos || end == 0 || !is_digit(line[end - 1])) return;
  amount = std::strtoull(&line[line.find_last_not_of("0123456789", end - 1) + 1], nullptr, 10);
}

void add_amd_kernels(std::string_view metadata, GpuUsages& usages) {
  llvm::msgpack::Document document;
  if (!document.readFromBlob(metadata, false) || !document.getRoot().isMap()) return;
  const auto text = [](llvm::msgpack::DocNode& node) {
    return node.isString() ? node.getString().str() : "";
  };
  const auto number = [](llvm::msgpack::DocNode& node) -> uint64_t {
    return node.getKind() == llvm::msgpack::Type::UInt ? node.getUInt() : 0;
  };
  llvm::msgpack::MapDocNode& root = document.getRoot().getMap();
  const std::string target = text(root["amdhsa.target"]);
  if (!root["amdhsa.kernels"].isArray() || !contains(target, "gfx")) return;
  for (llvm::msgpack::DocNode& node : root["amdhsa.kernels"].getArray()) {
    if (!node.isMap()) continue;
    llvm::msgpack::MapDocNode& kernel = node.getMap();
    usages.push_back({demangled(text(kernel[".name"])), target.substr(target.find("gfx")),
                      number(kernel[".vgpr_count"]), number(kernel[".group_segment_fixed_size"]),
                      number(kernel[".private_segment_fixed_size"]),
                      4 * number(kernel[".vgpr_spill_count"])});
  }
}

void add_amd_notes(std::string_view bytes, GpuUsages& usages) {
  // A note's type, NT_AMDGPU_METADATA, and its owner. The payload's size is the word before.
  constexpr std::string_view kNote("\x20\0\0\0AMDGPU\0\0", 12);
  for (size_t at = 4; (at = bytes.find(kNote, at)) != std::string_view::npos; ++at)
    add_amd_kernels(bytes.substr(at + kNote.size(), number_at(bytes, at - 4, 4)), usages);
}

}  // namespace

GpuUsages take_usage_report(std::string& output) {
  GpuUsages usages;
  std::string rest;
  std::string entry;
  bool about_entry = false;
  for (size_t at = 0; at < output.size();) {
    const size_t end = std::min(output.find('\n', at), output.size() - 1) + 1;
    const std::string_view line = std::string_view(output).substr(at, end - at);
    at = end;
    if (!(starts_with_any(line, {"ptxas", "nvlink"}) && contains(line, " info    : ")) &&
        !(line.starts_with("    ") && contains(line, " bytes stack frame, "))) {
      rest += line;
      continue;
    }
    const std::vector<std::string_view> quoted = split(line, "'");
    if (contains(line, "Compiling entry function '") && quoted.size() > 3) {
      entry = quoted[1];
      usages.push_back({demangled(entry), std::string(quoted[3])});
    } else if (contains(line, "Function properties for '") && quoted.size() > 2) {
      // nvlink names the arch only if there are several.
      const size_t arch = quoted[2].find("sm_");
      usages.push_back({demangled(std::string(quoted[1])),
                        arch == std::string_view::npos
                            ? ""
                            : std::string(split(quoted[2].substr(arch), ")\n")[0])});
    } else if (contains(line, "Function properties for ")) {
      about_entry = trim(line).ends_with(" " + entry);
    } else if (!usages.empty() && (about_entry || !line.starts_with(' '))) {
      read_amount(line, " registers", usages.back().registers);
      read_amount(line, " bytes smem", usages.back().shared_memory);
      read_amount(line, " stack,", usages.back().stack);
      read_amount(line, " bytes stack frame", usages.back().stack);
      read_amount(line, " bytes spill stores", usages.back().spills);
    }
  }
  output = std::move(rest);
  return usages;
}

GpuUsages amd_usages(std::string_view bytes) {
  GpuUsages usages;
  add_amd_notes(bytes, usages);
  for (const std::string& bundle : expand_offload_bundles(bytes)) add_amd_notes(bundle, usages);
  return usages;
}

GpuUsages usages_of_member(const GpuUsages& usages, const Owners& owners, size_t member) {
  GpuUsages own;
  for (const GpuUsage& usage : usages) {
    const std::optional<size_t> owner = owners.of_demangled(usage.function);
    if (owner.value_or(member) != member) continue;
    own.push_back(usage);
    own.back().is_own = owner.has_value();
    own.back().function = without_markers(usage.function);
  }
  return own;
}

}  // namespace kninja
