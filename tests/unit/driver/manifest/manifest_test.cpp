#include "driver/manifest/manifest.h"

#include <gtest/gtest.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>

#include <fstream>
#include <random>

namespace kninja {
namespace {

namespace fs = llvm::sys::fs;

constexpr std::string_view kFull = R"(x-common: &common
  link: [m]
  batch: off
libraries:
  ops:
    <<: *common
    batch: auto
    kind: static
    kernels:
      - src/*
      - name: scale
        code: |
          float	scale;
      - source: ./src//gemm.cu
        entry: gemm
        variants: {DTYPE: [float, half], TILE: [64, 128]}
        where: TILE <= 64 or DTYPE == "half"
        include_dirs: mine
        defines: [UNROLL=8, FAST]
        flags: -g '-DX=a b'
        link: dl
    include_dirs: [include/]
    defines: {UNROLL: 4, TILE: 1, EPS: 1.50, ON: True, PTR: NULL, SET: , 'F(x)': x}
    flags: {cpp: [-O2], cuda: [-lineinfo]}
    isa: avx2
    cuda_archs: [9.0a+PTX, 8.0]
    hip_archs: gfx90a
    constants:
      - {name: table, file: table.bin}
)";

std::string names(const LibrarySpec& library) {
  Strings all;
  for (const KernelSpec& kernel : library.kernels) all.push_back(kernel.name);
  return join(all, " ");
}

std::string defines(const KernelSpec& kernel) {
  Strings all;
  for (const Macro& macro : kernel.options->defines) all.push_back(macro.name + "=" + macro.value);
  return join(all, " ");
}

std::string library(std::string_view body) { return cat("libraries: {ops: {", body, "}}"); }
std::string kernel(std::string_view keys) {
  return library(cat("kernels: [{source: src/a.c, ", keys, "}]"));
}

class Manifest : public testing::Test {
 protected:
  void SetUp() override {
    llvm::SmallString<128> dir;
    llvm::SmallString<128> real;
    ASSERT_FALSE(fs::createUniqueDirectory("kninja-manifest", dir));
    ASSERT_FALSE(fs::real_path(dir, real));
    root_ = real.str().str();
    for (const char* path : {"src/a.c", "src/b.c", "src/b.h", "src/gemm.cu", "table.bin"}) {
      write(path, "");
    }
  }
  void TearDown() override { ASSERT_FALSE(fs::remove_directories(root_)); }

  std::string at(std::string_view path) const { return tidy_path(join_path(root_, path)); }

  void write(std::string_view path, std::string_view text) const {
    ASSERT_FALSE(fs::create_directories(std::string(parent_path(at(path)))));
    std::ofstream(at(path)) << text;
  }

  Expected<ProjectSpec> try_load(std::string_view text) const {
    write("kninja.yaml", text);
    return load_manifest(at("kninja.yaml"), at("out"));
  }

  ProjectSpec load(std::string_view text) const {
    auto project = try_load(text);
    if (project) return std::move(*project);
    ADD_FAILURE() << llvm::toString(project.takeError());
    return {};
  }

  /// Empty if the manifest loads.
  std::string error(std::string_view text) const {
    std::string message;
    llvm::handleAllErrors(try_load(text).takeError(), [&](const UsageError& error) {
      message = replace_all(error.message(), root_ + "/", "");
      EXPECT_TRUE(error.located() || text.size() > 1'000'000) << message;
    });
    return message;
  }

  void expect_error(std::string_view text, std::string_view part) const {
    const std::string message = error(text);
    EXPECT_TRUE(contains(message, part)) << text.substr(0, 200) << "\ngives\n" << message;
  }

 private:
  std::string root_;
};

TEST_F(Manifest, ReadsEveryKey) {
  const ProjectSpec project = load(kFull);
  EXPECT_EQ(project.root, at("."));
  const LibrarySpec& ops = project.libraries.at(0);
  EXPECT_EQ(ops.kind, LibraryKind::Static);
  EXPECT_EQ(ops.link, (Strings{"m", "dl"}));
  EXPECT_EQ(ops.constants.at(0).file, "table.bin");
  ASSERT_EQ(names(ops),
            "src/a.c src/b.c scale src/gemm.cu[DTYPE=float,TILE=64] "
            "src/gemm.cu[DTYPE=half,TILE=64] src/gemm.cu[DTYPE=half,TILE=128]");

  const KernelSpec& scale = ops.kernels[2];
  EXPECT_EQ(scale.source, "scale.cpp");
  EXPECT_EQ(*scale.code, "float\tscale;\n");
  EXPECT_EQ(scale.options->flags, Strings{"-O2"});
  EXPECT_EQ(defines(scale), "EPS=1.50 F(x)=x ON=true PTR=NULL SET=1 TILE=1 UNROLL=4");

  const KernelSpec& gemm = ops.kernels[5];
  EXPECT_EQ(gemm.symbol, "gemm_half_128");
  EXPECT_EQ(defines(gemm), "EPS=1.50 F(x)=x FAST=1 ON=true PTR=NULL SET=1 UNROLL=8");
  EXPECT_EQ(gemm.options->include_dirs, (Strings{"mine", "include"}));
  EXPECT_EQ(gemm.options->flags, (Strings{"-lineinfo", "-g", "-DX=a b"}));
  EXPECT_EQ(gemm.options->isas, Strings{"avx2"});
  EXPECT_EQ(gemm.options->cuda_archs.at(1).id(), "90a");
  EXPECT_TRUE(gemm.options->batch);
}

TEST_F(Manifest, EqualOptionsAreOneObject) {
  const auto kernels = load(library("defines: {A: 1}, kernels: [src/a.c, "
                                    "{source: src/b.c, defines: A}, src/gemm.cu, "
                                    "{name: n, code: x, language: c, batch: no}]"))
                           .libraries.at(0)
                           .kernels;
  EXPECT_TRUE(kernels.at(0).options == kernels.at(1).options);
  EXPECT_TRUE(kernels.at(0).options != kernels.at(2).options);
  EXPECT_FALSE(kernels.at(3).options->batch);
}

TEST_F(Manifest, PathsAndRepeats) {
  write("-x[1].c", "");
  const auto listed = [&](const std::string& items) {
    return names(load(library(cat("kernels: [", items, "]"))).libraries.at(0));
  };
  EXPECT_EQ(listed(cat("'", at("src/b.c"), "', '-x[1].c'")), "src/b.c ./-x[1].c");
  EXPECT_EQ(listed("src/*.c, '**/*.c', src/a.c, none/*.c"), "src/b.c ./-x[1].c src/a.c");
  EXPECT_EQ(listed("{source: src/b.*, language: cpp}"), "src/b.c src/b.h");
  EXPECT_EQ(listed("src/a.c, {source: src/a.c, defines: A}"), "src/a.c src/a.c#2");
}

TEST_F(Manifest, LibrariesFollowWhatTheyLink) {
  const ProjectSpec project = load(
      "libraries: {a: {kernels: src/a.c, link: [c, b]}, b: {kernels: src/a.c},"
      " c: {kernels: src/a.c, link: b}}");
  std::string order;
  for (const LibrarySpec& spec : project.libraries) order += spec.name;
  EXPECT_EQ(order, "bca");
}

TEST_F(Manifest, EncodingsAndLineEndsChangeNothing) {
  const std::string good = cat("---\n", kFull, "---\n");
  const std::string bad = "libraries:\n  ops:\n    include_dir: [include]\n";
  for (int form = 0; form < 4; ++form) {
    const auto encode = [&](const std::string& text) {
      if (form == 0) return text;
      if (form == 1) return cat("\xEF\xBB\xBF", replace_all(text, "\n", "\r\n"));
      std::string wide = form == 2 ? "\xFF\xFE" : "\xFE\xFF";
      for (const char c : text) wide += form == 3 ? std::string{'\0', c} : std::string{c, '\0'};
      return wide;
    };
    EXPECT_EQ(*load(encode(good)).libraries.at(0).kernels.at(2).code, "float\tscale;\n");
    EXPECT_EQ(error(encode(bad)),
              "kninja.yaml:3:5: error: unknown key 'include_dir'\n"
              "    include_dir: [include]\n"
              "    ^~~~~~~~~~~\n"
              "did you mean 'include_dirs'?");
  }
}

TEST_F(Manifest, CaretLandsOnTheFault) {
  const std::string head =
      "libraries:\n ops:\n  kernels:\n  - source: src/a.c\n    variants: {TILE: 1}\n";
  expect_error(head + "    where: \"\\\"é\\\" ==\tTIEL\"",
               ":6:22: error: unknown name 'TIEL'\n"
               "    where: \"\\\"é\\\" ==\tTIEL\"\n"
               "                    \t^~~~\n");
  expect_error(head + "    where: >- # T\n      TILE and\n      TIEL\n", ":8:7: error: unknown");
  expect_error(head + "    entry: f\n    symbol: f_{TIL}\n", ":7:15: error: unknown variant");
  const std::string wide(5000, ' ');
  const std::string clipped = error(library(cat(wide, "knid: x", wide)));
  EXPECT_TRUE(contains(clipped, ":1:5019: ") && clipped.size() < 500) << clipped;
}

TEST_F(Manifest, RefusesBadYaml) {
  expect_error("# nothing\n", "the manifest is empty");
  expect_error("a: 1\na: 2", ":2:1: error: duplicate key 'a'");
  expect_error("a: 1\n---\nb: 2", ":2:1: error: a manifest is one YAML document");
  expect_error("a: 'open\nb: 2\n", ":1:4: error: this quote is never closed");
  expect_error("a:\n\tb: 2\n", "indent with spaces");
  expect_error("a:\xC2\xA0x\n  b: 2\n", "line 1 has a no-break space");
  expect_error("a:\n- *.c\n", "put a glob that starts with it in quotes");
  expect_error("a: ! B", "tags are not supported");
  expect_error("a: &a [*a]", "cannot refer to what holds it");
  expect_error("a: \"\\0\"", "NUL");
  expect_error("a: caf\xE9", "not valid UTF-8");
  expect_error("\xFF\xFE:", ":1:1: error: this text is not valid UTF-16");
  expect_error(std::string("a\0:\0", 4), "save it as UTF-8 text");
  expect_error("<<: 1", "'<<' takes a map");
  expect_error(",", "unexpected text");
  expect_error("[a]", "expected a map for the manifest, found a list");
}

TEST_F(Manifest, RefusesBadLibraries) {
  expect_error("libraries:", "no libraries");
  expect_error("library: {}", "did you mean 'libraries'?");
  expect_error("libraries: {a/b: {}}", "cannot be a library's name");
  expect_error(library(""), "has nothing in it");
  expect_error(library("kernels: src/*.hip"), "'src/*.hip' matches no source");
  expect_error(library("kind: statik"), "did you mean 'static'?");
  expect_error(library("isa: [baseline, native]"), "'native' cannot be in a list of ISAs");
  expect_error(library("constants: [{file: table.bin}]"), "raw bytes need a 'name'");
  expect_error(library("constants: {name: t, file: tabel.bin}"), "did you mean 'table.bin'?");
  expect_error(library("constants: [&t {name: t, file: table.bin}, *t]"), "duplicate constant");
  expect_error(library("kernels: src/a.c, link: ops"), "cycle: ops -> ops");
  const std::string two = "libraries: {a: {kernels: src/a.c, link: b}, b: {kernels: src/a.c, ";
  expect_error(two + "link: a}}", "cycle: a -> b -> a");
  expect_error(two + "kind: executable}}", "which is an executable");
}

TEST_F(Manifest, RefusesBadKernels) {
  expect_error(library("kernels: scr/gem.cu"), "did you mean 'src/gemm.cu'?");
  expect_error(library("kernels: src"), "is a directory");
  expect_error(library("kernels: src/b.h"), "cannot tell the language");
  expect_error(library("kernels: [src/a.c, ./src/a.c]"), "listed twice");
  expect_error(library("kernels: [{code: x}]"), "needs a 'name'");
  expect_error(library("kernels: [{name: a/b, code: x}]"), "usable as a file name");
  expect_error(library("kernels: [{name: a, code: x}, {name: a, code: y}]"), "duplicate kernel");
  expect_error(kernel("code: x"), "not both");
  expect_error(kernel("entry: 2f"), "must be a C identifier");
  expect_error(kernel("symbol: f"), "needs an 'entry'");
  expect_error(kernel("entry: f, symbol: g, variants: {A: [1, 2]}"), "duplicate symbol 'g'");
  expect_error(kernel("variants: {A: []}"), "has no values");
  expect_error(kernel("variants: {A: [1, 1]}"), "twice");
  expect_error(kernel("variants: {A: [1, 2]}, where: A > 2"), "keeps none of 2 combinations");
  expect_error(kernel("defines: {A: \"1\\n2\"}"), "must be one line");
  expect_error(kernel("defines: ['A=1\\']"), "backslash");
  expect_error(kernel("defines: A=1 B=2"), "several defines");
  expect_error(kernel("defines: [-DA]"), "leave out the '-D'");
  expect_error(kernel("flags: {cude: -g}"), "did you mean 'cuda'?");
  expect_error(kernel("include_dirs: {a: b}"), "expected a list");
  expect_error(kernel("cuda_archs: [8.0, 9]"), "'9' is not a CUDA arch");
}

TEST_F(Manifest, SaysWhichGeneratorAKeyIsFor) {
  expect_error(kernel("params: {A: 1}"), "'params' is for Halide and Triton kernels");
  expect_error(kernel("language: halide, signature: i32"), "with 'language: triton'");
  expect_error(kernel("language: triton, autoscheduler: Li2018"), "with 'language: halide'");
  expect_error(kernel("language: triton"), "the name of its @triton.jit function");
}

TEST_F(Manifest, RefusesWhatPassesALimit) {
  expect_error(std::string((16 << 20) + 1, '#'), "limit of 16 MiB");
  expect_error(std::string(33, '[') + std::string(33, ']'), "limit of 32 levels");
  expect_error(std::string(1'000'000, '['), "limit of 32 levels");

  const auto doubled = [](const std::string& seed) {
    std::string text = cat("x-0: &a ", seed, "\n");
    for (int i = 1; i < 30; ++i) {
      text += cat("x-", std::to_string(i), i % 2 == 1 ? ": &b [*a, *a]\n" : ": &a [*b, *b]\n");
    }
    return text;
  };
  expect_error(doubled("x"), "limit of 2000000 values");
  expect_error(doubled(std::string(1000, 'x')), "limit of 64 MiB");

  const std::string five = "variants: {A: &n [0,1,2,3,4,5,6,7,8,9], B: *n, C: *n, D: *n, E: *n";
  expect_error(kernel(five + ", F: *n}, where: False"), "limit of 100000 combinations");
  expect_error(library(cat("kernels: {source: src/*.c, ", five, "}}")), "limit of 100000 kernels");
  expect_error(kernel(cat(five, "}, where: A", std::string(1000, ' '), "> 1")), "steps");
}

TEST_F(Manifest, MissingOrADirectory) {
  EXPECT_TRUE(contains(llvm::toString(load_manifest(at("no"), "/").takeError()), "kninja init"));
  EXPECT_TRUE(contains(llvm::toString(load_manifest(at("src"), "/").takeError()), "a directory"));
}

TEST_F(Manifest, MutationsLoadOrGiveALocatedError) {
  constexpr std::string_view kAlphabet = " \t\n:,-[]{}&*!|>'\"#?%\\<~a1\xC3";
  std::mt19937 random(1);
  for (int round = 0; round < 1000; ++round) {
    std::string text(kFull);
    for (size_t edits = 1 + random() % 3; edits > 0; --edits) {
      const size_t where = random() % text.size();
      text.erase(where, random() % 4);
      text.insert(where, random() % 2, kAlphabet[random() % kAlphabet.size()]);
    }
    if (round % 8 == 0) text.resize(random() % text.size());
    error(text);
  }
}

TEST_F(Manifest, FromSources) {
  write("my op.cpp", "");
  auto project = project_from_sources(at("."), {"my op.cpp", at("src/gemm.cu"), "./my op.cpp"});
  ASSERT_TRUE(static_cast<bool>(project));
  EXPECT_EQ(project->libraries.at(0).name, "my_op");
  EXPECT_EQ(names(project->libraries[0]), "my op.cpp src/gemm.cu");
  EXPECT_TRUE(contains(llvm::toString(project_from_sources(at("."), {"x.c"}).takeError()), "x.c"));
}

TEST_F(Manifest, StarterLoadsAsItStands) {
  EXPECT_EQ(names(load(starter_manifest(at("empty"))).libraries.at(0)), "scale");
  write("#é: \"*\".cc", "");
  write("build/CMakeFiles/id.c", "");
  EXPECT_EQ(names(load(starter_manifest(at("."))).libraries.at(0)),
            "#é: \"*\".cc src/a.c src/b.c src/gemm.cu");
}

}  // namespace
}  // namespace kninja
