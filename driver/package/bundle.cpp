#include "driver/package/bundle.h"

#include "driver/package/tar.h"
#include "driver/store/maintenance.h"
#include "driver/store/timing_store.h"

namespace kninja {
namespace {

constexpr std::string_view kBundleMark = "kninja-bundle";
constexpr std::string_view kBundleVersion = "1\n";
constexpr std::string_view kBundleEnd = "end";
/// Of all but blobs, which are streamed.
constexpr uint64_t kLargestFile = uint64_t{256} << 20;
constexpr std::array kBundledCategories = {Category::Blobs, Category::Records, Category::Guarded};

std::string path_in_bundle(std::string_view folder, const Digest& name) {
  return cat(folder, "/", name.hex());
}

class BundleWriter {
 public:
  explicit BundleWriter(TarWriter& tar) : tar_(tar) {}

  Error add(const std::string& name, std::string_view bytes) {
    all_.add(encode(name, digest_of(bytes)));
    return tar_.add(name, bytes);
  }

  Expected<uint64_t> add_blob(const Digest& digest, const std::string& path) {
    const TarHeader header{path_in_bundle(category_name(Category::Blobs), digest),
                           stamp_of(path).value_or(Stamp()).size};
    all_.add(encode(header.name, digest));
    KNINJA_TRY(tar_.begin(header));
    Hasher hasher;
    KNINJA_TRY(read_pieces(path, [&](std::string_view bytes) {
      hasher.add(bytes);
      return tar_.write(bytes);
    }));
    if (hasher.finish() != digest) return failure(cat("'", path, "' changed while it was read"));
    return header.size;
  }

  template <class T>
  Error add_list(Category category, const Digest& name, const std::vector<T>& items,
                 size_t& count) {
    if (items.empty()) return Error::success();
    ++count;
    return add(path_in_bundle(category_name(category), name), encode(items));
  }

  Error finish() {
    KNINJA_TRY(tar_.add(kBundleEnd, all_.finish().hex()));
    return tar_.commit();
  }

 private:
  TarWriter& tar_;
  Hasher all_;
};

Error damaged_bundle(const std::string& name) {
  return failure(cat("it is damaged at '", printable(name), "'"));
}

/// With no store, it only checks.
class BundleReader {
 public:
  BundleReader(TarReader& tar, const Store* store) : tar_(tar), store_(store) {}

  Expected<BundleCounts> run() {
    for (bool first = true;; first = false) {
      KNINJA_ASSIGN(const std::optional<TarHeader> header, tar_.next());
      if (!header) return failure("it is cut short");
      const std::string_view folder = parent_path(header->name);
      const std::optional<Digest> name = Digest::from_hex(file_name(header->name));
      if (!header->is_plain_file) return damaged_bundle(header->name);
      if (name && folder == category_name(Category::Blobs)) {
        KNINJA_TRY(take_blob(*header, *name));
        continue;
      }
      if (header->size > kLargestFile) return damaged_bundle(header->name);
      KNINJA_ASSIGN(const std::string bytes, tar_.read_whole());
      if (header->name == kBundleEnd) {
        if (bytes != all_.finish().hex()) return failure("it is damaged: its checksum is wrong");
        return counts_;
      }
      all_.add(encode(header->name, digest_of(bytes)));
      if (first && bytes != kBundleVersion)
        return failure("it is of a format that this kninja does not know; upgrade kninja");
      if (first) continue;
      KNINJA_ASSIGN(const bool known, name ? take(folder, *name, bytes) : false);
      if (!known) return damaged_bundle(header->name);
    }
  }

 private:
  Error take_blob(const TarHeader& header, const Digest& digest) {
    std::optional<AtomicFile> file;
    if (store_ != nullptr) {
      KNINJA_ASSIGN(AtomicFile begun, store_->begin_blob(digest, header.size));
      file.emplace(std::move(begun));
    }
    KNINJA_ASSIGN(const Digest found, tar_.read_into(file));
    if (found != digest) return damaged_bundle(header.name);
    all_.add(encode(header.name, digest));
    ++counts_.blobs;
    counts_.bytes += header.size;
    return file ? file->commit(store_->location().file_mode()) : Error::success();
  }

