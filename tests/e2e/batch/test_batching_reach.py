"""Everyday C++ that comes close to a hazard, and must batch all the same."""

import pytest

from batching import alone, use_compiler
from harness import need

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
    "helper_named_like_a_method": (
        "struct Shape { int n; int scale(int by) const { return n * by; } };",
        "static float scale(float x) { return 2 * x; }\n"
        "static int result() { Shape s{1}; return s.n + scale(3); }",
    ),
    "constant_named_like_a_standard_template": (
        "#include <type_traits>",
        "constexpr int rank = 7;\nstatic int result() { return rank; }",
    ),
    "helper_named_like_an_unused_builtin": (
        "",
        "static int popcount(int n) { return n + 6; }\nstatic int result() { return popcount(1); }",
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


@pytest.mark.parametrize(
    ("member", "batches"),
    [
        ("static int const k = (least(1, 2) * 7); __device__ static int get() { return k; }", True),
        ("__device__ static int get() { static decltype(1) calls{}; return ++calls; }", False),
        ("__device__ static int get() noexcept { static int calls(1); return ++calls; }", False),
    ],
)
def test_a_device_class_is_held_back_only_by_state(project, member, batches):
    need("hipcc")
    least = "constexpr int least(int a, int b) { return a < b ? a : b; }"
    project.write("h.h", f"#include <hip/hip_runtime.h>\n{least}\nstruct S {{ {member} }};\n")
    for name in ("k1", "k2"):
        kernel = "static __global__ void run(int* out) { *out = S::get(); }"
        entry = f'extern "C" int {name}(int* out) {{ if (out) run<<<1, 1>>>(out); return 7; }}'
        project.write(f"{name}.hip", f'#include "h.h"\n{kernel}\n{entry}\n')
    project.manifest("*.hip", hip_archs="gfx90a")
    project.build("-j1")
    assert bool(alone(project)) != batches
    assert (project.value("k1", None), project.value("k2", None)) == (7, 7)
