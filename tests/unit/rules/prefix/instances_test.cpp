#include "rules/prefix/instances.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

namespace kninja {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view kCanaryTrace = "\nClass kninja_considered_kninja_canary<0>\n";

TEST(InstancesTest, OnlyFreeUnqualifiedNamesGetDecoys) {
  const std::string decoys =
      decoys_for("# 1 \"a.h\"\nif (area(x)) a.b(), c::d(), __e(), sizeof(x);");
  EXPECT_THAT(decoys, HasSubstr(" area(...)"));
  for (const char* name : {"if", "b", "d", "__e", "sizeof"})
    EXPECT_THAT(decoys, Not(HasSubstr(cat(" ", name, "(...)"))));
}

TEST(InstancesTest, TheTakenNamesComeFromThePrefixAndTheTraces) {
  const std::string_view prefix = R"(
      struct Later; namespace lib::inner { struct Own; int i = pick<1, A<(2 > 1)>>(x) + (n < 2); }
      extern "C++" { namespace std __attribute__((__visibility__("default"))) {} })";
  EXPECT_FALSE(taken_names(prefix, ""));
  const TakenNames taken =
      taken_names(prefix, cat(kCanaryTrace, "Class kninja_considered_area<0>\n")).value();
  EXPECT_THAT(taken.namespaces, ElementsAre("lib", "std"));
  EXPECT_THAT(taken.classes, ElementsAre("Later"));
  EXPECT_THAT(taken.functions, testing::IsSupersetOf({"area", "begin", "pick"}));
  EXPECT_THAT(taken.functions, Not(Contains("n")));
}

TEST(InstancesTest, WhatTheRestMayDeclare) {
  const TakenNames taken{{"area"}, {"Later"}, {"lib"}};
  for (const char* rest :
       {"float area(Shape);",
        "float (area)(Shape);",
        "using mine::area;",
        "using a::area, b::c;",
        "Function area;",
        "extern \"C\" { int area(Shape); }",
        "namespace { int area(Shape); }",
        "template <class T> int area(T) { return 1; }",
        "namespace lib { int other(); }",
        "namespace [[deprecated]] lib::inner {}",
        "struct Later {};",
        "template <> struct lib::Trait<Mine> {};",
        "namespace mine { int operator+(A, A); } using namespace mine;",
        "#pragma GCC target(\"avx\")\n#pragma GCC push_options\n#pragma GCC pop_options\n",
        "class alignas(8) Later final : Base {};",
        "struct lib::Own {};",
        "inline namespace v1 {}",
        "bool operator==(Shape, Shape);",
        "#pragma GCC optimize(\"O0\")\n",
        "# 1 \"mine.h\" 1\n# 2 \"mine.h\" 3 4\nint area(Shape);"})
    EXPECT_NE(instances_obstacle(taken, rest), "") << rest;
  for (const char* rest :
       {"int f(Shape s, int area) { return area(s); }", "namespace mine { float area(Shape); }",
        "using namespace lib; namespace short_name = lib;", "struct Later* pointer;",
        "struct Mine { int area(); friend bool operator==(Mine, Mine); struct Later {}; };",
        "#pragma GCC push_options\n#pragma GCC target(\"avx\")\n#pragma GCC pop_options\n",
        "# 1 \"/env/site-packages/lib/more.h\" 1\nnamespace lib {}",
        "# 1 \"/usr/include/x.h\" 1 3\nnamespace lib {}\n# 2 \"k.cpp\" 2\nint k();"})
    EXPECT_EQ(instances_obstacle(taken, rest), "") << rest;
}

TEST(InstancesTest, AnyTextIsRead) {
  const std::vector<std::string_view> words =
      split("namespace struct { } ( ) [ ] < > :: ; a area extern inline alignas , : \n#", " ");
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string text;
    for (unsigned count = random() % 12; count-- > 0;)
      text += cat(words[random() % words.size()], " ");
    EXPECT_THAT(decoys_for(text), HasSubstr("kninja_canary"));
    const TakenNames taken = taken_names(text, kCanaryTrace).value();
    EXPECT_NE(instances_obstacle(taken, "int begin(int);\n" + text), "") << text;
  }
}

}  // namespace
}  // namespace kninja
