// Checks the option tables against what the installed compilers say and do.
#include <gtest/gtest.h>

#include <random>
#include <set>

#include "driver/base/files.h"
#include "driver/base/process.h"
#include "driver/base/scratch.h"
#include "toolchains/flags/command.h"

namespace kninja {
namespace {

struct Driver {
  const char* program;
  Dialect dialect;
  int rounds;
};

void PrintTo(const Driver& driver, std::ostream* out) { *out << driver.program; }

/// In these, '%' stands for a new name that looks like a source's, and '#' for a new number.
constexpr const char* kCommonSamples =
    "-DKN#;-D KN#=1;--define-macro KN#;--define-macro=KN#=a;-U %;-I%;-I %;-isystem %;-include %;"
    "-MD -MF %;-MD -MT %;-L %;-l %;-Xlinker %;-O2;-g;-w";
constexpr const char* kGnuSamples =
    "-Wp,-DKN#,-DKN#=2;-Xpreprocessor -DKN#;-Xpreprocessor -D -Xpreprocessor KN#;-Wp,-MD,%;"
    "-iquote %;-idirafter %;-imacros %;-iprefix %;-iwithprefix %;-isysroot %;--sysroot %;-B %;"
    "--include-directory %;--include %;-MD -MQ %;-z %;-u %;-T %;-e %;-Wa,-I,%;-Wl,-o,%;-fPIC;-Wall;"
    "--param ssp-buffer-size=#;-pthread;-pipe;-undef;-DKN#=1,2;-Xlinker -DKN#";
constexpr const char* kGccSamples = "-aux-info %;-dumpbase %;-dumpdir %;-imultilib %;-A a=%;@flags";
constexpr const char* kClangSamples =
    "-Xclang -DKN#;-Xclang -D -Xclang KN#;-Xclang -include -Xclang %;-mllvm %;-cxx-isystem %;"
    "--serialize-diagnostics %;-target x86_64-linux-gnu;-rpath %;-fdebug-compilation-dir %";
constexpr const char* kNvccSamples =
    "-DKN#=1,KN#=2;-D=KN#;'-DKN#=1\\,2';-I %,%;-Xcompiler -DKN#,-DKN#;-Xcompiler=-Wall,-DKN#;"
    "-Xcompiler '-DKN# -DKN#';-Xcompiler -D -Xcompiler KN#;--compiler-options -DKN#;-Wp,-DKN#;"
    "-Xptxas -DKN#;-Xcudafe %;-maxrregcount 64;-t 2;-arch sm_80;-Werror all-warnings;-fPIC;-mavx2;"
    "-diag-suppress #;-lineinfo;--pre-include %;-optf flags;-Xcompiler @flags";

class OptionTables : public testing::TestWithParam<Driver> {
 protected:
  void SetUp() override {
    environment_ = {{"PATH", variable(current_environment(), "PATH")}, {"LC_ALL", "C"}};
    const auto found = find_program(GetParam().program, environment_["PATH"]);
    if (!found && variable(current_environment(), "KNINJA_TEST_REQUIRE_TOOLS") == "1")
      GTEST_FAIL() << GetParam().program << " is not installed";
    if (!found) GTEST_SKIP() << GetParam().program << " is not installed";
    program_ = *found;
    scratch_.emplace(llvm::cantFail(Scratch::create(testing::TempDir())));
  }

  static Dialect dialect() { return GetParam().dialect; }
  std::string at(std::string_view name) const { return join_path(scratch_->path(), name); }
  void put(std::string_view name, const std::string& text) const {
    llvm::cantFail(write_file(at(name), text));
  }
  ProcessResult run(Strings words) const {
    words.insert(words.begin(), program_);
    return llvm::cantFail(run_process({words, scratch_->path(), environment_}));
  }

  void check_gccs_values() const {
    put("v.c", "");
    size_t count = 0;
    const std::string help = run({"--help=separate"}).out;
    for (const std::string_view line : split(help, "\n")) {
      if (!line.starts_with("  -")) continue;
      const std::string option(split(line, " <\t")[0]);
      ++count;
      if (takes_value(dialect(), option)) continue;
      // The list is the compiler's own. For some, such as -MD, the driver supplies the value.
      EXPECT_TRUE(contains(run({"-###", "-c", option, "v.c"}).err, "-dumpbase v.c")) << option;
    }
    EXPECT_GT(count, 30);
  }

