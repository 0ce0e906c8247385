#include <elf.h>
#include <gmock/gmock.h>

#include <random>

#include "driver/base/gpus.h"
#include "driver/base/scratch.h"
#include "rules/package/index.h"
#include "rules/package/note_reader.h"
#include "rules/package/report.h"
#include "rules/package/tree_layout.h"

namespace kninja {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view kDescription =
    R"({"version":1,"name":"ops","kind":"shared","cpu_features":["avx2"],"cuda_archs":["sm_80"],)"
    R"("hip_archs":[],"link":["-lm"],"exports":["relu"],"tensors":[{"name":"w","dtype":"F32",)"
    R"("shape":[2,3],"size":24,"writable":false,"placement":"library"}],)"
    R"("device_binaries":[{"kernel":"add","arch":"sm_80","size":9}]})";

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

std::string object_with_note(std::string_view text) {
  std::string note = cat(bytes_of(Elf64_Nhdr{7, static_cast<uint32_t>(text.size()), 1}),
                         std::string_view("kninja\0\0", 8), text);
  note.resize(llvm::alignTo(note.size(), 4));
  const Elf64_Ehdr header{.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB},
                          .e_machine = EM_X86_64,
                          .e_shoff = sizeof(Elf64_Ehdr),
                          .e_shentsize = sizeof(Elf64_Shdr),
                          .e_shnum = 1};
  const Elf64_Shdr section{.sh_type = SHT_NOTE,
                           .sh_offset = sizeof(Elf64_Ehdr) + sizeof(Elf64_Shdr),
                           .sh_size = note.size()};
  return cat(bytes_of(header), bytes_of(section), note);
}

std::string archive_of(const std::string& member) {
  std::string size = std::to_string(member.size());
  size.resize(10, ' ');
  return cat("!<arch>\na.o/", std::string(44, ' '), size, "`\n", member);
}

LibraryInfo library() { return llvm::cantFail(library_info_from_note(kDescription, "x86_64")); }

std::string damaged_file(std::string text, std::mt19937& random) {
  constexpr std::string_view kLikely("\0\xff\x7f\"\\[]{},:/.-019e", 18);
  for (unsigned edits = 1 + random() % 3; edits > 0 && !text.empty(); --edits) {
    const size_t at = random() % text.size();
    const unsigned kind = random() % 8;
    if (kind == 0) text.resize(at);
    if (kind == 1) text.erase(at, random() % 12);
    if (kind > 1) text[at] = kLikely[random() % kLikely.size()];
  }
  return text;
}

TEST(PackageFit, FollowsNvidiasCompatibilityRules) {
  const auto runners = [](std::string_view arch) {
    Strings gpus;
    for (const char* gpu :
         {"75", "80", "86", "87", "89", "90", "100", "101", "103", "120", "121"}) {
      if (gpu_runs(cat("sm_", gpu), arch)) gpus.emplace_back(gpu);
    }
    return join(gpus, " ");
  };
  EXPECT_EQ(runners("sm_80"), "80 86 89");
  EXPECT_EQ(runners("sm_86"), "86 89");
  EXPECT_EQ(runners("sm_87"), "87");
  EXPECT_EQ(runners("compute_89"), "89 90 100 101 103 120 121");
  EXPECT_EQ(runners("sm_100a"), "100");
  EXPECT_EQ(runners("compute_90a"), "90");
  EXPECT_EQ(runners("sm_100f"), "100 103");
  EXPECT_EQ(runners("compute_100f"), "100 103");
  EXPECT_EQ(runners("sm_121f"), "121");
  EXPECT_EQ(runners("gfx90a"), "");
  EXPECT_EQ(runners("nonsense"), "");
}

TEST(PackageFit, MatchesAmdTargets) {
  EXPECT_TRUE(gpu_runs("gfx90a", "gfx90a:xnack-"));
  EXPECT_TRUE(gpu_runs("gfx90a:sramecc+:xnack-", "gfx90a"));
  EXPECT_TRUE(gpu_runs("gfx1032", "gfx10-3-generic"));
  EXPECT_FALSE(gpu_runs("gfx90a:xnack+", "gfx90a:xnack-"));
  EXPECT_FALSE(gpu_runs("gfx90a", "gfx9-generic"));
  EXPECT_FALSE(gpu_runs("gfx1031", "gfx1030"));
  EXPECT_FALSE(gpu_runs("gfx90a", "sm_90"));
}

