#include "driver/package/package_reader.h"

#include <sys/stat.h>

namespace kninja {
namespace {

Error bad_file(std::string_view name, std::string_view problem) {
  return failure(cat("it is damaged: '", printable(name), "' ", problem));
}

/// Lets those execute the file whom the umask lets read it.
Error make_executable(const std::string& path) {
  const mode_t mode = stamp_of(path).value_or(Stamp()).mode & 0666;
  if (::chmod(path.c_str(), mode | (mode & 0444) >> 2) != 0) return system_failure("write", path);
  return Error::success();
}

}  // namespace

Expected<PackageReader> PackageReader::open(const std::string& path) {
  PackageReader reader;
  KNINJA_ASSIGN(reader.tar_, TarReader::open(path));
  KNINJA_ASSIGN(const std::optional<TarHeader> first, reader.tar_.next());
  if (!first || first->name != kIndexName || !first->is_plain_file)
    return failure(cat("it is not a package: it does not start with ", kIndexName));
  if (first->size > kLargestIndex) return bad_file(kIndexName, "is too large");
  KNINJA_ASSIGN(reader.index_text_, reader.tar_.read_whole());
  KNINJA_ASSIGN(reader.index_, parse_index(reader.index_text_));
  return reader;
}

Error PackageReader::read_listed(const std::string& name, const PackageIndex::File& expected,
                                 const Staging* staging) {
  std::string place;
  std::optional<AtomicFile> file;
  if (staging != nullptr) {
    KNINJA_ASSIGN(place, staging->place_for(name));
    KNINJA_ASSIGN(AtomicFile created, AtomicFile::create(place));
    file.emplace(std::move(created));
  }
  KNINJA_ASSIGN(const Digest digest, tar_.read_into(file));
  if (digest.hex() != expected.sha256) {
    return name == kSumsName ? bad_file(kIndexName, cat("does not agree with ", kSumsName))
                             : bad_file(name, "does not have the digest that the index gives");
  }
  if (!file) return Error::success();
  KNINJA_TRY(file->commit());
  return expected.executable ? make_executable(place) : Error::success();
}

Error PackageReader::verify(const Staging* staging) {
  const std::string sums = sums_text(index_, digest_of(index_text_).hex());
  std::map<std::string, PackageIndex::File> awaited = index_.files;
  awaited[std::string(kSumsName)] = {digest_of(sums).hex(), sums.size()};
  while (true) {
    KNINJA_ASSIGN(const std::optional<TarHeader> header, tar_.next());
    if (!header) break;
    const auto expected = awaited.extract(header->name);
    if (!expected) return bad_file(header->name, "is not in the index, or is in the archive twice");
    if (!header->is_plain_file) return bad_file(header->name, "is not a plain file");
    if (header->size != expected.mapped().size)
      return bad_file(header->name, "does not have the size that the index gives");
    KNINJA_TRY(read_listed(header->name, expected.mapped(), staging));
  }
  if (!awaited.empty()) return bad_file(awaited.begin()->first, "is missing");
  if (staging == nullptr) return Error::success();
  KNINJA_ASSIGN(const std::string place, staging->place_for(std::string(kIndexName)));
  return write_file(place, index_text_);
}

}  // namespace kninja
