#include "driver/package/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>

#include "driver/base/interrupt.h"

namespace kninja {
namespace {

constexpr size_t kReadSize = size_t{1} << 20;

std::string error_text(archive* source) {
  const char* text = archive_error_string(source);
  return printable(text != nullptr ? text : "unknown error");
}

}  // namespace

TarWriter::TarWriter(AtomicFile file) : file_(std::move(file)), archive_(archive_write_new()) {}

TarWriter::~TarWriter() {
  // Otherwise libarchive would pad an unfinished file to its full size.
  if (write_error_.empty()) write_error_ = "abandoned";
  archive_write_free(archive_);
}

Error TarWriter::last_error() const {
  return failure(write_error_.empty() ? error_text(archive_) : write_error_);
}

Expected<std::unique_ptr<TarWriter>> TarWriter::create(const std::string& path) {
  KNINJA_ASSIGN(AtomicFile file, AtomicFile::create(path));
  std::unique_ptr<TarWriter> writer(new TarWriter(std::move(file)));
  const auto write = [](archive*, void* data, const void* bytes, size_t size) -> la_ssize_t {
    TarWriter& self = *static_cast<TarWriter*>(data);
    if (self.write_error_.empty())
      self.write_error_ = llvm::toString(self.file_.write({static_cast<const char*>(bytes), size}));
    return self.write_error_.empty() ? static_cast<la_ssize_t>(size) : -1;
  };
  // Plain ustar headers, with pax ones only for long names and files of 8 GiB or more.
  if (archive_write_set_format_pax_restricted(writer->archive_) != ARCHIVE_OK ||
      archive_write_set_bytes_per_block(writer->archive_, 0) != ARCHIVE_OK ||
      archive_write_open(writer->archive_, writer.get(), nullptr, write, nullptr) != ARCHIVE_OK)
    return writer->last_error();
  return writer;
}

Error TarWriter::begin(const TarHeader& file) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> header(archive_entry_new(),
                                                                        archive_entry_free);
  archive_entry_set_pathname(header.get(), file.name.c_str());
  archive_entry_set_size(header.get(), static_cast<la_int64_t>(file.size));
  archive_entry_set_mode(header.get(), AE_IFREG | (file.executable ? 0755 : 0644));
  if (archive_write_header(archive_, header.get()) != ARCHIVE_OK) return last_error();
  return Error::success();
}

Error TarWriter::write(std::string_view bytes) {
  if (archive_write_data(archive_, bytes.data(), bytes.size()) < 0) return last_error();
  return check_interrupt();
}

Error TarWriter::add(std::string_view name, std::string_view bytes) {
  KNINJA_TRY(begin({std::string(name), bytes.size()}));
  return write(bytes);
}

Error TarWriter::commit() {
  if (archive_write_close(archive_) != ARCHIVE_OK || !write_error_.empty()) return last_error();
  return file_.commit();
}

Error TarReader::last_error() const {
  return failure("it is damaged or cut short: " + error_text(archive_.get()));
}

Expected<TarReader> TarReader::open(const std::string& path) {
  TarReader reader;
  reader.file_ = open_file(path, O_RDONLY);
  if (!reader.file_) return system_failure("read", path);
  reader.archive_ = {archive_read_new(), archive_read_free};
  archive_read_support_format_tar(reader.archive_.get());
  if (archive_read_open_fd(reader.archive_.get(), reader.file_.get(), kReadSize) != ARCHIVE_OK)
    return failure("it is not a package: a package is a tar archive, not compressed");
  return reader;
}

Expected<std::optional<TarHeader>> TarReader::next() {
  archive_entry* header = nullptr;
  const int status = archive_read_next_header(archive_.get(), &header);
  if (status == ARCHIVE_EOF) return std::nullopt;
  if (status != ARCHIVE_OK) return last_error();
  const char* name = archive_entry_pathname(header);
  return TarHeader{name != nullptr ? name : "", static_cast<uint64_t>(archive_entry_size(header)),
                   (archive_entry_perm(header) & 0100) != 0,
                   archive_entry_filetype(header) == AE_IFREG &&
                       archive_entry_hardlink(header) == nullptr &&
                       archive_entry_sparse_count(header) == 0};
}

Error TarReader::read(const std::function<Error(std::string_view)>& consume) {
  while (true) {
    const void* bytes = nullptr;
    size_t size = 0;
    la_int64_t offset = 0;
    const int status = archive_read_data_block(archive_.get(), &bytes, &size, &offset);
    if (status == ARCHIVE_EOF) return Error::success();
    if (status != ARCHIVE_OK) return last_error();
    KNINJA_TRY(check_interrupt());
    KNINJA_TRY(consume({static_cast<const char*>(bytes), size}));
  }
}

Expected<std::string> TarReader::read_whole() {
  std::string bytes;
  KNINJA_TRY(read([&](std::string_view piece) {
    bytes += piece;
    return Error::success();
  }));
  return bytes;
}

Expected<Digest> TarReader::read_into(std::optional<AtomicFile>& copy) {
  Hasher hasher;
  KNINJA_TRY(read([&](std::string_view piece) {
    hasher.add(piece);
    return copy ? copy->write(piece) : Error::success();
  }));
  return hasher.finish();
}

}  // namespace kninja
