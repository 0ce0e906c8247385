#include "driver/job/work_file.h"

namespace kninja {
namespace {

constexpr std::string_view kWorkFileLabel = "job 2";

std::string text_file_beside(const std::string& path, const Digest& digest) {
  return cat(parent_path(path), "/", digest.hex(), ".text");
}

}  // namespace

Error write_encoded_work(const std::string& path, const Encoder& encoder) {
  std::vector<Digest> digests;
  for (const auto& [digest, text] : encoder.texts) {
    digests.push_back(digest);
    if (const std::string file = text_file_beside(path, digest); !is_file(file))
      KNINJA_TRY(write_file(file, text));
  }
  return write_file(path, seal(kWorkFileLabel, encode(digests) + encoder.bytes));
}

Error read_encoded_work(const std::string& path, const std::function<bool(Decoder&)>& decode) {
  KNINJA_ASSIGN(const std::string bytes, read_file(path));
  Decoder decoder(unseal(kWorkFileLabel, bytes).value_or(""));
  std::vector<Digest> digests;
  const bool is_whole = decoder.get(digests);
  for (const Digest& digest : digests) {
    KNINJA_ASSIGN(const SharedText text, read_file(text_file_beside(path, digest)));
    // Under the digest of what was read, so that a damaged text is not found.
    decoder.texts[digest_of(text)] = text;
  }
  if (is_whole && decode(decoder) && decoder.done()) return Error::success();
  return failure(cat("'", path, "' is damaged; run the build again"));
}

}  // namespace kninja
