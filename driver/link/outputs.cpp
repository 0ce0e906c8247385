#include "driver/link/outputs.h"

#include <unistd.h>

#include "driver/base/scratch.h"
#include "driver/constants/npz.h"
#include "driver/job/aux_folder.h"
#include "driver/link/cmake_files.h"
#include "rules/constants/segments.h"
#include "rules/constants/tables.h"
#include "rules/symbols/library_header.h"

namespace kninja {
namespace {

void remove_hashed_except(const std::string& build_dir, const OutputNames& names, Words kept) {
  const std::string folder = join_path(build_dir, names.folder);
  for (const std::string& file : list_directory(folder)) {
    if (names.is_hashed(file) && !is_one_of(file, kept)) remove_tree(join_path(folder, file));
  }
}

void remove_all(const std::string& build_dir, const OutputNames& names) {
  if (::unlink(join_path(build_dir, names.stable()).c_str()) == 0)
    remove_hashed_except(build_dir, names, {});
}

/// Lists a library's outputs whose names do not follow from its own, from the build directory.
std::string names_file(const std::string& build_dir, const std::string& library) {
  return cat(build_dir, "/", kPrivateFolder, "/", library, ".names");
}

bool is_generated_for(const std::string& header, const std::string& library) {
  const std::string mark = cat(kHeaderMark, library, ". ");
  return read_start(header, mark.size()) == mark;
}

/// Removes the library's generated headers and the links to `stable`, but for those in `kept`.
void remove_other_names(const std::string& build_dir, const std::string& library,
                        std::string_view stable, const Strings& kept, bool with_header = true) {
  Strings names = split_words(read_if_present(names_file(build_dir, library)).value_or(""));
  names.push_back(cat("include/", library, ".h"));
  for (const std::string& name : names) {
    const std::string path = join_path(build_dir, name);
    if (std::ranges::count(kept, name) == 0 && (link_target(path) == file_name(stable) ||
                                                (with_header && is_generated_for(path, library))))
      ::unlink(path.c_str());
  }
}

/// The header and the links for versions. Neither takes the place of a file that is not kninja's.
Error put_other_names_in_place(const LinkJob& job, const std::string& declarations) {
  const LinkSetup& setup = job.setup;
  const std::string& build_dir = job.context.build_dir;
  const std::string stable = setup.output().stable();
  Strings names;
  for (const std::string& name :
       setup.cmake ? Strings() : versioned_names(setup.name, setup.version, setup.soname)) {
    const std::string link = join_path(build_dir, names.emplace_back("lib/" + name));
    if (!stamp_of(link)) KNINJA_TRY(set_link(link, std::string(file_name(stable))).takeError());
  }
  if (!setup.header.empty()) {
    const std::string path = join_path(build_dir, names.emplace_back("include/" + setup.header));
    const std::string text =
        library_header(setup.name, declarations, setup.header_yields ? setup.header : "");
    KNINJA_TRY(make_directories(std::string(parent_path(path))));
    if (!is_users_header(path)) KNINJA_TRY(write_if_changed(path, text).takeError());
  }
  remove_other_names(build_dir, setup.name, stable, names);
  if (names == Strings{cat("include/", setup.name, ".h")}) return Error::success();
  return write_if_changed(names_file(build_dir, setup.name), join(names, "\n")).takeError();
}

/// One hashed file and the link to it.
class Output {
 public:
  Output(const JobContext& context, OutputNames names, const Digest& digest)
      : build_dir_(context.build_dir),
        names_(std::move(names)),
        digest_(digest),
        path_(join_path(build_dir_, names_.hashed(digest.short_hex()))) {}

  const std::string& path() const { return path_; }

