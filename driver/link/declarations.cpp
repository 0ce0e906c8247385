#include "driver/link/declarations.h"

#include "rules/constants/tables.h"
#include "rules/link/binding.h"
#include "rules/symbols/library_header.h"

namespace kninja {
namespace {

std::string kernel_declarations(const LinkJob& job, const std::vector<const Record*>& members,
                                bool has_binary_type) {
  std::string text;
  // Of builds for several ISAs, only the functions that all of them have are exported.
  std::map<std::string_view, size_t> builds;
  for (size_t i = 0; i < members.size(); ++i) {
    std::string_view own = members[i]->prototypes;
    if (own.starts_with(device_binary_type()) && std::exchange(has_binary_type, true))
      own.remove_prefix(device_binary_type().size());
    const size_t isas = job.groups[job.members[i].group].list.size();
    if (isas == 0) text += own;
    for (const std::string_view line : split(isas == 0 ? "" : own, "\n")) {
      if (++builds[line] == isas && !line.starts_with("/*")) text += cat(line, "\n");
    }
  }
  return text;
}

}  // namespace

std::string declarations(const LinkJob& job, const std::vector<const Record*>& members,
                         std::string_view linked) {
  DefinedSymbols exported;
  exported.add(job.setup.kind == LibraryKind::Shared ? linked : "", SHT_DYNSYM);
  const bool is_known = !exported.may_hide;
  const auto is_hidden = [&](std::string_view name) {
    return is_known && is_identifier(name) && !exported.all.contains(name);
  };
  Constants constants = job.constants;
  for (Tensor& tensor : constants.tensors)
    tensor.declared &= !is_hidden(tensor.symbol + "_start") && !is_hidden(tensor.symbol + "_end");
  std::string text = constants_declarations(job.setup.name, constants, Audience::Caller);
  if (job.has_dispatch()) text += dispatcher_declarations(job.setup.name);
  text += kernel_declarations(job, members, contains(text, device_binary_type()));
  return without_functions(text, is_hidden);
}

}  // namespace kninja