  /// Puts a missing file after every option that clang has. It complains of those that are inputs.
  void check_clangs_values() const {
    std::set<std::string> options;
    const std::string help = run({"--help-hidden"}).out + run({"--autocomplete=-"}).out;
    for (const std::string_view line : split(help, "\n")) {
      if (line.starts_with('-') || line.starts_with("  -")) options.emplace(split(line, " <\t")[0]);
    }
    // These end the driver early, or change how it reads the rest. Some -fxray options took the
    // next word in older versions, and the thousands of warnings take none.
    std::erase_if(options, [](const std::string& option) {
      return Command(dialect(), {option}).last(Meaning::Query) || is_one_of(option, {"-", "--"}) ||
             starts_with_any(option, {"--config", "--driver-mode", "-working-directory", "-cc1",
                                      "--rsp-quoting", "-x", "--language", "-fxray-", "-W"});
    });
    EXPECT_GT(options.size(), 500);
    Strings words = {"-###"};
    for (const std::string& option : options)
      append(words, {option, cat("v", std::to_string(words.size()), ".c"), "pad.c", "pad.c"});
    const std::string said = run(words).err;
    for (size_t i = 1; i < words.size(); i += 4) {
      const bool is_input = contains(said, cat("no such file or directory: '", words[i + 1], "'"));
      EXPECT_EQ(takes_value(dialect(), words[i]), !is_input) << words[i];
    }
  }

  /// A line is "--long <value> (-short)", or has no value.
  void check_nvccs_values() const {
    size_t count = 0;
    const std::string help = run({"--help"}).out;
    for (const std::string_view line : split(help, "\n")) {
      const std::vector<std::string_view> parts = split(line, " ()");
      if (!line.starts_with("--") || !parts.back().starts_with('-')) continue;
      // The help leaves out these options' values.
      const bool has_value =
          parts.size() > 2 || is_one_of(parts[0], {"--dependency-output", "--qpp-config"});
      for (const std::string_view option : {parts[0], parts.back()}) {
        const Command command(dialect(), {std::string(option), "value"});
        EXPECT_EQ(takes_value(dialect(), std::string(option)), has_value) << option;
        EXPECT_TRUE(command.arguments()[0].is_own() || !command.arguments()[0].via.empty())
            << option;
      }
      ++count;
    }
    EXPECT_GT(count, 80);
  }

  static Strings random_call(std::mt19937& random) {
    const std::string samples =
        dialect() == Dialect::Nvcc  ? cat(kCommonSamples, ";", kNvccSamples)
        : dialect() == Dialect::Gcc ? cat(kCommonSamples, ";", kGnuSamples, ";", kGccSamples)
        : dialect() == Dialect::Hip ? cat(kCommonSamples, ";-Xarch_host -DKN#;", kClangSamples)
                                    : cat(kCommonSamples, ";", kGnuSamples, ";", kClangSamples);
    std::vector<std::string_view> parts = split(samples, ";");
    std::ranges::shuffle(parts, random);
    parts.resize(10);
    append(parts, {"-c", random() % 2 == 0 ? "-o out#.o" : "-o %.o"});
    if (dialect() == Dialect::Nvcc) append(parts, {"in.cu", "-forward-unknown-to-host-compiler"});
    if (dialect() == Dialect::Hip) append(parts, {"in.hip", "--offload-arch=gfx90a"});
    if (dialect() == Dialect::Gcc || dialect() == Dialect::Clang) parts.emplace_back("in.c");
    std::ranges::shuffle(parts, random);
    // hipcc takes any word that ends in .c for a source, even an option's value.
    const char* suffix = dialect() == Dialect::Hip ? ".h" : ".c";
    std::string line;
    for (const std::string_view part : parts) {
      for (const char c : part) {
        const std::string number = std::to_string(line.size());
        line += c == '#' ? number : c == '%' ? cat("v", number, suffix) : std::string(1, c);
      }
      line += ' ';
    }
    return split_words(line);
  }

