"""A library may use part of a cached batch. The rest must vanish, and take nothing with it."""

import pytest

from batching import SUFFIX, alone, symbol_names, use_compiler, values
from harness import need

LINKERS = {"bfd": "ld.bfd", "lld": "ld.lld", "mold": "mold"}
HEADER = """
    #define OPAQUE __attribute__((noinline))
    OPAQUE inline int check(int n) { if (n < 0) throw n; return n; }
    inline int& calls() { static int n; return n; }
    struct Guard { OPAQUE ~Guard() { ++calls(); } };
    struct Base { virtual int get(int n) { return check(n); } virtual ~Base() {} };
    template <int N> OPAQUE int guarded(int n) { Guard guard; return check(n) + N; }
"""
KERNEL = """
    #include "h.h"
    static thread_local int last;
    static const char* const names[] = {"zero", "text of NUMBER"};
    static volatile int one = 1;
    OPAQUE static int choose(int n) {
      switch (n) {
        case 0: return guarded<1>(n);
        case 1: return guarded<NUMBER>(0);
        case 2: return guarded<2>(n) * 3;
        case 3: return guarded<3>(n) * 5;
        case 4: return guarded<4>(n) * 7;
        default: return guarded<NUMBER>(n);
      }
    }
    extern "C" int NAME() {
      Base base, *volatile pointer = &base;
      try { choose(-one); } catch (int n) { last = n; }
      return pointer->get(choose(one)) + last + (names[one][0] == 't');
    }
"""


def write_kernel(project, name, number):
    project.write(f"{name}.cpp", KERNEL.replace("NAME", name).replace("NUMBER", str(number)))


def build_then_change(project, kernels, **options):
    """Caches a batch of a, b, c and d. Then a is gone, and c comes from an object of its own."""
    project.write("h.h", HEADER)
    for number, name in enumerate("abcd", 10):
        write_kernel(project, name, number)
    project.manifest(kernels, **options)
    project.build("-j1")
    assert set(alone(project)) <= {"main.c"}
    (project.root / "a.cpp").unlink()
    write_kernel(project, "c", 99)
    assert project.compiled("-j1") == 1


def link_flag(linker):
    need(LINKERS[linker])
    return f"-fuse-ld={linker}"


