#include "driver/link/link_objects.h"

#include <deque>

#include "driver/job/aux_folder.h"
#include "driver/job/fetch.h"
#include "rules/constants/segments.h"
#include "rules/symbols/exports.h"

namespace kninja {

Expected<LinkObjects> gather_objects(const LinkJob& job, const LinkInputs& inputs,
                                     const std::string& scratch) {
  using Use = std::pair<Digest, uint32_t>;  // An object, and the ISA group that it serves.
  std::vector<Use> order;
  std::map<Use, std::vector<const Record*>> users;
  for (size_t i = 0; i < inputs.members.size(); ++i) {
    const Use use(inputs.members[i]->output, job.members[i].group);
    if (!users.contains(use)) order.push_back(use);
    users[use].push_back(inputs.members[i]);
  }
  // The linker takes the first copy of an inline function, which must run wherever its callers do.
  std::ranges::stable_sort(order, {},
                           [&](const Use& use) { return job.groups[use.second].features.size(); });

  const bool has_isas = job.has_dispatch();
  LinkObjects result;
  std::deque<std::pair<std::string, ObjectFile>> changed;
  std::vector<GroupedObject> grouped;
  for (const Use& use : order) {
    KNINJA_ASSIGN(std::string bytes, read_output(job.context, use.first));
    const size_t packed_size = bytes.size();
    bytes = object_in(std::move(bytes));
    LinkObject& linked = result.objects.emplace_back(
        LinkObject{join_path(job.context.build_dir, object_file(use.first)),
                   !job.setup.device_links.empty() && has_relocatable_hip(bytes)});
    if (bytes.size() != packed_size) {
      linked.path = cat(scratch, "/unpacked", std::to_string(result.objects.size()), ".o");
      KNINJA_TRY(write_file(linked.path, bytes));
    }
    if (job.setup.kind == LibraryKind::Shared && !job.setup.is_replaceable)
      result.symbols.add(bytes, SHT_SYMTAB);
    const bool may_change = has_isas || !job.setup.debug_paths.empty();
    const bool whole = users[use].size() >= users[use][0]->batch_size;
    std::optional<ObjectFile> object = whole && !job.setup.has_segments && !may_change
                                           ? std::nullopt
                                           : value_of(ObjectFile::parse(bytes));
    if (!object && !whole) return failure(cat("'", linked.path, "' is not an object"));
    const bool relaxed =
        object && job.setup.has_segments && keep_loads_from_got(*object, job.constants);
    const bool has_new_paths = object && replace_debug_paths(*object, job.setup.debug_paths);
    if (!object || (whole && !relaxed && !has_isas && !has_new_paths)) continue;
    std::vector<MemberExport> wanted;
    for (const Record* record : users[use]) {
      for (const std::string& name : record->exports)
        wanted.push_back({record->batch_position, name});
      wanted.push_back({record->batch_position, instance_root(record->batch_position)});
    }
    if (!whole) keep_only(*object, wanted);
    linked.path = cat(scratch, "/changed", std::to_string(changed.size()), ".o");
    grouped.push_back({&changed.emplace_back(linked.path, std::move(*object)).second, use.second});
  }
  if (has_isas) {
    KNINJA_ASSIGN(result.dispatch, separate_isas(job.setup.name, job.groups, grouped));
  }
  for (const auto& [path, object] : changed) KNINJA_TRY(write_file(path, object.serialize()));
  return result;
}

}  // namespace kninja
