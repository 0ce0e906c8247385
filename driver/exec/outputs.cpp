#include "driver/exec/outputs.h"

#include <unistd.h>

#include "rules/header.h"

namespace kninja {
namespace {

void remove_hashed_except(const std::string& build_dir, const OutputNames& names, Words kept) {
  const std::string folder = join_path(build_dir, names.folder);
  for (const std::string& file : list_directory(folder)) {
    if (names.is_hashed(file) && !is_one_of(file, kept)) ::unlink(join_path(folder, file).c_str());
  }
}

std::string header_path(const std::string& build_dir, const std::string& library) {
  return cat(build_dir, "/include/", library, ".h");
}

}  // namespace

std::string hashed_path(const LinkJob& job, const Digest& digest) {
  return join_path(job.context.build_dir,
                   output_names(job.setup.name, job.setup.kind).hashed(digest.short_hex()));
}

mode_t output_mode(LibraryKind kind) {
  return kind == LibraryKind::Shared || kind == LibraryKind::Executable ? 0755 : 0644;
}

Error make_current(const LinkJob& job, const Digest& digest,
                   const std::vector<const Record*>& members) {
  const std::string& build_dir = job.context.build_dir;
  std::string prototypes;
  for (const Record* record : members) prototypes += record->prototypes;
  KNINJA_TRY(make_directories(build_dir + "/include"));
  KNINJA_TRY(
      write_if_changed(header_path(build_dir, job.setup.name),
                       library_header(job.setup.name, job.setup.kind, job.constants, prototypes))
          .takeError());

  const OutputNames names = output_names(job.setup.name, job.setup.kind);
  const std::string path = hashed_path(job, digest);
  const std::string link = join_path(build_dir, names.stable());
  const std::string previous = link_target(link);
  if (previous == file_name(path)) return Error::success();
  // A build system that uses the link goes by its target's mtime, and this may be an earlier build.
  touch(path);
  KNINJA_TRY(set_link(link, std::string(file_name(path))).takeError());
  // The last one stays, for a program that has read the link and not yet opened the file.
  remove_hashed_except(build_dir, names, {file_name(path), previous});
  return Error::success();
}

void remove_outputs(const std::string& build_dir, const std::string& library, LibraryKind kind,
                    bool with_header) {
  const OutputNames names = output_names(library, kind);
  ::unlink(join_path(build_dir, names.stable()).c_str());
  if (with_header) ::unlink(header_path(build_dir, library).c_str());
  remove_hashed_except(build_dir, names, {});
}

}  // namespace kninja
