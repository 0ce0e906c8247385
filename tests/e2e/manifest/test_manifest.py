"""What a manifest can say, checked by loading what it builds."""

import ctypes
import json

import pytest

from harness import need

COMPILERS = {"gcc": "g++", "clang": "clang++"}


@pytest.fixture(params=COMPILERS)
def compilers(request, project):
    project.env.update(CC=need(request.param), CXX=need(COMPILERS[request.param]))


def exports(project, name="ops"):
    listing = project.run(need("nm"), "-D", "--defined-only", project.library(name)).stdout
    return {line.split()[-1] for line in listing.splitlines()}


def test_files_globs_and_inline_code(project):
    for suffix in ("cc", "cpp", "cxx"):
        project.write(
            f"src/a.{suffix}", f'extern "C" int from_{suffix}() {{ return sizeof true; }}'
        )
    project.write("generated/deep/down/b.c", "int deep(void) { return sizeof 'c'; }")
    project.write("generated/.hidden.c", "#error hidden files are skipped")
    project.write("generated/notes.txt", "not a source")
    project.write("text.inc", "int named_language(void) { int class = 5; return class; }")
    project.write("beside.h", "enum { BESIDE = 6 };")
    project.write(
        "kninja.yaml",
        """
        libraries:
          ops:
            kernels:
              - src/a.cpp
              - src/*
              - generated/**/*.c
              - nothing/*.c
              - {source: text.inc, language: c}
              - name: scale
                code: 'extern "C" float scale(float x) { return 2 * x; }'
              - name: inline
                language: c
                code: |
                  #include "beside.h"
                  int inline_c(void) { return BESIDE; }
        """,
    )
    assert project.build()["kernels"] == {"total": 7, "cached": 0, "compiled": 7}
    library = project.load()
    names = ("from_cc", "from_cpp", "from_cxx", "deep", "named_language", "inline_c")
    assert [library[name]() for name in names] == [1, 1, 1, 4, 5, 6]
    library.scale.restype = ctypes.c_float
    assert library.scale(ctypes.c_float(1.5)) == 3


def test_paths_start_at_the_manifest_and_outputs_at_the_current_folder(project):
    project.write("sub/include/n.h", "#define N 3")
    project.write("sub/k.c", '#include "n.h"\nint k(void) { return N; }')
    project.write("sub/other.yaml", "libraries: {ops: {kernels: k.c, include_dirs: include}}")
    project.kninja("build", "sub/other.yaml")
    assert project.value("k") == 3


def test_where_and_symbol_patterns(project):
    project.write("gemm.c", "int gemm(void) { return TILE + (int)sizeof(DTYPE); }")
    project.write("shift.c", "int shift(void) { return BY; }")
    project.write(
        "kninja.yaml",
        """
        libraries:
          ops:
            kernels:
              - source: gemm.c
                entry: gemm
                variants: {DTYPE: [float, long long], TILE: [64, 128]}
                where: TILE <= 64 or DTYPE == "float"
              - {source: shift.c, entry: shift, variants: {BY: [-1, 0x10]}, symbol: "by{BY}_bits"}
              - {source: shift.c, entry: shift, defines: {BY: 7}, symbol: renamed}
        """,
    )
    expected = {
        "gemm_float_64": 68,
        "gemm_float_128": 132,
        "gemm_long_long_64": 72,
        "bym1_bits": -1,
        "by0x10_bits": 16,
        "renamed": 7,
    }
    assert project.build()["kernels"]["total"] == len(expected)
    assert exports(project) == set(expected)
    assert {name: project.value(name) for name in expected} == expected


@pytest.mark.parametrize(
    "options",
    [{}, {"batch": "off"}, {"flags": ["-O0", "-g"]}, {"flags": ["-O2", "-flto"]}],
    ids=["batched", "alone", "debug", "lto"],
)
def test_each_variant_keeps_its_own_helpers_and_templates(project, compilers, options):
    project.write(
        "plain.c",
        """
        int calls;
        int table[] = {N, 2 * N};
        __attribute__((noinline)) int helper(int i) { return table[i] + calls++; }
        int plain(void) { return helper(1); }
        """,
    )
    project.write(
        "fancy.cpp",
        """
        template <class T> __attribute__((noinline)) T scaled(T x) { return N * x; }
        inline int& counter() { static int count = N; return count; }
        struct Shape { virtual int size() const { return 100 * N; } };
        __attribute__((noinline)) int size_of(const Shape& shape) { return shape.size(); }
        extern "C" int fancy() { return scaled(10) + counter()++ + size_of(Shape()); }
        """,
    )
    variants = {"variants": {"N": [1, 2, 3]}}
    kernels = [{"source": "plain.c", "entry": "plain"}, {"source": "fancy.cpp", "entry": "fancy"}]
    project.manifest([kernel | variants for kernel in kernels], **options)
    project.build("-j", 1)
    library = project.load()
    for call in (0, 1):
        assert [library[f"plain_{n}"]() - call for n in (1, 2, 3)] == [2, 4, 6]
        assert [library[f"fancy_{n}"]() - call for n in (1, 2, 3)] == [111, 222, 333]
    assert not {"plain", "fancy", "helper", "calls"} & exports(project)


def test_variants_that_paste_their_own_names(project):
    project.write(
        "k.c",
        """
        #define JOIN(a, b) a##b
        #define NAME(n) JOIN(times_, n)
        int NAME(N)(int x) { return N * x; }
        """,
    )
    project.manifest([{"source": "k.c", "variants": {"N": [2, 3, 5]}}])
    project.build("-j", 1)
    assert [project.value(f"times_{n}", 7) for n in (2, 3, 5)] == [14, 21, 35]