@pytest.mark.parametrize("flags", ["-O3", "-O0"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_part_of_a_batch_with_each_linker(project, compiler, flags):
    use_compiler(project, compiler)
    build_then_change(project, ["*.cpp"], flags=flags)
    for linker in LINKERS:
        for extra in ([], ["-Wl,--gc-sections"]):
            link = [link_flag(linker), "-Wl,--fatal-warnings", *extra]
            project.manifest(["*.cpp"], flags=flags, link=link)
            assert project.compiled("-j1") == 0
            assert values(project, "bcd") == {"b": [11, 11], "c": [99, 99], "d": [13, 13]}
            assert "a" not in symbol_names(project, project.library())


MAIN = "int b(void), c(void), d(void);\nint main(void) { return b() + c() + d(); }\n"


@pytest.mark.parametrize("linker", LINKERS)
def test_part_of_a_batch_in_an_executable(project, linker):
    project.write("main.c", MAIN)
    build_then_change(project, ["*.cpp", "main.c"], kind="executable", link=[link_flag(linker)])
    project.run(project.out / "bin/ops", status=11 + 99 + 13)


@pytest.mark.parametrize(("kind", "output"), [("static", "libops.a"), ("object", "ops.o")])
def test_part_of_a_batch_for_another_link(project, kind, output):
    build_then_change(project, ["*.cpp"], kind=kind)
    project.write("main.c", MAIN + "int a(void) { return 0; }\n")
    for linker in LINKERS:
        inputs = ["main.c", project.out / "lib" / output, "-lstdc++"]
        project.run(need("gcc"), link_flag(linker), "-Wl,--fatal-warnings", *inputs, "-o", "main")
        project.run("./main", status=11 + 99 + 13)


def test_an_unbatched_static_library_links_only_the_kernels_used(project):
    project.write("a.c", "int absent(void);\nint a(void) { return absent(); }\n")
    project.write("b.c", "int b(void) { return 2; }\n")
    project.write("main.c", "int b(void);\nint main(void) { return b(); }\n")
    project.manifest(["a.c", "b.c"], kind="static", batch="off")
    project.build("-j1")
    project.run(need("gcc"), "main.c", project.out / "lib/libops.a", "-o", "main")
    project.run("./main", status=2)


def test_two_parts_of_a_batch_in_one_program(project):
    build_then_change(project, ["*.cpp"])
    project.write("main.c", MAIN)
    project.libraries(
        left={"kind": "static", "kernels": ["b.cpp", "c.cpp"]},
        right={"kind": "static", "kernels": ["d.cpp"]},
        app={"kind": "executable", "kernels": ["main.c"], "link": ["left", "right"]},
    )
    project.build("-j1")
    project.run(project.out / "bin/app", status=11 + 99 + 13)


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize(
    "gone",
    [
        'extern "C" int a() { return absent(); }',
        'static int idle() { return absent(); }\nextern "C" int a() { return 1; }',
        'static int call() { return absent(); }\nextern "C" int a() { try { return call(); } '
        "catch (int) { return 1; } }",
    ],
    ids=["called", "unused", "in-try"],
)
def test_what_a_removed_kernel_needed_is_not_needed(project, linker, gone):
    project.write("a.cpp", f'extern "C" int absent();\n{gone}\n')
    project.write("b.cpp", 'extern "C" int b() { return 2; }\n')
    project.manifest(["*.cpp"], kind="static", flags="-O0")
    project.build("-j1")
    assert not alone(project)
    project.manifest(["b.cpp"], flags="-O0", link=[link_flag(linker), "-Wl,--no-undefined"])
    project.build("-j1")
    assert values(project, "b") == {"b": [2, 2]}


def test_inline_function_outlives_a_removed_caller(project):
    """Without optimisation gcc emits an unused function, and so the inline ones that it calls."""
    use_compiler(project, "gcc")
    project.write(
        "h.h", "inline int inner() { return 5; }\ninline int outer() { return inner(); }\n"
    )
    top = '#include "h.h"\n'
    project.write("a.cpp", top + 'extern "C" int a() { return inner(); }\n')
    project.write(
        "b.cpp", top + 'static int idle() { return outer(); }\nextern "C" int b() { return 2; }'
    )
    project.manifest(["a.cpp", "b.cpp"], flags="-O0")
    project.build("-j1")
    assert not alone(project)
    project.write("c.cpp", top + 'extern "C" int c() { return outer(); }\n')
    for kernels in (["b.cpp", "c.cpp"], ["c.cpp", "b.cpp"]):
        project.manifest(kernels, flags="-O0")
        project.build("-j1")
        assert values(project, "bc") == {"b": [2, 2], "c": [5, 5]}


@pytest.mark.parametrize(("language", "compiler"), [("cuda", "nvcc"), ("hip", "hipcc")])
def test_part_of_a_gpu_batch(project, language, compiler):
    use_compiler(project, compiler)
    source = f"k{SUFFIX[language]}"
    include = "#include <hip/hip_runtime.h>\n" if language == "hip" else ""
    project.write(
        source,
        include + "__device__ int total;\n__global__ void add() { total += N; }\n"
        "void launch() { add<<<1, 1>>>(); }\n"
        'extern "C" int k() { void* volatile p = (void*)launch; return p ? N : 0; }\n',
    )

    def build(numbers, **options):
        project.manifest([{"source": source, "entry": "k", "variants": {"N": numbers}}], **options)
        return project.compiled("-j1")

    assert build([1, 2, 3]) == 3
    assert not alone(project)
    assert build([2, 4]) == 1
    for linker in LINKERS:
        assert build([2, 4], link=[link_flag(linker)]) == 0
        assert values(project, ["k_2", "k_4"]) == {"k_2": [2, 2], "k_4": [4, 4]}
        assert not {"k_1", "k_3"} & symbol_names(project, project.library())
