#include "rules/elf/object_file.h"

#include <gtest/gtest.h>

#include <cstring>
#include <random>

#include "rules/symbols/exports.h"

namespace kninja {
namespace {

enum SectionIndex : uint16_t { kA = 1, kB, kShared, kCalls, kGroup, kSymbols, kStrings };

template <class T>
std::string bytes_of(std::initializer_list<T> items) {
  return {reinterpret_cast<const char*>(items.begin()), items.size() * sizeof(T)};
}

/// Has the functions a and b, and the inline function "shared". Only a makes calls: to "shared" and
/// to the undefined "absent".
std::string sample_object() {
  std::string strings(1, '\0');
  const auto name = [&](std::string_view text) {
    const auto offset = static_cast<uint32_t>(strings.size());
    strings.append(text).push_back('\0');
    return offset;
  };
  const auto symbol = [&](std::string_view text, int binding, uint16_t section) {
    const auto info = static_cast<unsigned char>(ELF64_ST_INFO(binding, STT_FUNC));
    return Elf64_Sym{name(text), info, 0, section, 0, 0};
  };
  std::string body(sizeof(Elf64_Ehdr), '\0');
  std::string headers(sizeof(Elf64_Shdr), '\0');
  const auto section = [&](std::string_view text, uint32_t type, const std::string& data,
                           uint32_t link = 0, uint32_t info = 0) {
    const uint32_t offset = name(text);
    const uint64_t flags = (type == SHT_PROGBITS ? SHF_ALLOC | SHF_EXECINSTR : 0) |
                           (text == ".text.shared" ? SHF_GROUP : 0);
    const uint64_t entry_size = type == SHT_SYMTAB ? sizeof(Elf64_Sym) : 0;
    headers += bytes_of<Elf64_Shdr>(
        {{offset, type, flags, 0, body.size(), data.size(), link, info, 1, entry_size}});
    body += data;
  };
  section(".text.a", SHT_PROGBITS, "code of a");
  section(".text.b", SHT_PROGBITS, "code of b");
  section(".text.shared", SHT_PROGBITS, "shared code");
  section(".rela.text.a", SHT_RELA,
          bytes_of<Elf64_Rela>(
              {{0, ELF64_R_INFO(3, R_X86_64_PLT32), 0}, {4, ELF64_R_INFO(4, R_X86_64_PLT32), 0}}),
          kSymbols, kA);
  section(".group", SHT_GROUP, bytes_of<uint32_t>({GRP_COMDAT, kShared}), kSymbols, 3);
  section(".symtab", SHT_SYMTAB,
          bytes_of<Elf64_Sym>({{},
                               symbol("a", STB_GLOBAL, kA),
                               symbol("b", STB_GLOBAL, kB),
                               symbol("shared", STB_WEAK, kShared),
                               symbol("absent", STB_GLOBAL, SHN_UNDEF)}),
          kStrings, 1);
  section(".strtab", SHT_STRTAB, strings);

  Elf64_Ehdr header{};
  std::memcpy(header.e_ident, "\177ELF\2\1", 7);
  header.e_type = ET_REL;
  header.e_shoff = body.size();
  header.e_shentsize = sizeof(Elf64_Shdr);
  header.e_shnum = kStrings + 1;
  header.e_shstrndx = kStrings;
  return body.replace(0, sizeof(header), bytes_of({header})) + headers;
}

std::optional<ObjectFile> parsed(std::string_view bytes) {
  auto object = ObjectFile::parse(bytes);
  if (object) return std::move(*object);
  llvm::consumeError(object.takeError());
  return std::nullopt;
}

ObjectFile sample() { return parsed(sample_object()).value(); }

std::string strong_symbols(const ObjectFile& object) {
  Strings names;
  for (const ObjectFile::Symbol& symbol : object.symbols) {
    if (symbol.is_strong()) names.push_back(symbol.name);
  }
  return join(names, " ");
}

TEST(ObjectFile, ReadsSectionsSymbolsAndReferences) {
  const ObjectFile object = sample();
  EXPECT_EQ(object.sections.at(kB).name, ".text.b");
  EXPECT_EQ(object.sections.at(kShared).group, kGroup);
  EXPECT_EQ(strong_symbols(object), "a b");
  const std::vector<bool> reached = object.reachable({kA});
  EXPECT_TRUE(reached[kA] && reached[kShared] && !reached[kB]);
}

TEST(ObjectFile, WritingIsStable) {
  const std::string once = sample().serialize();
  EXPECT_TRUE(parsed(once).value().serialize() == once);
}

TEST(ObjectFile, ReferencesFollowASymbolThatMoves) {
  ObjectFile object = sample();
  object.make_local(3);
  object.symbols[1].name = "renamed";
  object = parsed(object.serialize()).value();
  EXPECT_EQ(strong_symbols(object), "renamed b");
  EXPECT_EQ(object.symbols[1].name, "shared");
  EXPECT_EQ(object.sections[kSymbols].header.sh_info, 2U);
  EXPECT_EQ(object.sections[kGroup].header.sh_info, 1U);
  EXPECT_EQ(object.sections[kShared].group, 0U);
  EXPECT_EQ(object.target(object.sections[kA].relocations.at(0)).name, "shared");
}

TEST(ObjectFile, KeepsOnlyWhatIsWanted) {
  ObjectFile object = sample();
  keep_only(object, {{0, "b"}});
  const std::string bytes = object.serialize();
  EXPECT_EQ(strong_symbols(parsed(bytes).value()), "b");
  EXPECT_TRUE(contains(bytes, "code of b"));
  EXPECT_FALSE(contains_any(bytes, {"code of a", "shared code"}));

  object = sample();
  keep_only(object, {{0, "a"}});
  EXPECT_TRUE(contains(object.serialize(), "shared code"));
  EXPECT_EQ(object.symbols[4].binding(), STB_GLOBAL);
}

TEST(ObjectFile, RefusesEveryTruncation) {
  const std::string bytes = sample_object();
  for (size_t size = 0; size < bytes.size(); ++size)
    ASSERT_FALSE(parsed(bytes.substr(0, size))) << size;
}

TEST(ObjectFile, WhatParsesCanBeChangedAndWritten) {
  const std::string original = sample_object();
  for (unsigned seed = 0; seed < 10000; ++seed) {
    std::mt19937 random(seed);
    std::string bytes = original;
    for (unsigned edits = 1 + random() % 4; edits > 0; --edits) {
      const unsigned range = random() % 2 == 0 ? 20 : 256;
      bytes[random() % bytes.size()] = static_cast<char>(random() % range);
    }
    std::optional<ObjectFile> object = parsed(bytes);
    if (!object) continue;
    keep_only(*object, {{0, "b"}});
    ASSERT_TRUE(object->serialize().starts_with("\177ELF")) << seed;
  }
}

}  // namespace
}  // namespace kninja
