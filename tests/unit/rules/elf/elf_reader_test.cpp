#include "rules/elf/elf_reader.h"

#include <gmock/gmock.h>

#include <random>

#include "driver/base/files.h"

namespace kninja {
namespace {

TEST(ElfReader, StaysWithinAProgramWhoseHeadersAreDamaged) {
  std::string bytes = llvm::cantFail(read_file("/proc/self/exe"));
  ASSERT_THAT(llvm::cantFail(elf_dynamic_strings(bytes)),
              testing::Contains(testing::Pair(DT_NEEDED, "libc.so.6")));
  ASSERT_EQ(llvm::cantFail(elf_notes(bytes, "GNU", NT_GNU_ABI_TAG)).size(), 1U);

  const auto is_inside = [&](std::string_view text) {
    return text.data() >= bytes.data() && text.data() + text.size() <= bytes.data() + bytes.size();
  };
  const std::string start = bytes.substr(0, 1024);
  std::mt19937 random(1);
  for (int i = 0; i < 3000; ++i) {
    bytes.replace(0, start.size(), start);
    for (int edit = 0; edit < 4; ++edit)
      bytes[random() % start.size()] = static_cast<char>(random());
    for (const auto& [tag, text] : value_of(elf_dynamic_strings(bytes)).value_or(DynamicStrings()))
      ASSERT_TRUE(text.empty() || is_inside(text)) << i;
    if (const auto notes = value_of(elf_notes(bytes, "GNU", NT_GNU_ABI_TAG))) {
      for (const std::string_view text : *notes) ASSERT_TRUE(text.empty() || is_inside(text)) << i;
    }
  }
}

}  // namespace
}  // namespace kninja