  Environment environment_;
  std::string program_;
  std::optional<Scratch> scratch_;
};

/// What the steps that a driver lists have in them.
struct Steps {
  std::set<std::string> inputs;
  std::set<std::string> macros;
  std::string output;
};

Steps read_steps(std::string_view listing) {
  Steps steps;
  for (const std::string_view line : split(listing, "\n")) {
    if (!starts_with_any(line, {" ", "#$ "})) continue;
    const Strings words = split_words(line);
    const bool preprocesses = contains_any(line, {"/cc1 ", "\"-cc1\"", " -E "});
    for (size_t i = 1; i < words.size(); ++i) {
      const std::string& word = words[i];
      if (words[i - 1] == "-o" && word.ends_with(".o")) steps.output = word;
      if (starts_with_any(word, {"-outputs=", "-output="})) steps.output = split(word, "=")[1];
      if (!preprocesses) continue;
      if (is_one_of(word, {"in.c", "in.cu", "in.hip"})) steps.inputs.insert(word);
      if (words[i - 1] == "-D" && word.starts_with("KN")) steps.macros.insert(word);
      if (word.starts_with("-DKN")) steps.macros.insert(word.substr(2));
      if (word.starts_with("-Wp,-DKN")) steps.macros.insert(word.substr(6));
      if (word == "@flags") steps.macros.insert("KN_FILE");
    }
  }
  return steps;
}

class OptionLists : public OptionTables {};

TEST_P(OptionLists, TellWhichOptionsTakeTheNextWord) {
  if (dialect() == Dialect::Gcc) check_gccs_values();
  if (dialect() == Dialect::Clang) check_clangs_values();
  if (dialect() == Dialect::Nvcc) check_nvccs_values();
}

// With -c and -o, a driver refuses a call that has a second input.
TEST_P(OptionTables, SeeTheInputOutputAndMacrosThatTheDriverSees) {
  for (const char* name : {"in.c", "in.cu", "in.hip"}) put(name, "");
  put("flags", "-DKN_FILE");
  const auto read = [&](const std::string& path) { return read_if_present(at(path)); };
  std::mt19937 random(13);
  for (int round = 0; round < GetParam().rounds; ++round) {
    Strings words = random_call(random);
    SCOPED_TRACE(shell_join(words));
    const Command command(dialect(), words, read);
    words.emplace_back(dialect() == Dialect::Nvcc ? "--dryrun" : "-###");
    const ProcessResult result = run(words);
    ASSERT_TRUE(result.ok() && !contains(result.err, "error:")) << result.err;
    const Steps steps = read_steps(result.err);
    const Strings macros = command.values(Meaning::Define);
    EXPECT_EQ(command.values(Meaning::Input), Strings(steps.inputs.begin(), steps.inputs.end()));
    EXPECT_EQ(command.values(Meaning::Output), Strings{steps.output});
    EXPECT_EQ(std::set(macros.begin(), macros.end()), steps.macros);
  }
}

class SideFiles : public OptionTables {};

TEST_P(SideFiles, AreTheFilesThatACompileWrites) {
  const char* own = dialect() == Dialect::Gcc
                        ? "-fcallgraph-info=su;-aux-info d/protos"
                        : "-ftime-trace;-O2 -fsave-optimization-record;"
                          "-O2 -fsave-optimization-record=yaml;"
                          "-O2 -foptimization-record-file=d/r;--serialize-diagnostics d/s;"
                          "-g -gsplit-dwarf=single";
  const std::string cases =
      cat("-g;-gsplit-dwarf;-g -gsplit-dwarf;-g1 -gsplit-dwarf;--coverage;-ftest-coverage;"
          "-fprofile-arcs;-fprofile-generate;-fstack-usage;",
          own);
  put("in.c", "static int g(int x) { return x + 1; } int f(int x) { return g(x); }");
  int count = 0;
  for (const std::string_view flags : split(cases, ";")) {
    const std::string object = ++count % 2 == 0 ? "d/out.c.o" : "d/out";
    remove_tree(at("d"));
    llvm::cantFail(make_directories(at("d")));
    const Strings words = split_words(cat(flags, " -c in.c -o ", object));
    ASSERT_TRUE(run(words).ok()) << flags;
    Strings written;
    for (const std::string& name : list_directory(at("d"))) written.push_back("d/" + name);
    std::erase(written, object);
    sort_unique(written);
    EXPECT_EQ(Command(dialect(), words).side_files(object), written) << flags;
  }
}

constexpr std::array<Driver, 5> kDrivers = {{{"gcc", Dialect::Gcc, 100},
                                             {"clang", Dialect::Clang, 30},
                                             {"clang-19", Dialect::Clang, 30},
                                             {"nvcc", Dialect::Nvcc, 40},
                                             {"hipcc", Dialect::Hip, 5}}};

INSTANTIATE_TEST_SUITE_P(Installed, OptionTables, testing::ValuesIn(kDrivers));
INSTANTIATE_TEST_SUITE_P(Installed, OptionLists,
                         testing::ValuesIn(kDrivers.begin(), kDrivers.begin() + 4));
INSTANTIATE_TEST_SUITE_P(Installed, SideFiles,
                         testing::ValuesIn(kDrivers.begin(), kDrivers.begin() + 3));

}  // namespace
}  // namespace kninja
