#include "driver/compile/compiler.h"

#include <gmock/gmock.h>

#include "driver/compile/recorder.h"
#include "tests/unit/driver/fake_project.h"

namespace kninja {
namespace {

using llvm::cantFail;

class CompilerTest : public testing::Test, public FakeProject {
 protected:
  static constexpr const char* kLibrary = "ops: {kernels: k.c, include_dirs: [first, second]}";
  static constexpr const char* kReadArguments = R"(
    for word; do
      case $last in -o) object=$word ;; -MF) depfile=$word ;; esac
      last=$word
    done
  )";
  static constexpr const char* kCompile = R"(
    printf '#include <...> search starts here:\n first\n second\nEnd of search list.\n' >&2
    echo "object: k.c second/v.h" > "$depfile"
    printf 'code' > "$object"
  )";

  CompilerTest() {
    write("k.c", "#include <v.h>\nint k(void) { return V; }");
    write("second/v.h", "#define V 1");
    write("first/other.h", "");
  }

  void plan_with(std::string_view script) {
    set_compiler(cat(kReadArguments, script));
    const auto made = planner(kLibrary);
    cantFail(made->actions().load_text(0));
    job = made->job_for({0});
    // Watching a script takes ptrace, and is not what is tested here.
    job.setup.toolchain.is_wrapped = false;
    job.setup.toolchain.untracked.clear();
    cantFail(make_directories(join_path(request.build_dir, kWorkFolder)));
  }

  Compiler compiler() const {
    Compiler made = cantFail(Compiler::create(job, job.actions[0].key));
    made.use_kernel(job.actions[0].kernel);
    return made;
  }

  /// Returns kninja's messages.
  std::string compile_and_record() const {
    Observer observer(root);
    Compiler made = compiler();
    EXPECT_TRUE(cantFail(made.compile()).ok());
    cantFail(made.observe(observer, {}));
    Compiled compiled{made.read_object(), {job.actions.data()}, std::vector<Record>(1)};
    const Store store(job.context.store);
    return join(cantFail(record_compiled(job, store, std::move(compiled), observer)).messages, "");
  }

  std::optional<std::string> cached_object() const {
    const auto made = planner(kLibrary);
    const std::optional<Record> record = made->look_up().at(0);
    return record ? made->store().read_blob(record->output) : std::nullopt;
  }

  CompileJob job;
};

TEST_F(CompilerTest, AResultLastsUntilItsHeaderChangesOrIsShadowed) {
  plan_with(kCompile);
  EXPECT_EQ(compile_and_record(), "");
  EXPECT_EQ(cached_object(), "code");
  write("second/v.h", "#define V 2");
  EXPECT_FALSE(cached_object());
  write("second/v.h", "#define V 1");
  write("first/unrelated.h", "");
  EXPECT_EQ(cached_object(), "code");
  write("first/v.h", "#define V 1");
  EXPECT_FALSE(cached_object());
}

TEST_F(CompilerTest, NothingDoubtfulIsStored) {
  for (const char* misdeed :
       {"echo '#define V 2' > second/v.h", ": > $depfile", "echo '# A new version.' >> $0"}) {
    plan_with(cat(kCompile, misdeed));
    EXPECT_THAT(compile_and_record(), testing::HasSubstr("k.c is not cached")) << misdeed;
    EXPECT_TRUE(Store(job.context.store).records(job.actions[0].key).empty()) << misdeed;
  }
}

TEST_F(CompilerTest, AComparisonStoresNothing) {
  plan_with(kCompile);
  job.mode = CompileMode::Compare;
  EXPECT_EQ(compile_and_record(), "");
  EXPECT_FALSE(cached_object());
}

TEST_F(CompilerTest, ItRunsInTheRootWithFewVariablesAndOnlyDiagnosticsComeBack) {
  environment["SECRET"] = "1";
  environment["CPATH"] = "/somewhere";
  plan_with(cat(kCompile, "echo \"$(pwd) $SECRET,$CPATH,$LC_ALL $object\" >&2; exit 1"));
  const ProcessResult result = cantFail(compiler().compile());
  EXPECT_FALSE(result.ok());
  EXPECT_EQ(result.err, root + " ,/somewhere,C kninja.o\n");
}

TEST_F(CompilerTest, ASecondRunIsNotCreditedWithTheFirstOnesObject) {
  plan_with(cat("[ -e ran ] && exit; : > ran", kCompile));
  Compiler made = compiler();
  cantFail(made.compile());
  EXPECT_EQ(made.read_object(), "code");
  EXPECT_TRUE(cantFail(made.compile()).ok());
  EXPECT_EQ(made.read_object(), "");
}

TEST_F(CompilerTest, SourceDateEpochPinsTheClock) {
  environment["SOURCE_DATE_EPOCH"] = "86461";
  plan_with("echo \"$*\"");
  EXPECT_THAT(cantFail(compiler().compile()).out,
              testing::HasSubstr(R"(-D__DATE__="Jan  2 1970" -D__TIME__="00:01:01")"));
}

}  // namespace
}  // namespace kninja
