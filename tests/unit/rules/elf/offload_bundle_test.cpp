#include "rules/elf/offload_bundle.h"

#include <gmock/gmock.h>
#include <zlib.h>
#include <zstd.h>

#include "rules/elf/elf_bytes.h"
#include "tests/unit/mutation.h"

namespace kninja {
namespace {

std::string compressed_bundle(uint16_t version, uint16_t method, const std::string& contents) {
  std::string packed(contents.size() + 100, '\0');
  uLongf size = packed.size();
  if (method == 0) {
    ::compress(reinterpret_cast<Bytef*>(packed.data()), &size,
               reinterpret_cast<const Bytef*>(contents.data()), contents.size());
  } else {
    size = ZSTD_compress(packed.data(), packed.size(), contents.data(), contents.size(), 1);
  }
  const auto field = [&](uint64_t value) {
    return pack<uint64_t>({value}).substr(0, version == 3 ? 8 : 4);
  };
  const std::string rest = cat(field(contents.size()), "the hash", packed.substr(0, size));
  return cat("CCOB", pack<uint16_t>({version, method}),
             version == 1 ? "" : field(8 + field(0).size() + rest.size()), rest);
}

TEST(OffloadBundle, EveryVersionAndMethodIsExpanded) {
  for (const uint16_t version : {1, 2, 3}) {
    const std::string bytes = cat("CCOB", compressed_bundle(version, 0, "one"),
                                  compressed_bundle(version, 1, "two"), "x");
    EXPECT_THAT(expand_offload_bundles(bytes), testing::ElementsAre("one", "two")) << version;
    for (unsigned seed = 0; seed < 300; ++seed)
      EXPECT_LE(expand_offload_bundles(mutated(bytes, {"CCOB", "\3", "\xff"}, seed)).size(), 2);
  }
}

}  // namespace
}  // namespace kninja