@pytest.mark.parametrize("batch", ["auto", "off"])
def test_two_kernels_with_one_symbol_are_refused(project, batch):
    project.write("a.c", "int same(void) { return 1; }")
    project.write("b.c", "int same(void) { return 2; }")
    project.manifest("*.c", batch=batch)
    errors = project.kninja("build", "-j", 1, status=1).stderr
    assert all(word in errors for word in ("same", "a.c", "b.c"))
    assert not project.library().exists()


def test_options_of_a_kernel_override_those_of_its_library(project):
    for folder, value in (("common", 1), ("own", 2)):
        project.write(f"{folder}/place.h", f"#define PLACE {value}")
    code = """
        #include <place.h>
        #ifndef __OPTIMIZE__
        #define __OPTIMIZE__ 0
        #endif
        int k(void) { return PLACE * 10000 + N * 1000 + KEPT * 100 + FLAG * 10 + __OPTIMIZE__; }
        """
    project.write("k.c", code)
    project.write("k.cpp", code.replace("int k", 'extern "C" int k_cpp'))
    own = {"include_dirs": "own", "defines": ["N=4"], "flags": "-O0 -UFLAG -DFLAG=7"}
    project.manifest(
        [
            "k.cpp",
            {"source": "k.c", "entry": "k", "symbol": "inherits"},
            {"source": "k.c", "entry": "k", "symbol": "overrides", **own},
            {"source": "k.c", "entry": "k", "variants": {"N": [9]}},
        ],
        include_dirs=["common"],
        defines={"N": 3, "KEPT": None},
        flags={"c": ["-DFLAG=5"], "cpp": ["-DFLAG=6"]},
    )
    project.build()
    names = ("inherits", "k_cpp", "overrides", "k_9")
    assert [project.value(name) for name in names] == [13151, 13161, 24170, 19151]


def test_isa_decides_which_instructions_a_kernel_may_use(project):
    project.write(
        "k.c",
        """
        int width(void) {
        #if defined(__AVX512F__)
          return 512;
        #elif defined(__AVX2__) && defined(__FMA__)
          return 256;
        #else
          return 128;
        #endif
        }
        """,
    )
    if "x86_64" not in project.run("cc", "-dumpmachine").stdout:
        pytest.skip("these ISAs are x86's")
    kernel = {"source": "k.c", "entry": "width"}
    others = [kernel | {"isa": isa, "symbol": isa} for isa in ("baseline", "avx512")]
    project.manifest([kernel, *others], isa="avx2")
    project.build()
    assert [project.value(name) for name in ("baseline", "width", "avx512")] == [128, 256, 512]


def test_libraries_share_a_kernel_only_when_its_options_agree(project):
    project.write("k.c", "int k(void) { return N; }")
    values = {"one": 1, "same.as-one+": 1, "two": 2}
    project.libraries(
        **{name: {"kernels": "k.c", "defines": {"N": n}} for name, n in values.items()}
    )
    summary = project.build()
    assert set(summary["libraries"]) == set(values)
    assert summary["kernels"]["total"] == 3
    assert {name: project.value("k", name=name) for name in values} == values
    assert project.build()["kernels"] == {"total": 3, "cached": 3, "compiled": 0}


def test_openmp_is_compiled_and_linked(project):
    project.write(
        "k.c",
        """
        #include <omp.h>
        int k(void) {
          int sum = 0;
        #pragma omp parallel num_threads(N) reduction(+ : sum)
          sum += omp_get_thread_num() + 1;
          return sum;
        }
        """,
    )
    project.manifest([{"source": "k.c", "entry": "k", "variants": {"N": [2, 3]}}], flags="-fopenmp")
    project.build("-j", 1)
    assert [project.value_elsewhere(f"k_{n}") for n in (2, 3)] == [3, 6]


def test_debug_information_names_the_kernels_own_file_and_line(project, compilers):
    for line, name in enumerate(("first", "second"), 2):
        project.write(f"src/{name}.c", "\n" * (line - 1) + f"int {name}(int x) {{ return x; }}\n")
    project.manifest("src/*.c", flags=["-O2", "-gdwarf-4"])
    project.build("-j", 1)
    listing = project.run(need("nm"), "--line-numbers", project.library()).stdout
    assert "src/first.c:2" in listing
    assert "src/second.c:3" in listing


def test_init_in_an_empty_folder_gives_a_manifest_that_builds(project):
    project.kninja("init")
    project.build()
    values = (ctypes.c_float * 2)(1, 2)
    project.load().scale(values, 2, ctypes.c_float(3))
    assert list(values) == [3, 6]


def test_init_lists_the_sources_and_overwrites_nothing(project):
    project.write("include/n.h", "#define N 4")
    project.write("src/a b: #1.c", '#include "n.h"\nint a(void) { return N; }')
    project.write("b.cpp", 'extern "C" int b() { return 5; }')
    project.kninja("init")
    project.build()
    assert (project.value("a"), project.value("b")) == (4, 5)
    manifest = project.write("kninja.yaml", "# mine")
    assert "exists" in project.kninja("init", status=2).stderr
    assert manifest.read_text() == "# mine"


def test_sources_build_without_a_manifest(project):
    project.write("a.cpp", 'extern "C" int b(); extern "C" int a() { return b() + 1; }')
    project.write("sub/b.c", "int b(void) { return 1; }")
    project.write("kninja.yaml", "not: [read")
    summary = json.loads(project.kninja("build", "a.cpp", "sub/b.c", "--json").stdout)
    (name,) = summary["libraries"]
    assert project.value("a", name=name) == 2

    project.write("sub/b.c", "int b(void) { return 2; }")
    project.run("ninja", "-C", project.out)
    assert project.value("a", name=name) == 3
    assert "absent.c" in project.kninja("build", "a.cpp", "absent.c", status=2).stderr
