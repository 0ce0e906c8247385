// The survey's judgement, on text as a preprocessor would give it.
#include "rules/batch/survey.h"

#include <gmock/gmock.h>

#include <deque>

#include "rules/batch/text.h"

namespace kninja {
namespace {

using testing::ElementsAre;
using testing::Pair;

class Surveyed {
 public:
  Surveyed(std::string_view headers, const Strings& bodies, Language language = Language::Cpp,
           std::string_view builtins = "") {
    std::string output = cat("# 1 \"own.h\" 1\n", headers, "\n");
    for (const std::string& body : bodies) {
      const Kernel& kernel = kernels_.emplace_back(Kernel{.text = SharedText(body)});
      members.push_back(&held_.emplace_back(Member{&kernel, make_outline(kernel)}));
      output +=
          cat(kMemberBegin, "\n", body, "\n", kMemberEnd, " ", kMemberBegin, " ", kMemberEnd, "\n");
    }
    output += builtins;
    const Preprocessed unit(output, {});
    read_survey(unit, find_parts(unit, members.size()).value(), language, members);
  }

  Members members;

 private:
  std::deque<Kernel> kernels_;
  std::deque<Member> held_;
};

Cause cause_for(std::string_view headers, const std::string& body) {
  return Surveyed(headers, {body}).members[0]->obstacle.cause;
}

TEST(Survey, AcceptsTheListedForms) {
  for (const char* body :
       {"int f(int x) { return x; }", "static const int table[] = {1, 2};",
        "namespace own { struct S { int x; }; enum E { A }; using T = S; }",
        "template <class T> T twice(T x) { return x + x; }", "int declared(int x) { return x; }",
        "using namespace library; int f() { return 1; }"})
    EXPECT_EQ(cause_for("int declared(int); namespace library {}", body), Cause::None) << body;
}

TEST(Survey, RefusesWhatCouldReachAnotherMember) {
  const std::vector<std::pair<std::string, Cause>> cases = {
      {"int operator+(S, S) { return 1; }", Cause::FreeOperator},
      {"namespace std { int x; }", Cause::OpensStd},
      {"int a; using namespace library;", Cause::LateUsing},
      {"#pragma pack(1)\nstruct T { int x; };", Cause::LastingPragma},
      {"__attribute__((weak)) int f() { return 1; }", Cause::Attribute},
      {"template struct Box<int>;", Cause::Instantiation},
      {"float max(float a, float b) { return a; }", Cause::HeadersName},
      {"int area(S) { return 1; }", Cause::HeaderCalls},
      {"int S::size() { return 1; }", Cause::HeadersMember},
      {"int f() { return ++counter; }", Cause::PerFileState},
  };
  for (const auto& [body, cause] : cases) {
    EXPECT_EQ(
        cause_for("struct S { int size(); }; namespace library {} static int counter;"
                  "template <class T> struct Box {}; inline int max(int a, int b) { return a; }"
                  "template <class T> int measure(T x) { return area(x); }",
                  body),
        cause)
        << body;
  }
}

TEST(Survey, AFriendCountsUsesOnlyIfAClassDefinesIt) {
  const auto cause = [](std::string_view prototype, std::string_view rest) {
    return cause_for(cat("template <class> struct Tag { friend ", prototype, "; };", rest),
                     "int x;");
  };
  const char* in_class =
      "template <class T> struct Set { friend auto flag(Tag<T>) { return 1; } };";
  EXPECT_EQ(cause("auto flag(Tag)", "auto flag(Tag<int>) { return 1; }"), Cause::None);
  for (const char* prototype : {"auto flag(Tag)", "auto (flag)(Tag)", "constexpr T (flag(Tag))",
                                "constexpr A<f(1)> flag(Tag)"})
    EXPECT_EQ(cause(prototype, in_class), Cause::HeaderFriend) << prototype;
}

constexpr std::string_view kTemplate = "template <int N> int run(int) { return N; }";

TEST(Survey, AnInstanceMustBeOfATemplateThatNothingUses) {
  const auto cause = [](std::string_view headers, const std::string& body) {
    return Surveyed(headers, {body}, Language::Cuda).members[0]->obstacle.cause;
  };
  const std::string plain = "template int run<1>(int);";
  EXPECT_EQ(cause(cat(kTemplate, "extern ", plain), "constexpr int n = 2;" + plain), Cause::None);
  for (const std::string& headers :
       {cat(kTemplate, "inline int first() { return run<1>(0); }"),
        cat(kTemplate, "template <> int run<1>(int);"),
        cat(kTemplate,
            "static __attribute__((global)) void k() {} inline void f() { cudaFuncSetAttribute(k); "
            "}"),
        std::string("template <int N> static int run(int) { return N; }"),
        std::string("template <int N> __attribute__((global)) void run(int) {}")})
    EXPECT_EQ(cause(headers, plain), Cause::Instantiation) << headers;
  for (const std::string& body :
       {"extern " + plain, plain + "constexpr int n = 2;", "int f() { return run<2>(0); }" + plain,
        std::string("template int run(int);"), std::string("template struct Box<int>;")})
    EXPECT_EQ(cause(kTemplate, body), Cause::Instantiation) << body;
}

TEST(Survey, AMemberThatUsesATemplateStaysApartFromItsInstances) {
  const Surveyed surveyed(
      kTemplate,
      {"template int run<1>(int);", "int f() { return run<1>(0); }", "template int run<2>(int);"},
      Language::Cuda);
  const Members& all = surveyed.members;
  EXPECT_THAT(compatible_sets(all), ElementsAre(Members{all[0], all[2]}, Members{all[1]}));
  EXPECT_THAT(compatible_sets({all[1], all[0]}), ElementsAre(Members{all[1]}, Members{all[0]}));
}

TEST(Survey, AReasonNamesItsSubject) {
  const Surveyed surveyed("", {"float sinf(float x) { return x; }"}, Language::C, "sinf");
  EXPECT_EQ(describe(surveyed.members[0]->obstacle),
            "it declares 'sinf', which is the compiler's own");
}

TEST(Survey, OnlyANameThatAnotherMentionsIsRenamed) {
  const Surveyed surveyed("", {"static int helper() { return 1; } int a() { return helper(); }",
                               "int b(int helper) { return helper; }"});
  EXPECT_THAT(needed_renamings(surveyed.members),
              ElementsAre(ElementsAre(Pair("helper", Renaming::ByMacro)), ElementsAre()));
}

TEST(Survey, MembersThatShareANameWhichBecomesTextArePutApart) {
  const std::string body = "static const char* helper() { return __func__; }";
  const Surveyed surveyed("", {body, body, "int other;"});
  const Members& all = surveyed.members;
  EXPECT_THAT(compatible_sets(all), ElementsAre(Members{all[0], all[2]}, Members{all[1]}));
  EXPECT_EQ(all[1]->obstacle.cause, Cause::FixedName);
}

TEST(Survey, MembersMustAgreeOnTheAlignmentOfDynamicSharedMemory) {
  const std::string plain = "extern __attribute__((shared)) float memory[];";
  const std::string aligned =
      "extern __attribute__((shared)) __attribute__((aligned(1024))) float memory[];";
  const Surveyed surveyed("", {plain, aligned, plain}, Language::Cuda);
  const Members& all = surveyed.members;
  EXPECT_THAT(compatible_sets(all), ElementsAre(Members{all[0], all[2]}, Members{all[1]}));
}

TEST(Survey, AHeadersStaticInGpuCodeIsConstantOnlyByItsOwnConst) {
  const auto cause = [](std::string_view variable) {
    const std::string header =
        cat("static __attribute__((device)) int next() { static ", variable, "; return 1; }");
    return Surveyed(header, {"int k() { return next(); }"}, Language::Cuda)
        .members[0]
        ->obstacle.cause;
  };
  for (const char* variable :
       {"Span<const float> last", "float (*op)(const Args&)", "const int* p"})
    EXPECT_EQ(cause(variable), Cause::PerFileStatic) << variable;
  for (const char* variable : {"const Span<float*> last = {}", "int* const p = 0"})
    EXPECT_EQ(cause(variable), Cause::None) << variable;
}

TEST(Survey, GpuStateIsFoundBehindConstAndBehindARangeFor) {
  for (const char* header :
       {"struct C { mutable int n; }; static __attribute__((device)) const C c{0};"
        "static __attribute__((device)) int Log() { return ++c.n; }",
        "static __attribute__((device)) int kept[4]; struct Log {};"
        "static __attribute__((device)) int* begin(Log) { return kept; }"}) {
    const Surveyed surveyed(header, {"void k() { Log(); }"}, Language::Cuda);
    EXPECT_EQ(surveyed.members[0]->obstacle.cause, Cause::PerFileState) << header;
  }
}

TEST(Survey, AFieldThatAHeadersOffsetofNamesIsNotRenamed) {
  const Surveyed surveyed("template <class T> int where() { return __builtin_offsetof(T, bias); }",
                          {"static int bias; struct P { int bias; };"});
  EXPECT_EQ(surveyed.members[0]->found.owned.at("bias"), Renaming::Never);
}

TEST(Survey, OutputWithAMarkMissingIsNotRead) {
  const std::string output = cat(kMemberBegin, " int x; ", kMemberEnd, " ", kMemberBegin);
  EXPECT_FALSE(find_parts(Preprocessed(output, {}), 1));
}

}  // namespace
}  // namespace kninja
