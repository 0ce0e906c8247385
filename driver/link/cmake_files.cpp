#include "driver/link/cmake_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "driver/base/process.h"
#include "driver/base/scratch.h"
#include "driver/link/outputs.h"
#include "rules/link/cmake_link.h"
#include "rules/link/link_flags.h"
#include "rules/package/ar_members.h"

namespace kninja {
namespace {

std::string target_file(const LinkJob& job, std::string_view name) {
  return cat(job.context.build_dir, "/", job.setup.output().folder, "/", name);
}

std::string own_output(const LinkJob& job) {
  return join_path(job.context.build_dir, job.setup.output().stable());
}

/// The build directory has each library under its usual name, wherever CMake puts the file.
Error link_usual_name(const LinkJob& job, const std::string& file) {
  const std::string link =
      join_path(job.context.build_dir, output_names(job.setup.name, job.setup.kind).stable());
  if (is_same_file(link, file)) return Error::success();
  KNINJA_TRY(make_directories(std::string(parent_path(link))));
  return set_link(link, file).takeError();
}

Error add_members(const LinkJob& job, const std::string& archive) {
  KNINJA_ASSIGN(const Scratch scratch, Scratch::create(job.context.temp_dir));
  const auto run = [&](const Strings& words) -> Expected<std::string> {
    Process command{job.setup.archiver.command, scratch.path(), job.context.tool_environment};
    append(command.argv, words);
    KNINJA_ASSIGN(ProcessResult result, run_process(command));
    if (result.ok()) return std::move(result.out);
    return failure(cat("cannot add the kernels to '", archive, "': ", trim(result.err)));
  };
  KNINJA_ASSIGN(const std::string members, run({"t", own_output(job)}));
  KNINJA_TRY(run({"x", own_output(job)}).takeError());
  KNINJA_TRY(write_file(scratch.path() + "/members", members));
  return run({"qsD", archive, "@members"}).takeError();
}

/// A linker treats an archive's members otherwise than objects, as with --exclude-libs.
Expected<Strings> unpack_objects(const LinkJob& job) {
  KNINJA_ASSIGN(const std::string archive, read_file(own_output(job)));
  const auto members = ar_members(archive);
  if (!members) return failure(cat("'", own_output(job), "' is damaged"));
  const std::string folder = target_file(job, "members");
  KNINJA_TRY(make_directories(folder));
  Strings paths;
  for (const std::string_view member : *members) {
    paths.push_back(cat(folder, "/", std::to_string(paths.size()), ".o"));
    KNINJA_TRY(write_if_changed(paths.back(), member).takeError());
  }
  return paths;
}

/// The build tool has noted the file's time, and would take a later one for a new link.
Error add_segments_in_place(const LinkJob& job, const std::string& library) {
  struct stat before {};
  if (::stat(library.c_str(), &before) != 0) return system_failure("read", library);
  const auto state = [&] { return encode(stamp_of(library).value_or(Stamp())); };
  // It runs this again if only a link for a version is missing.
  if (read_if_present(target_file(job, "finished")) == state()) return Error::success();
  KNINJA_TRY(add_segments(job, library, library, before.st_mode & ALLPERMS));
  const std::array<timespec, 2> times = {before.st_atim, before.st_mtim};
  ::utimensat(AT_FDCWD, library.c_str(), times.data(), 0);
  return write_file(target_file(job, "finished"), state());
}

}  // namespace

Error write_cmake_files(const LinkJob& job, const Digest& digest) {
  LinkJob kept{job.context, job.setup, {}, job.declared, job.constants};
  LinkSetup& setup = kept.setup;
  setup.flags = with_absolute_inputs(setup.flags, job.context.root, [](const std::string& path) {
    return stamp_of(path).has_value();
  });
  KNINJA_TRY(write_work_file(target_file(job, "job"), kept));
  std::vector<Stamp> inputs;
  if (is_linked(setup.kind)) {
    KNINJA_ASSIGN(const Strings objects, unpack_objects(job));
    KNINJA_TRY(write_file(target_file(job, "objects"), response_text(objects)));
    KNINJA_TRY(write_file(target_file(job, "flags"), response_text(cmake_link_flags(setup))));
    for (const Strings& places : places_of_link_inputs(setup)) {
      for (const std::string& place : places) inputs.push_back(stamp_of(place).value_or(Stamp()));
    }
  }
  if (setup.kind == LibraryKind::Object) KNINJA_TRY(link_usual_name(job, own_output(job)));
  const std::string text = stamp_source(make_key(digest, job.parts, inputs).digest.hex());
  for (const std::string& stamp : setup.cmake.stamps)
    KNINJA_TRY(write_if_changed(stamp, text).takeError());
  return Error::success();
}

Error finish_cmake_link(const std::string& job_file, const std::string& output) {
  KNINJA_ASSIGN(const LinkJob job, read_work_file<LinkJob>(job_file));
  if (job.setup.kind == LibraryKind::Static) KNINJA_TRY(add_members(job, output));
  if (job.setup.has_segments) KNINJA_TRY(add_segments_in_place(job, output));
  const std::string side =
      join_path(job.context.build_dir, side_file_names(job.setup.name, job.setup.kind).stable());
  const std::string beside = join_path(parent_path(output), file_name(side));
  if (!job.constants.side_signature.empty() && !is_same_file(side, beside))
    KNINJA_TRY(set_link(beside, side).takeError());
  return link_usual_name(job, output);
}

}  // namespace kninja
