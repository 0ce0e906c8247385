#include "driver/base/codec.h"

#include <gtest/gtest.h>

#include <limits>
#include <random>

#include "driver/store/schema.h"

namespace kninja {
namespace {

std::string random_bytes(std::mt19937_64& random, size_t longest) {
  std::string bytes(random() % (longest + 1), '\0');
  for (char& byte : bytes) byte = static_cast<char>(random() >> (random() % 2 == 0 ? 0 : 62));
  return bytes;
}

Record random_record(std::mt19937_64& random) {
  Record record;
  record.inputs = digest_of(random_bytes(random, 4));
  record.output = digest_of(random_bytes(random, 4));
  record.batch_size = random();
  record.exports.resize(random() % 4);
  for (std::string& name : record.exports) name = random_bytes(random, 8);
  record.prototypes = random_bytes(random, 200);
  record.peak_memory = random() >> (random() % 64);
  return record;
}

TEST(Codec, KeepsItsFormat) {
  EXPECT_EQ(encode(300U, std::string("ab"), Strings{"", "c"}),
            std::string("\xAC\x02\x02\x61\x62\x02\x00\x01\x63", 9));
  EXPECT_EQ(digest_of("abc").hex(),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(Codec, IntegersOfEveryWidthComeBack) {
  for (int bit = 0; bit < 64; ++bit) {
    for (const uint64_t value : {uint64_t{1} << bit, (uint64_t{1} << bit) - 1}) {
      EXPECT_EQ(decode<uint64_t>(encode(value)), value);
      const auto negative = static_cast<int64_t>(~value);
      EXPECT_EQ(decode<int64_t>(encode(negative)), negative);
    }
  }
}

TEST(Codec, RecordsComeBack) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 300; ++round) {
    const Record record = random_record(random);
    const std::optional<Record> decoded = decode<Record>(encode(record));
    ASSERT_TRUE(decoded);
    ASSERT_TRUE(decoded->fields() == record.fields());
  }
}

TEST(Codec, RefusesTooFewAndTooManyBytes) {
  std::mt19937_64 random(2);
  for (int round = 0; round < 30; ++round) {
    const std::string bytes = encode(random_record(random));
    for (size_t size = 0; size < bytes.size(); ++size) {
      ASSERT_FALSE(decode<Record>(bytes.substr(0, size)));
    }
    ASSERT_FALSE(decode<Record>(bytes + '\0'));
  }
}

TEST(Codec, DoesNotBelieveAHugeLength) {
  const std::string huge = encode(std::numeric_limits<uint64_t>::max());
  EXPECT_FALSE(decode<std::string>(huge));
  EXPECT_FALSE(decode<Strings>(huge));
  EXPECT_FALSE(decode<uint64_t>(std::string(100, '\x80') + '\1'));
}

TEST(Codec, WhatDecodesFromAnyBytesSurvivesARoundTrip) {
  using Table = std::map<std::string, Strings>;
  std::mt19937_64 random(3);
  for (int round = 0; round < 3000; ++round) {
    std::string bytes = encode(random_record(random));
    bytes.replace(random() % bytes.size(), random() % 4, random_bytes(random, 3));
    if (const auto record = decode<Record>(bytes)) {
      ASSERT_TRUE(decode<Record>(encode(*record)).value().fields() == record->fields());
    }
    if (const auto table = decode<Table>(random_bytes(random, 8))) {
      ASSERT_EQ(decode<Table>(encode(*table)), table);
    }
  }
}

TEST(Codec, KeysTellWhereEachFieldEnds) {
  std::mt19937_64 random(4);
  std::map<RecipeKey, std::pair<Strings, Strings>> seen;
  for (int round = 0; round < 3000; ++round) {
    std::pair<Strings, Strings> lists;
    for (Strings* list : {&lists.first, &lists.second}) {
      list->resize(random() % 3);
      for (std::string& word : *list) word.assign(random() % 3, static_cast<char>(random() % 3));
    }
    ASSERT_EQ(seen.emplace(make_key(lists.first, lists.second), lists).first->second, lists);
  }
}

TEST(Seal, NoticesAnyDamagedBitAndAnyChangeOfLength) {
  std::mt19937_64 random(5);
  for (const size_t longest : {0, 8, 100}) {
    const std::string payload = random_bytes(random, longest);
    const std::string sealed = seal("label 1", payload);
    ASSERT_EQ(unseal("label 1", sealed), payload);
    ASSERT_FALSE(unseal("label 2", sealed));
    ASSERT_FALSE(unseal("label 1", sealed + '\0'));
    for (size_t bit = 0; bit < sealed.size() * 8; ++bit) {
      std::string damaged = sealed;
      damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << bit % 8));
      ASSERT_FALSE(unseal("label 1", damaged));
      ASSERT_FALSE(unseal("label 1", sealed.substr(0, bit / 8)));
    }
  }
}

TEST(Digest, ReadsBackOnlyItsOwnSpelling) {
  const Digest digest = digest_of("abc");
  EXPECT_TRUE(Digest::from_hex(digest.hex()) == digest);
  for (const std::string& text : {std::string(), digest.short_hex(), digest.hex() + "0",
                                  std::string(64, 'g'), std::string(64, 'A')}) {
    EXPECT_FALSE(Digest::from_hex(text)) << text;
  }
}

}  // namespace
}  // namespace kninja
