"""Everyday C++ that comes close to a hazard, and must batch all the same."""

import pytest

from batching import alone, use_compiler

# A header, and a kernel's text that makes `result` 7.
CASES = {
    "imported_function": (
        "#include <cmath>",
        "using std::sqrt;\nstatic int result() { return sqrt(49.0f); }",
    ),
    "imported_class": (
        "namespace h { template <class T> struct Box { T v; };\n"
        "template <class T> T open(T v) { return Box<T>{v}.v; } }",
        "using h::Box;\nstatic int result() { return h::open(Box<int>{7}.v); }",
    ),
    "repeated_typedef": (
        "#include <sys/types.h>",
        "typedef unsigned int uint;\nstatic uint result() { return 7; }",
    ),
    "generic_global_operator": (
        "namespace h { template <class T> int sum(T a) { return a + a; } }\n"
        "template <class T> int operator+(T a, T b) { return a.v + b.v + 1; }",
        "struct Pair { int v; };\nstatic int result() { return h::sum(Pair{3}); }",
    ),
    "helper_named_like_a_header_function": (
        "struct Shape { int n; };\nnamespace h { template <class T> T scale(T x) { return x; }\n"
        "template <class T> T run(T x) { return scale(x); } }",
        "static float scale(float x) { return 2 * x; }\n"
        "static int result() { return h::run(1) + scale(3); }",
    ),
    "template_named_like_a_standard_one": (
        "#include <functional>\n#include <valarray>",
        "template <class T> static T apply(T x) { return x; }\n"
        "static int result() { return apply(7); }",
    ),
}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("case", CASES)
def test_it_batches(project, compiler, case):
    header, text = CASES[case]
    use_compiler(project, compiler)
    project.write("h.h", header + "\n")
    for name in "ab":
        entry = f'extern "C" int {name}() {{ return result(); }}'
        project.write(f"{name}.cpp", f'#include "h.h"\n{text}\n{entry}\n')
    project.manifest("*.cpp")
    project.build("-j1")
    assert not alone(project)
    assert (project.value("a"), project.value("b")) == (7, 7)
