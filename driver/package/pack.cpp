#include "driver/package/pack.h"

#include "driver/base/interrupt.h"
#include "driver/package/contents.h"
#include "driver/package/tar.h"

namespace kninja {
namespace {

class Packer {
 public:
  Packer(Contents contents, const Metadata& metadata)
      : contents_(std::move(contents)), index_{metadata, contents_.libraries} {}

  Expected<Strings> write(const std::string& path) {
    for (const auto& [name, file] : contents_.files) KNINJA_TRY(add_file(name, file));
    for (const auto& [name, text] : contents_.texts)
      index_.files[name] = {digest_of(text).hex(), text.size()};
    const std::string index = index_text(index_);
    if (index.size() > kLargestIndex)
      return failure("the libraries have too many exports and tensors for one package");
    KNINJA_TRY(make_directories(std::string(parent_path(path))));
    KNINJA_ASSIGN(tar_, TarWriter::create(path));
    KNINJA_TRY(tar_->add(kIndexName, index));
    for (const auto& [name, file] : index_.files) {
      KNINJA_TRY(contents_.texts.contains(name) ? tar_->add(name, contents_.texts[name])
                                                : write_output(name, file));
    }
    KNINJA_TRY(tar_->add(kSumsName, sums_text(index_, digest_of(index).hex())));
    KNINJA_TRY(tar_->commit());
    return contents_.warnings;
  }

 private:
  Error add_file(const std::string& name, const Contents::File& file) {
    if (!is_package_path(name))
      return usage_error(cat("a package cannot hold '", name, "'\n",
                             "give it a name of letters, digits and \"_-.+\""));
    const Stamp stamp = stamps_[name] = stamp_of(file.path).value_or(Stamp());
    Hasher hasher;
    KNINJA_TRY(read_pieces(file.path, [&](std::string_view piece) {
      hasher.add(piece);
      return check_interrupt();
    }));
    index_.files[name] = {hasher.finish().hex(), stamp.size, file.executable};
    return Error::success();
  }

  Error write_output(const std::string& name, const PackageIndex::File& file) {
    const std::string& path = contents_.files[name].path;
    KNINJA_TRY(tar_->begin({name, file.size, file.executable}));
    KNINJA_TRY(read_pieces(path, [&](std::string_view piece) { return tar_->write(piece); }));
    if (stamp_of(path) != stamps_[name])
      return failure(cat("'", path, "' changed while it was packaged"));
    return Error::success();
  }

  Contents contents_;
  PackageIndex index_;
  std::map<std::string, Stamp> stamps_;  ///< Of the files, when they were hashed.
  std::unique_ptr<TarWriter> tar_;
};

}  // namespace

Expected<Strings> write_package(const ProjectSpec& project, const std::string& build_dir,
                                const Metadata& metadata, const std::string& path) {
  const auto version = metadata.find("version");
  KNINJA_ASSIGN(Contents contents, gather_contents(project, build_dir,
                                                   version == metadata.end() ? "" : version->second,
                                                   /*with_links=*/false));
  return Packer(std::move(contents), metadata).write(path);
}

}  // namespace kninja