  /// False if it is not what a bundle holds.
  Expected<bool> take(std::string_view folder, const Digest& name, const std::string& bytes) {
    if (folder == kTimingsFolder) {
      const std::optional<TimingTable> table = decode<TimingTable>(bytes);
      if (!table || !table->is_sound() || problem_name(table->problem) != name) return false;
      ++counts_.problems;
      if (store_ != nullptr) KNINJA_TRY(merge_table(*store_, *table));
      return true;
    }
    if (folder == category_name(Category::Guarded)) {
      const auto entries = decode<std::vector<GuardedEntry>>(bytes);
      ++counts_.keys;
      if (entries && store_ != nullptr) KNINJA_TRY(store_->add_guarded_entries({name}, *entries));
      return entries.has_value();
    }
    auto records = decode<std::vector<Record>>(bytes);
    if (folder != category_name(Category::Records) || !records) return false;
    ++counts_.recipes;
    for (; store_ != nullptr && !records->empty(); records->pop_back())
      KNINJA_TRY(store_->add_record({name}, records->back()));
    return true;
  }

  TarReader& tar_;
  const Store* store_;
  Hasher all_;
  BundleCounts counts_;
};

Expected<BundleCounts> read_bundle(const std::string& path, const Store* store) {
  KNINJA_ASSIGN(TarReader tar, TarReader::open(path));
  return BundleReader(tar, store).run();
}

}  // namespace

BundleList all_of_store(const Store& store) {
  BundleList list;
  Strings layers = store.location().read_only;
  layers.push_back(store.location().writable);
  for (const std::string& layer : layers) {
    const Store one({.writable = layer, .frozen = true});
    for (const Category category : kBundledCategories) {
      for (const Digest& name : stored_names(one, category))
        list[std::string(category_name(category))].insert(name);
    }
    for (const Digest& name : problem_names(one)) list[std::string(kTimingsFolder)].insert(name);
  }
  return list;
}

Error add_use_log(const std::string& path, BundleList& list) {
  KNINJA_ASSIGN(const std::string text, read_file(path));
  size_t number = 0;
  for (const std::string_view line : split(text, "\r\n")) {
    const std::vector<std::string_view> words = split(line, " ");
    const std::optional<Digest> name =
        words.size() == 2 ? Digest::from_hex(words[1]) : std::nullopt;
    ++number;
    if (!name)
      return usage_error(
          cat(path, ":", std::to_string(number), ": this is not a line of a KNINJA_USE_LOG file"));
    list[std::string(words[0])].insert(*name);
  }
  return Error::success();
}

Expected<BundleCounts> write_bundle(const Store& store, BundleList list, const std::string& path) {
  const auto names = [&](std::string_view folder) -> const std::set<Digest>& {
    return list[std::string(folder)];
  };
  KNINJA_ASSIGN(const std::unique_ptr<TarWriter> tar, TarWriter::create(path));
  BundleWriter writer(*tar);
  BundleCounts counts;
  KNINJA_TRY(writer.add(std::string(kBundleMark), kBundleVersion));
  std::set<Digest> blobs;
  for (const Digest& digest : names(category_name(Category::Blobs))) {
    const std::optional<std::string> file = store.find_blob(digest);
    counts.lost += file ? 0 : 1;
    if (!file) continue;
    KNINJA_ASSIGN(const uint64_t size, writer.add_blob(digest, *file));
    counts.bytes += size;
    blobs.insert(digest);
  }
  counts.blobs = blobs.size();
  for (const Digest& name : names(category_name(Category::Records))) {
    std::vector<Record> records = store.records({name});
    counts.lost += records.empty() ? 1 : 0;
    std::erase_if(records, [&](const Record& record) {
      return !blobs.contains(record.inputs) || !blobs.contains(record.output);
    });
    KNINJA_TRY(writer.add_list(Category::Records, name, records, counts.recipes));
  }
  for (const Digest& name : names(category_name(Category::Guarded))) {
    std::vector<GuardedEntry> entries = store.guarded_entries({name});
    std::erase_if(entries, [&](const GuardedEntry& entry) { return !blobs.contains(entry.body); });
    KNINJA_TRY(writer.add_list(Category::Guarded, name, entries, counts.keys));
  }
  for (const Digest& name : names(kTimingsFolder)) {
    const std::optional<TimingTable> table = read_table(store, name);
    ++(table ? counts.problems : counts.lost);
    if (table) KNINJA_TRY(writer.add(path_in_bundle(kTimingsFolder, name), encode(*table)));
  }
  KNINJA_TRY(writer.finish());
  return counts;
}

Expected<BundleCounts> import_bundle(const Store& store, const std::string& path) {
  if (!is_file(path))
    return failure(stamp_of(path) ? "it is not a plain file" : "there is no such file");
  if (!is_bundle(path))
    return failure(
        "it is not a bundle; 'kninja cache export' writes those, and does not compress them");
  KNINJA_TRY(read_bundle(path, nullptr).takeError());
  return read_bundle(path, &store);
}

bool is_bundle(const std::string& path) {
  return is_file(path) &&
         read_start(path, kBundleMark.size() + 1) == std::string(kBundleMark) + '\0';
}

}  // namespace kninja