  /// A file of gigabytes is not read to be checked. It is whole if its stamp is the one it got
  /// here, and is otherwise made again.
  bool is_as_assembled() const {
    const auto stamp = stamp_of(path_);
    return stamp && read_if_present(stamp_file()) == seal("assembled 1", encode(digest_, *stamp));
  }
  Error note_assembled() const {
    return write_if_changed(stamp_file(),
                            seal("assembled 1", encode(digest_, stamp_of(path_).value_or(Stamp()))))
        .takeError();
  }

  Error make_current() const {
    const std::string link = join_path(build_dir_, names_.stable());
    const std::string previous = link_target(link);
    if (previous == file_name(path_)) return Error::success();
    // A build system that uses the link goes by its target's mtime, and this may be an earlier
    // build.
    touch(path_);
    KNINJA_TRY(set_link(link, std::string(file_name(path_))).takeError());
    // The last one stays, for a program that has read the link and not yet opened the file.
    remove_hashed_except(build_dir_, names_, {file_name(path_), previous});
    return Error::success();
  }

 private:
  std::string stamp_file() const {
    return cat(build_dir_, "/", kPrivateFolder, "/", names_.stem, names_.suffix, ".stamp");
  }

  std::string build_dir_;
  OutputNames names_;
  Digest digest_;
  std::string path_;
};

Error write_assembly(const LinkJob& job, const Assembly& assembly, const std::string& path,
                     mode_t mode) {
  KNINJA_ASSIGN(AtomicFile file, AtomicFile::create(path));
  KNINJA_TRY(file.write(assembly.head));
  for (const Extent& extent : assembly.extents) {
    KNINJA_TRY(file.copy_in(join_path(job.context.root, extent.tensor->file), extent.tensor->offset,
                            extent.tensor->size, extent.offset));
  }
  KNINJA_TRY(file.resize(assembly.size));
  // The name comes from digests that were taken before the copy.
  if (const std::string changed = first_changed(job.declared); !changed.empty()) {
    return failure(cat(changed, " changed during the build; run it again"));
  }
  return file.commit(mode);
}

Expected<bool> assemble_library(const LinkJob& job, const LinkedFile& linked,
                                const std::string& path, mode_t mode) {
  KNINJA_ASSIGN(const Scratch scratch, Scratch::create(job.context.temp_dir));
  const std::string code = scratch.path() + "/linked";
  KNINJA_ASSIGN(const bool copied, linked.copy_to(code, 0600));
  if (!copied) return false;
  KNINJA_TRY(add_segments(job, code, path, mode));
  return true;
}

Digest contents_digest(std::string_view head, const Constants& constants, bool side) {
  Hasher hasher;
  hasher.add(head);
  for (const Tensor* tensor : constants.all())
    hasher.add(tensor->side == side ? tensor->content : "");
  return hasher.finish();
}

Error put_side_file_in_place(const LinkJob& job, LibraryResult& library) {
  const OutputNames names = side_file_names(job.setup.name, job.setup.kind);
  if (job.constants.side_signature.empty()) {
    remove_all(job.context.build_dir, names);
    return Error::success();
  }
  KNINJA_TRY(make_directories(join_path(job.context.build_dir, names.folder)));
  const Output output(job.context, names,
                      contents_digest(side_file_assembly(job.constants).head, job.constants, true));
  if (!output.is_as_assembled()) {
    KNINJA_ASSIGN(const Scratch scratch, Scratch::create(job.context.temp_dir));
    Constants constants = job.constants;
    KNINJA_TRY(unpack_compressed(constants, {Area::Side}, job.context.root, scratch.path()));
    KNINJA_TRY(write_assembly(job, side_file_assembly(constants), output.path(), 0644));
  }
  library.weights = output.path();
  KNINJA_TRY(output.make_current());
  return output.note_assembled();
}

/// A folder is never changed under its hashed name, except to mend it.
Expected<bool> unpack_device_files(const LinkJob& job, const LinkedFile& linked,
                                   const std::string& folder, DigestCache& digests) {
  const std::string packed =
      cat(job.context.build_dir, "/", kPrivateFolder, "/", job.setup.name, ".device");
  if (value_of(digests.state_of(packed)).value_or(FileState()).digest != linked.digest) {
    KNINJA_ASSIGN(const bool copied, linked.copy_to(packed, 0644));
    if (!copied) return false;
  }
  const std::optional<DeviceFiles> files =
      decode<DeviceFiles>(read_if_present(packed).value_or(""));
  if (!files) return false;
  KNINJA_TRY(make_directories(folder));
  for (const auto& [name, bytes] : *files)
    KNINJA_TRY(write_if_changed(join_path(folder, file_name(name)), bytes).takeError());
  return true;
}

}  // namespace

bool is_users_header(const std::string& path) {
  const std::string start = read_start(path, kHeaderMark.size());
  return !start.empty() && start != kHeaderMark;
}

Error add_segments(const LinkJob& job, const std::string& linked, const std::string& path,
                   mode_t mode) {
  KNINJA_ASSIGN(const Scratch scratch, Scratch::create(job.context.temp_dir));
  Constants constants = job.constants;
  KNINJA_TRY(unpack_compressed(constants, {Area::ReadOnly, Area::Writable}, job.context.root,
                               scratch.path()));
  KNINJA_ASSIGN(std::string bytes, read_file(linked));
  KNINJA_ASSIGN(const Assembly assembly, place_segments(std::move(bytes), constants));
  return write_assembly(job, assembly, path, mode);
}

Digest library_digest(const LinkJob& job, const Digest& linked) {
  return has_segments(job.setup.kind, job.constants)
             ? contents_digest(linked.hex(), job.constants, false)
             : linked;
}

Expected<std::optional<LibraryResult>> put_in_place(const LinkJob& job, const LinkedFile& linked,
                                                    const std::vector<const Record*>& members,
                                                    DigestCache& digests) {
  const LinkSetup& setup = job.setup;
  const Digest digest = setup.cmake ? linked.digest : library_digest(job, linked.digest);
  const bool assembled = digest != linked.digest;
  const Output output(job.context, setup.output(), digest);
  if (is_device_only(setup.kind)) {
    KNINJA_ASSIGN(const bool unpacked, unpack_device_files(job, linked, output.path(), digests));
    if (!unpacked) return std::nullopt;
    KNINJA_TRY(put_aux_files_in_place(job, members));
    KNINJA_TRY(output.make_current());
    return LibraryResult{setup.name, digest, output.path()};
  }
  // The same bytes again must not look new to a build system that uses them.
  const bool whole =
      assembled ? output.is_as_assembled()
                : value_of(digests.state_of(output.path())).value_or(FileState()).digest == digest;
  if (!whole) {
    const mode_t mode = setup.is_final() ? 0755 : 0644;
    KNINJA_TRY(make_directories(std::string(parent_path(output.path()))));
    KNINJA_ASSIGN(const bool made, assembled ? assemble_library(job, linked, output.path(), mode)
                                             : linked.copy_to(output.path(), mode));
    if (!made) return std::nullopt;
  }

  KNINJA_TRY(put_other_names_in_place(job, linked.declarations));
  KNINJA_TRY(put_aux_files_in_place(job, members));
  LibraryResult library{setup.name, digest, output.path()};
  KNINJA_TRY(put_side_file_in_place(job, library));
  KNINJA_TRY(output.make_current());
  if (assembled) KNINJA_TRY(output.note_assembled());
  if (setup.cmake) KNINJA_TRY(write_cmake_files(job, library_digest(job, linked.digest)));
  return library;
}

void remove_outputs(const std::string& build_dir, const std::string& library, LibraryKind kind,
                    bool with_header) {
  remove_all(build_dir, output_names(library, kind));
  remove_all(build_dir, side_file_names(library, kind));
  remove_other_names(build_dir, library, output_names(library, kind).stable(), {}, with_header);
  if (with_header) remove_aux_folders(build_dir, library);
}

}  // namespace kninja
