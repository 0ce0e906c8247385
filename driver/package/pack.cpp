#include "driver/package/pack.h"

#include "driver/base/interrupt.h"
#include "driver/package/library_file.h"
#include "driver/package/tar.h"
#include "rules/package/imports.h"

namespace kninja {
namespace {

/// A path from the manifest's folder means nothing where the package is used.
bool is_relative_input(const Argument& argument) {
  return (argument.meaning == Meaning::LibraryDir || argument.meaning == Meaning::Input ||
          argument.meaning == Meaning::ResponseFile) &&
         !argument.value.starts_with('/');
}

/// What kninja's own link gets from the compiler that drives it, and a C program's would lack.
Strings language_runtimes(const LibrarySpec& library, const Strings& link) {
  const auto is_c = [](const KernelSpec& kernel) {
    return kernel.language == Language::C || is_generator(kernel.language);
  };
  if (std::ranges::all_of(library.kernels, is_c)) return {"-lm"};
  const auto is_libcxx = [](const Argument& argument) {
    return argument.name == "-stdlib" && argument.value == "libc++";
  };
  return {std::ranges::any_of(Command(kLinkDialect, link).arguments(), is_libcxx) ? "-lc++"
                                                                                  : "-lstdc++",
          "-lm"};
}

class Packer {
 public:
  Packer(const ProjectSpec& project, const std::string& build_dir, const Metadata& metadata)
      : project_(project), build_dir_(build_dir), index_{metadata} {}

  Expected<Strings> write(const std::string& path) {
    for (const LibrarySpec& library : project_.libraries) KNINJA_TRY(add_library(library));
    const std::string index = index_text(index_);
    if (index.size() > kLargestIndex)
      return failure("the libraries have too many exports and tensors for one package");
    KNINJA_TRY(make_directories(std::string(parent_path(path))));
    KNINJA_ASSIGN(tar_, TarWriter::create(path));
    KNINJA_TRY(tar_->add(kIndexName, index));
    for (const auto& [name, file] : index_.files)
      KNINJA_TRY(texts_.contains(name) ? tar_->add(name, texts_[name]) : write_output(name, file));
    KNINJA_TRY(tar_->add(kSumsName, sums_text(index_, digest_of(index).hex())));
    KNINJA_TRY(tar_->commit());
    return warnings_;
  }

 private:
  Error add_output(const std::string& name, bool executable) {
    const std::string path = join_path(build_dir_, name);
    const Stamp stamp = stamps_[name] = stamp_of(path).value_or(Stamp());
    Hasher hasher;
    KNINJA_TRY(read_pieces(path, [&](std::string_view piece) {
      hasher.add(piece);
      return check_interrupt();
    }));
    index_.files[name] = {hasher.finish().hex(), stamp.size, executable};
    return Error::success();
  }

  Strings flags_for_users(const LibraryInfo& info) {
    Strings kept;
    const Command link(kLinkDialect, info.link);
    for (const Argument& argument : link.arguments()) {
      const bool joins =
          argument.meaning == Meaning::Library || argument.meaning == Meaning::LibraryDir;
      const Strings words = joins ? Strings{argument.name + argument.value} : argument.words;
      if (is_relative_input(argument)) {
        warnings_.push_back(cat("users of ", info.name, " must supply '", words[0],
                                "' themselves; the package does not hold it"));
      } else {
        append(kept, words);
      }
    }
    return kept;
  }

  Error add_library(const LibrarySpec& library) {
    const std::string name = output_names(library.name, library.kind).stable();
    if (is_device_only(library.kind)) {
      for (const std::string& file : list_directory(join_path(build_dir_, name)))
        KNINJA_TRY(add_output(join_path(name, file), false));
    } else {
      KNINJA_TRY(add_output(name, is_linked(library.kind)));
      KNINJA_TRY(add_output(cat("include/", library.name, ".h"), false));
    }
    KNINJA_ASSIGN(const std::vector<LibraryInfo> found,
                  read_library_file(join_path(build_dir_, name)));
    const auto info = std::ranges::find(found, library.name, &LibraryInfo::name);
    if (info == found.end()) return failure(cat("the linker dropped the description of ", name));
    index_.libraries.push_back(*info);
    if (is_device_only(library.kind)) return Error::success();

    Import import{library.name, library.kind};
    if (!is_linked(library.kind)) {
      import.siblings = named_siblings(project_, library);
      import.link = flags_for_users(*info);
      append(import.link, language_runtimes(library, info->link));
    }
    if (std::ranges::count(info->tensors, "side", &LibraryInfo::Tensor::placement) > 0) {
      import.weights = side_file_names(library.name, library.kind).stable();
      KNINJA_TRY(add_output(import.weights, false));
    }
    const auto version = index_.metadata.find("version");
    KNINJA_ASSIGN(const auto files,
                  import_files(import, version == index_.metadata.end() ? "" : version->second));
    for (const auto& [path, text] : files) {
      index_.files[path] = {digest_of(text).hex(), text.size()};
      texts_[path] = text;
    }
    return Error::success();
  }

  Error write_output(const std::string& name, const PackageIndex::File& file) {
    const std::string path = join_path(build_dir_, name);
    KNINJA_TRY(tar_->begin({name, file.size, file.executable}));
    KNINJA_TRY(read_pieces(path, [&](std::string_view piece) { return tar_->write(piece); }));
    if (stamp_of(path) != stamps_[name])
      return failure(cat("'", path, "' changed while it was packaged"));
    return Error::success();
  }

  const ProjectSpec& project_;
  const std::string& build_dir_;
  PackageIndex index_;
  std::map<std::string, std::string> texts_;  ///< The files that are not in the build directory.
  std::map<std::string, Stamp> stamps_;       ///< The others, as they were when they were hashed.
  Strings warnings_;
  std::unique_ptr<TarWriter> tar_;
};

}  // namespace

Expected<Strings> write_package(const ProjectSpec& project, const std::string& build_dir,
                                const Metadata& metadata, const std::string& path) {
  return Packer(project, build_dir, metadata).write(path);
}

Strings named_siblings(const ProjectSpec& project, const LibrarySpec& library) {
  Strings names = library.link;
  std::erase_if(names, [&](const std::string& name) {
    return std::ranges::count(project.libraries, name, &LibrarySpec::name) == 0;
  });
  return names;
}

}  // namespace kninja
