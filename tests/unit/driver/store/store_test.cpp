#include "driver/store/store.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <random>

#include "driver/base/scratch.h"
#include "driver/store/lookup.h"
#include "driver/store/maintenance.h"

namespace kninja {
namespace {

using llvm::cantFail;

class StoreTest : public testing::Test {
 protected:
  std::string path(std::string_view name) const { return join_path(scratch_.path(), name); }

  Store open(std::string_view name, uint64_t max_size = 0, uint64_t max_files = 0) const {
    return Store({path(name), {}, 0700, max_size, max_files});
  }

 private:
  Scratch scratch_ = cantFail(Scratch::create(testing::TempDir()));
};

std::string file_of(const Store& store, Category category, const Digest& name) {
  return cat(category_folder(store.location().writable, category), "/", name.hex().substr(0, 2),
             "/", name.hex());
}

Digest put(const Store& store, const std::string& bytes) {
  cantFail(store.put_blob(digest_of(bytes), bytes));
  return digest_of(bytes);
}

void set_last_use(const Store& store, const Digest& blob, time_t second) {
  const std::array<timespec, 2> times = {{{second, 0}, {second, 0}}};
  ASSERT_EQ(::utimensat(AT_FDCWD, file_of(store, Category::Blobs, blob).c_str(), times.data(), 0),
            0);
}

Record record_of(const Digest& inputs, std::string_view output) {
  Record record;
  record.inputs = inputs;
  record.output = digest_of(output);
  return record;
}

TEST_F(StoreTest, BlobsOfAnySizeComeBack) {
  const Store store = open("cache");
  for (const size_t size : {0, 1, 4096, 131072, 131073}) {
    const std::string bytes(size, 'x');
    const Digest digest = put(store, bytes);
    EXPECT_EQ(store.read_blob(digest), bytes);
    EXPECT_TRUE(cantFail(store.copy_blob(digest, path("copy"))));
    EXPECT_EQ(read_if_present(path("copy")), bytes);
  }
  EXPECT_FALSE(store.read_blob(digest_of("never stored")));
}

TEST_F(StoreTest, WhatAnOldPrecompiledHeaderMadeIsNeverServed) {
  const Store store = open("cache");
  DigestCache digests(store, "");
  Record record = record_of(put(store, encode(Inputs())), "output");
  for (const bool was_precompiled : {false, true}) {
    record.used_precompiled_header = was_precompiled;
    cantFail(store.add_record(make_key(1), record));
    EXPECT_EQ(Lookup(store, digests, "", {}).find(make_key(1)).has_value(), !was_precompiled);
  }
}

TEST_F(StoreTest, AFileThatChangedIsNotStoredUnderItsOldDigest) {
  const Store store = open("cache");
  cantFail(write_file(path("object"), "new"));
  EXPECT_NE(llvm::toString(store.put_blob_from(digest_of("old"), path("object"))), "");
  EXPECT_EQ(store_stats(store).usage.files, 0U);
}

TEST_F(StoreTest, AnyDamagedByteIsAMiss) {
  const Store store = open("cache");
  const RecipeKey key = make_key(1);
  const Digest blob = put(store, "the bytes of an object");
  cantFail(store.add_record(key, record_of(blob, "output")));
  for (const Category category : {Category::Blobs, Category::Records}) {
    const std::string file =
        file_of(store, category, category == Category::Blobs ? blob : key.digest);
    const std::string whole = cantFail(read_file(file));
    for (size_t i = 0; i < 2 * whole.size(); ++i) {
      std::string damaged = whole;
      damaged[i / 2] ^= 1;
      cantFail(write_file(file, i % 2 == 0 ? damaged : whole.substr(0, i / 2)));
      if (category == Category::Blobs) {
        ASSERT_FALSE(store.read_blob(blob));
        ASSERT_FALSE(cantFail(store.copy_blob(blob, path("copy"))) || is_file(path("copy")));
      } else {
        ASSERT_TRUE(store.records(key).empty());
      }
      ASSERT_EQ(verify(store).damaged, Strings{file});
    }
  }
}

TEST_F(StoreTest, AnEntryUnderAnotherNameIsAMiss) {
  const Store store = open("cache");
  for (const int key : {1, 2}) cantFail(store.add_record(make_key(key), Record()));
  const auto file = [&](int key) {
    return file_of(store, Category::Records, make_key(key).digest);
  };
  cantFail(write_file(file(2), cantFail(read_file(file(1)))));
  EXPECT_TRUE(store.records(make_key(2)).empty());
}

TEST_F(StoreTest, ARecipeKeepsItsNewestRecordsAndOneForEachSetOfInputs) {
  const Store store = open("cache");
  for (int i = 0; i < 100; ++i) {
    for (const char* output : {"replaced", "kept"}) {
      cantFail(store.add_record(make_key(1), record_of(make_key(i).digest, output)));
    }
  }
  const std::vector<Record> records = store.records(make_key(1));
  ASSERT_TRUE(records.size() > 1 && records.size() < 100);
  for (size_t i = 0; i < records.size(); ++i) {
    EXPECT_TRUE(records[i].inputs == make_key(99 - i).digest);
    EXPECT_TRUE(records[i].output == digest_of("kept"));
  }
}

TEST_F(StoreTest, ALayerAnswersForWhatIsMissingOrDamagedAboveIt) {
  const Store lower = open("lower");
  const Store upper({path("upper"), {path("missing"), path("lower")}});
  const Digest blob = put(lower, "bytes");
  EXPECT_EQ(upper.read_blob(blob), "bytes");
  cantFail(write_file(file_of(upper, Category::Blobs, put(upper, "bytes")), "damaged"));
  EXPECT_EQ(upper.read_blob(blob), "bytes");
  clear(upper);
  EXPECT_EQ(lower.read_blob(blob), "bytes");
}

TEST_F(StoreTest, EvictsTheLeastRecentlyUsedAndNotMuchMoreThanItMust) {
  std::mt19937 random(1);
  for (int round = 0; round < 30; ++round) {
    const uint64_t max_size = round % 3 == 0 ? 0 : (4 + random() % 40) * 4096;
    const uint64_t max_files = round % 3 == 1 ? 0 : 2 + random() % 24;
    const Store store = open(std::to_string(round), max_size, max_files);
    const auto fits = [&](const Usage& usage, uint64_t percent) {
      return (max_size == 0 || usage.bytes * 100 <= max_size * percent) &&
             (max_files == 0 || usage.files * 100 <= max_files * percent);
    };
    std::vector<Digest> by_use;
    by_use.reserve(20);
    for (char c = 'a'; c < 'a' + 20; ++c) {
      by_use.push_back(put(store, std::string(1 + random() % 8192, c)));
    }
    std::ranges::shuffle(by_use, random);
    for (size_t i = 0; i < by_use.size(); ++i) set_last_use(store, by_use[i], 1000 + i);
    store.mark_used(Category::Blobs, by_use[0]);
    std::rotate(by_use.begin(), by_use.begin() + 1, by_use.end());

    const Usage before = store_stats(store).usage;
    const Usage removed = collect(store);
    const Usage after = store_stats(store).usage;
    ASSERT_TRUE(fits(after, 100));
    ASSERT_EQ(removed.bytes, before.bytes - after.bytes);
    ASSERT_EQ(removed.files == 0, fits(before, 100));
    ASSERT_TRUE(removed.files == 0 || !fits({after.bytes + 8192, after.files + 1}, 80));
    for (size_t i = 0; i < by_use.size(); ++i) {
      ASSERT_EQ(store.read_blob(by_use[i]).has_value(), i >= removed.files) << round;
    }
  }
}

TEST_F(StoreTest, TheRunningCountIsNeverTooLowSoTheCapsHold) {
  const Store store = open("cache", 100'000, 20);
  std::mt19937 random(2);
  for (int step = 0; step < 300; ++step) {
    const RecipeKey key = make_key(random() % 15);
    const std::string bytes(random() % 4 * 5000, static_cast<char>(random() % 8));
    const unsigned action = random() % 20;
    if (action < 8) put(store, bytes);
    if (action >= 8 && action < 16) cantFail(store.write(Category::Probes, key, bytes));
    if (action >= 16) store.remove(Category::Probes, key.digest);
    if (action == 19) cantFail(write_file(store.own_file("usage"), bytes));
    collect_if_full(store);
    const Usage real = store_stats(store).usage;
    const Usage counted = read_usage(store).value();
    ASSERT_TRUE(real.bytes <= counted.bytes && counted.bytes <= 100'000) << step;
    ASSERT_TRUE(real.files <= counted.files && counted.files <= 20) << step;
  }
}

TEST_F(StoreTest, ARecordIsFoundExactlyWhenItsInputsHold) {
  const Store store = open("cache");
  const Inputs inputs = {{Input::Kind::Content, "used.h", {digest_of("1")}},
                         {Input::Kind::Absent, "early/used.h", {}},
                         {Input::Kind::Present, "probed.h", {}},
                         {Input::Kind::Variable, "EPOCH", {digest_of("1")}}};
  cantFail(store.add_record(make_key(1), record_of(put(store, encode(inputs)), "output")));
  cantFail(make_directories(path("early")));
  DigestCache digests(store, "");
  for (int faults = 15; faults >= 0; --faults) {
    const auto has = [&](int bit) { return (faults >> bit & 1) != 0; };
    cantFail(write_file(path("used.h"), has(0) ? "2" : "1"));
    for (const char* name : {"early/used.h", "probed.h"}) remove_tree(path(name));
    if (has(1)) cantFail(write_file(path("early/used.h"), ""));
    if (!has(2)) cantFail(write_file(path("probed.h"), std::to_string(faults)));
    Lookup lookup(store, digests, path("."), {{"EPOCH", has(3) ? "2" : "1"}});
    ASSERT_EQ(lookup.find(make_key(1)).has_value(), faults == 0) << faults;
  }
}

TEST_F(StoreTest, PathsCountAsAbsentExactlyWhenNoneIsAFile) {
  const Store store = open("cache");
  DigestCache digests(store, "");
  std::mt19937 random(1);
  const auto any_name = [&] {
    const Strings parts = {"a", "ab", "b"};
    std::string name = parts[random() % parts.size()];
    while (random() % 3 != 0) name += "/" + parts[random() % parts.size()];
    return name;
  };
  const std::string root = path("a/b");
  const auto spell = [&](const std::string& name) { return replace_all(name, "@", root); };
  int hits = 0;
  constexpr int kRounds = 400;
  for (int round = 0; round < kRounds; ++round) {
    remove_tree(path("a"));
    for (size_t files = random() % 4; files > 0; --files) {
      const std::string file = join_path(root, any_name());
      best_effort(make_directories(std::string(parent_path(file))));
      best_effort(write_file(file, ""));
    }
    const Strings starts = {"", "@/", root + "/", "a/../"};
    Inputs inputs(12, {Input::Kind::Absent});
    for (Input& input : inputs) input.name = starts[random() % starts.size()] + any_name();
    std::ranges::sort(inputs, {}, &Input::name);
    const bool are_absent = std::ranges::none_of(
        inputs, [&](const Input& input) { return is_file(join_path(root, spell(input.name))); });
    Lookup lookup(store, digests, root, {});
    lookup.spell_with(spell);
    ASSERT_EQ(lookup.inputs_hold({put(store, encode(inputs))}), are_absent) << round;
    hits += are_absent ? 1 : 0;
  }
  EXPECT_TRUE(hits > kRounds / 10 && hits < kRounds / 10 * 9) << hits;
}

}  // namespace
}  // namespace kninja
