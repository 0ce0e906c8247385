#include "driver/job/aux_folder.h"

#include <unistd.h>

#include <set>

#include "driver/job/fetch.h"
#include "rules/adopt/depfile.h"
#include "rules/compile/aux_files.h"

namespace kninja {
namespace {

constexpr std::string_view kPackedLabel = "object and auxiliary files 1";

struct PackedOutput {
  std::string object;
  AuxFiles files;

  KNINJA_FIELDS(object, files)
};

void remove_aux_files_except(const std::string& folder, const AuxFiles& kept) {
  for (const std::string& name : list_directory(folder)) {
    if (!is_run_data(name) && !kept.contains(name)) remove_tree(join_path(folder, name));
  }
}

/// Counts are by position in the coverage notes, so those of other notes would be misread.
void drop_outdated_counts(const std::string& folder, const AuxFiles& before, const AuxFiles& now) {
  for (const auto& [name, bytes] : now) {
    const auto old = before.find(name);
    if (name.ends_with(".gcno") && old != before.end() && old->second != bytes)
      ::unlink(join_path(folder, with_suffix(name, ".gcda")).c_str());
  }
}

/// Names the library's folders, one to a line. Any other folder there is the user's.
std::string folders_file(const std::string& build_dir, const std::string& library) {
  return cat(build_dir, "/", kPrivateFolder, "/", library, ".aux");
}

Error fill_aux_folder(const std::string& folder, const AuxFiles& files) {
  KNINJA_TRY(make_directories(folder));
  drop_outdated_counts(folder, read_aux_folder(folder), files);
  remove_aux_files_except(folder, files);
  for (const auto& [name, bytes] : files)
    KNINJA_TRY(write_if_changed(join_path(folder, file_name(name)), bytes).takeError());
  return Error::success();
}

}  // namespace

AuxFiles read_aux_folder(const std::string& folder) {
  AuxFiles files;
  for (const std::string& name : list_directory(folder)) {
    const std::string path = join_path(folder, name);
    if (!is_run_data(name) && is_file(path)) files[name] = read_if_present(path).value_or("");
  }
  return files;
}

Expected<AuxFiles> clear_aux_folder(const std::string& folder) {
  KNINJA_TRY(make_directories(folder));
  AuxFiles before = read_aux_folder(folder);
  remove_aux_files_except(folder, {});
  return before;
}

Error settle_aux_folder(const std::string& folder, const AuxFiles& before, bool compiled) {
  if (compiled) {
    drop_outdated_counts(folder, before, read_aux_folder(folder));
    return Error::success();
  }
  // The temporaries of a failed compile stay, since they are what -save-temps is most used for.
  for (const auto& [name, bytes] : before) {
    const std::string path = join_path(folder, name);
    if (!is_file(path) || name.ends_with(".gcno")) KNINJA_TRY(write_file(path, bytes));
  }
  return Error::success();
}

std::string pack_output(const std::string& object, const AuxFiles& files) {
  return seal(kPackedLabel, encode(PackedOutput{object, files}));
}

std::string object_in(std::string output) {
  if (!output.starts_with(cat("kninja ", kPackedLabel))) return output;
  std::optional<PackedOutput> packed = decode_sealed<PackedOutput>(kPackedLabel, output);
  return packed ? std::move(packed->object) : std::move(output);
}

Error put_aux_files_in_place(const LinkJob& job, const std::vector<const Record*>& members) {
  const std::string top = cat(job.context.build_dir, "/", kAuxFolder, "/", job.setup.name);
  std::set<std::string> in_use;
  AuxFiles named;
  for (size_t i = 0; i < members.size(); ++i) {
    const LinkMember& member = job.members[i];
    if (member.aux_name.empty()) continue;
    in_use.insert(member.aux_name);
    KNINJA_ASSIGN(const std::string output, read_output(job.context, members[i]->output));
    const AuxFiles files =
        decode_sealed<PackedOutput>(kPackedLabel, output).value_or(PackedOutput()).files;
    KNINJA_TRY(fill_aux_folder(join_path(top, member.aux_name), files));
    for (const std::string& name : member.named_outputs) {
      const auto copy = files.find(named_output_copy(name));
      if (copy == files.end()) continue;
      const std::string path = join_path(job.context.root, name);
      // Only clang's -ftime-trace takes a folder.
      const bool is_folder = stamp_of(path).value_or(Stamp()).is_directory();
      named[is_folder ? join_path(path, member.aux_name + ".json") : path] = copy->second;
    }
  }
  for (const auto& [path, bytes] : named) KNINJA_TRY(write_if_changed(path, bytes).takeError());
  const std::string list = folders_file(job.context.build_dir, job.setup.name);
  const std::string before = read_if_present(list).value_or("");
  for (const std::string_view name : split(before, "\n")) {
    if (in_use.contains(std::string(name))) continue;
    remove_aux_files_except(join_path(top, name), {});
    if (::rmdir(join_path(top, name).c_str()) != 0 && errno == ENOTEMPTY) in_use.emplace(name);
  }
  if (before.empty() && in_use.empty()) return Error::success();
  return write_if_changed(list, join(Strings(in_use.begin(), in_use.end()), "\n")).takeError();
}

void remove_aux_folders(const std::string& build_dir, const std::string& library) {
  const std::string top = cat(build_dir, "/", kAuxFolder, "/", library);
  const std::string list = read_if_present(folders_file(build_dir, library)).value_or("");
  for (const std::string_view name : split(list, "\n")) remove_tree(join_path(top, name));
  if (!list.empty()) ::rmdir(top.c_str());
  ::unlink(folders_file(build_dir, library).c_str());
}

}  // namespace kninja