TEST(PackageFit, GivesReasons) {
  LibraryInfo ops = library();
  const auto obstacles = [&](const Host& host) { return judge_fit({ops}, host).obstacles; };
  const auto with_gpus = [&](const Strings& gpus) {
    return obstacles({"x86_64", {{"avx2", true}}, gpus});
  };
  EXPECT_THAT(obstacles({"aarch64"}), ElementsAre(HasSubstr("built for x86_64")));
  EXPECT_THAT(obstacles({"x86_64", {{"avx2", false}}}), ElementsAre(HasSubstr("needs avx2")));
  EXPECT_THAT(judge_fit({ops}, {"x86_64"}).caveats,
              ElementsAre(HasSubstr("cannot check"), HasSubstr("no GPU")));
  EXPECT_THAT(with_gpus({}), IsEmpty());
  EXPECT_THAT(with_gpus({"sm_75", "sm_86"}), IsEmpty());
  EXPECT_THAT(with_gpus({"sm_90", "sm_90"}), ElementsAre(HasSubstr("sm_90 GPU")));
  EXPECT_THAT(with_gpus({"gfx90a"}), ElementsAre(HasSubstr("gfx90a GPU")));
  ops.hip_archs = {"gfx90a"};
  ops.cuda_archs = {"compute_80"};
  EXPECT_THAT(with_gpus({"gfx90a"}), IsEmpty());
  EXPECT_THAT(with_gpus({"sm_90"}), ElementsAre(HasSubstr("has add for sm_80")));
}

TEST(PackageFit, ReadsAmdsTopology) {
  const Scratch nodes = llvm::cantFail(Scratch::create(""));
  for (const char* version : {"0", "100300", "90010"}) {
    const std::string node = join_path(nodes.path(), version);
    llvm::cantFail(make_directories(node));
    llvm::cantFail(
        write_file(node + "/properties", cat("simd_count 4\ngfx_target_version ", version, "\n")));
  }
  EXPECT_THAT(amd_gpus(nodes.path()), ElementsAre("gfx90a", "gfx1030"));
}

TEST(PackageReaders, RefuseDeepNestingAndNewerVersions) {
  EXPECT_THAT(llvm::toString(parse_index(std::string(1 << 20, '[')).takeError()),
              HasSubstr("too deeply"));
  EXPECT_THAT(llvm::toString(read_descriptions(object_with_note(R"({"version":2})")).takeError()),
              HasSubstr("newer kninja"));
}

TEST(PackageReaders, StayWithinAnyDamagedLibrary) {
  std::mt19937 random(1);
  const std::string object = object_with_note(kDescription);
  for (const std::string& file : {object, archive_of(object)}) {
    ASSERT_EQ(llvm::cantFail(read_descriptions(file))[0].json, library().json);
    for (int i = 0; i < 2000; ++i) {
      const auto found = value_of(read_descriptions(damaged_file(file, random)));
      if (!found) continue;
      const Fit fit = judge_fit(*found, {"x86_64", {}, {"sm_80"}});
      EXPECT_FALSE(contains(inspection_text({.libraries = *found}, fit), "\x7f"));
    }
  }
}

TEST(PackageReaders, RefuseEveryTruncationOfAnArchive) {
  const std::string first = archive_of(object_with_note(kDescription));
  const std::string both = first + first.substr(std::string_view("!<arch>\n").size());
  ASSERT_EQ(llvm::cantFail(read_descriptions(both)).size(), 2U);
  for (size_t size = first.size() + 1; size < both.size(); ++size)
    ASSERT_FALSE(value_of(read_descriptions(both.substr(0, size)))) << size;
}

TEST(PackageReaders, AcceptOnlyIndexesThatStayInsideAndReadBackTheSame) {
  std::mt19937 random(2);
  PackageIndex index{{{"note", "a \"b\"\n"}}, {library()}};
  for (const char* path : {"a/b/c/d", "a/b.c", "e.f/g.h/i.j", "k"})
    index.files[path] = {std::string(64, '0'), uint64_t{5} << 30, true};
  const std::string text = index_text(index);
  ASSERT_EQ(llvm::cantFail(parse_index(text)).files, index.files);
  int accepted = 0;
  for (int i = 0; i < 3000; ++i) {
    const std::optional<PackageIndex> read = value_of(parse_index(damaged_file(text, random)));
    if (!read) continue;
    ++accepted;
    for (const auto& [path, file] : read->files)
      EXPECT_EQ(lexical_path(join_path("/top", path)), cat("/top/", path, "/"));
    EXPECT_EQ(index_text(llvm::cantFail(parse_index(index_text(*read)))), index_text(*read));
  }
  EXPECT_GT(accepted, 50);
}

TEST(TreeLayout, KeepsRelativePathsAndRespellsAbsoluteOnes) {
  const TreeLayout inside("/home/p", {"a.c", "/home/p/inc/b.h"});
  EXPECT_EQ(inside.place("a.c"), "src/a.c");
  EXPECT_EQ(inside.relocated("-I/home/p/inc"), "-Iinc");
  EXPECT_EQ(inside.relocated("-I/usr/include/eigen3"), "-I/usr/include/eigen3");
  EXPECT_EQ(inside.relocated("-DDIR=/home/p"), "-DDIR=/home/p");

  const TreeLayout around("/home/p", {"sub/../../p/a.c", "/home/q/b.h"});
  EXPECT_EQ(around.place("a.c"), "src/p/a.c");
  EXPECT_EQ(around.relocated("-I/home/q"), "-I../../src/q");
  EXPECT_THAT(around.folders(), ElementsAre("src/p", "src/p/sub"));
}

}  // namespace
}  // namespace kninja
