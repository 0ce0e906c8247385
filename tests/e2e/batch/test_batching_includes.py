"""Kernels whose includes differ share a batch only where that cannot change them."""

import platform

import pytest

from batching import SUFFIX, Twins, alone, head, use_compiler

LANGUAGES = pytest.mark.parametrize("language", ["c", "cpp"])
COMPILERS = pytest.mark.parametrize("compiler", ["gcc", "clang"])

# Two headers, and for each kernel its includes and what it returns. All would mean something else,
# or not compile, after both headers.
CLASHES = {
    "macro_for_a_header": (
        "#define WIDE",
        "#ifdef WIDE\ntypedef long word;\n#else\ntypedef int word;\n#endif",
        [("ab", "sizeof(word)"), ("b", "sizeof(word)")],
        [8, 4],
    ),
    "macro_for_a_body": (
        "#define N 1",
        "",
        [("a", "N"), ("b", "\n#ifdef N\n1\n#else\n2\n#endif\n")],
        [1, 2],
    ),
    "field_under_a_macro": (
        "#define PADDED",
        "struct s { int a;\n#ifdef PADDED\nint b;\n#endif\n};",
        [("a", "0"), ("b", "sizeof(struct s)")],
        [0, 4],
    ),
    "one_guard": (
        "#ifndef H\n#define H\nenum { n = 1 };\n#endif",
        "#ifndef H\n#define H\nenum { n = 2 };\n#endif",
        [("a", "n"), ("b", "n")],
        [1, 2],
    ),
    "order": (
        "#ifndef N\n#define N 1\n#endif",
        "#ifndef N\n#define N 2\n#endif",
        [("ab", "N"), ("ba", "N")],
        [1, 2],
    ),
    "packing": (
        "#pragma pack(1)",
        "struct s { char c; int i; };",
        [("a", "0"), ("b", "sizeof(struct s)")],
        [0, 8],
    ),
    "pop_of_another_pragma": (
        "#pragma GCC visibility push(default)\n#pragma pack(1)\n#pragma GCC visibility pop",
        "struct s { char c; int i; };",
        [("a", "0"), ("b", "sizeof(struct s)")],
        [0, 8],
    ),
    "two_helpers": (
        "static inline int get(void) { return 1; }",
        "static inline int get(void) { return 2; }",
        [("a", "get()"), ("b", "get()")],
        [1, 2],
    ),
}
C_CLASHES = {
    "builtin": (
        "__attribute__((noinline)) static float tanhf(float x) { return x / 2; }",
        "",
        [
            ("a", "100 * tanhf((volatile float){1})"),
            ("b", "100 * __builtin_tanhf((volatile float){1})"),
        ],
        [50, 76],
    ),
    "parameter_in_brackets": (
        "typedef char n;",
        "typedef int f(int (n));",
        [
            ("ab", "__builtin_types_compatible_p(f, int(int))"),
            ("b", "__builtin_types_compatible_p(f, int(int))"),
        ],
        [0, 1],
    ),
    "field_and_its_size": (
        "#ifndef N\n#define N\nenum { n = 1 };\n#endif",
        "#ifndef N\n#define N\nenum { n = 2 };\n#endif\nstruct s { char n[n]; };",
        [("ab", "sizeof(struct s)"), ("b", "sizeof(struct s)")],
        [1, 2],
    ),
}
CPP_CLASHES = {
    "overload": (
        "inline int pick(long) { return 1; }",
        "inline int pick(int) { return 2; }",
        [("a", "pick(0)"), ("b", "pick(0)")],
        [1, 2],
    ),
    "order_of_overloads": (
        "#pragma once\ninline int pick(int) { return 2; }",
        "#pragma once\ninline int pick(long) { return 1; }\nstatic int call() { return pick(0); }",
        [("ab", "call()"), ("ba", "call()")],
        [2, 1],
    ),
    "specialisation": (
        "#pragma once\ntemplate <class T> struct N { enum { n = 1 }; };",
        "template <> struct N<int> { enum { n = 2 }; };",
        [("a", "N<int>::n"), ("ab", "N<int>::n")],
        [1, 2],
    ),
    "namespaces_of_one_name": (
        "#pragma once\nnamespace cpu::detail { inline int pick(long) { return 1; } }\n"
        "namespace gpu::detail { inline int pick(int) { return 4; } }",
        "namespace cpu::detail { inline int pick(int) { return 4; } }",
        [("a", "cpu::detail::pick(0)"), ("ab", "cpu::detail::pick(0)")],
        [1, 4],
    ),
    "inline_namespace": (
        "#define ABI v2",
        "#ifndef ABI\n#define ABI v1\n#endif\ninline namespace ABI { inline int n; }",
        [("ab", "n = 1"), ("b", "n")],
        [1, 0],
    ),
    "operator": (
        "#pragma once\nenum E { e = 1 };",
        "inline int operator+(E, E) { return 9; }",
        [("a", "e + e"), ("ab", "e + e")],
        [2, 9],
    ),
    "directive": (
        "#pragma once\ninline int pick(long) { return 1; }\n"
        "namespace lib { inline int pick(int) { return 2; } }",
        "using namespace lib;",
        [("a", "pick(0)"), ("ab", "pick(0)")],
        [1, 2],
    ),
}


def write_families(project, language):
    """Three families of two kernels, each declared by its family's header."""
    project.write("common.h", "#pragma once\n#include <stddef.h>\nenum { base = 100 };\n")
    for number, family in enumerate(["add", "mul", "max"]):
        names = [f"{family}_{n}" for n in (1, 2)]
        prototypes = "".join(f"{head(language, name)};\n" for name in names)
        project.write(
            f"{family}/{family}.h",
            f'#pragma once\n#include "../common.h"\nenum {{ {family}_id = {number}0 }};\n'
            + prototypes,
        )
        for n, name in enumerate(names, 1):
            project.write(
                f"{family}/{name}{SUFFIX[language]}",
                f'#include <assert.h>\n{"#include <stdint.h>" * (n - 1)}\n#include "{family}.h"\n'
                f"static int helper(void) {{ return {n}; }}\n"
                f"int {name}(void) {{ return base + {family}_id + helper(); }}\n",
            )
    project.manifest([f"*/*{SUFFIX[language]}"], defines={"NDEBUG": 1})


@COMPILERS
@LANGUAGES
def test_families_share_a_batch_and_depend_on_their_own_headers(project, compiler, language):
    use_compiler(project, compiler)
    write_families(project, language)
    project.build("-j1")
    assert not alone(project)
    names = ("add_1", "add_2", "mul_1", "max_2")
    assert [project.value(name) for name in names] == [101, 102, 111, 122]

    header = project.root / "mul/mul.h"
    header.write_text(header.read_text().replace("= 10", "= 50"))
    assert project.compiled("-j1") == 2
    assert [project.value(name) for name in names] == [101, 102, 151, 122]

    header = project.root / "common.h"
    header.write_text(header.read_text().replace("100", "200"))
    assert project.compiled("-j1") == 6
    assert [project.value(name) for name in names] == [201, 202, 251, 222]


def test_a_header_that_the_batch_skipped_is_an_input(project):
    for name in "ab":
        project.write(f"{name}.h", "#ifndef H\n#define H\nenum { n = 1 };\n#endif\n")
        project.write(f"{name}.c", f'#include "{name}.h"\nint {name}(void) {{ return n; }}\n')
    project.manifest("*.c")
    project.build("-j1")
    assert not alone(project)
    project.write("b.h", "#ifndef H\n#define H\nenum { n = 2 };\n#endif\n")
    assert project.compiled("-j1") == 1
    assert (project.value("a"), project.value("b")) == (1, 2)


def test_a_header_that_comes_to_shadow_one_members_is_noticed(project):
    project.write("include/n.h", "#pragma once\nenum { n = 1 };\n")
    for name in "ab":
        project.write(f"{name}/k.c", f'#include "n.h"\nint {name}(void) {{ return n; }}\n')
    project.manifest("*/k.c", include_dirs=["include"])
    project.build("-j1")
    assert not alone(project)
    project.write("b/n.h", "enum { n = 2 };\n")
    assert project.compiled("-j1") == 1
    assert (project.value("a"), project.value("b")) == (1, 2)


@COMPILERS
@LANGUAGES
def test_headers_that_clash(tmp_path, compiler, language):
    twins = Twins(tmp_path, compiler)
    cases = CLASHES | (CPP_CLASHES if language == "cpp" else C_CLASHES)
    kernels, expected = [], {}
    for case, (a, b, sources, results) in cases.items():
        twins.write(f"{case}/a.h", a + "\n")
        twins.write(f"{case}/b.h", b + "\n")
        for n, (includes, expression) in enumerate(sources):
            symbol, path = f"{case}_{n}", f"{case}/{n}{SUFFIX[language]}"
            lines = [f'#include "{header}.h"' for header in includes]
            twins.write(
                path, "\n".join([*lines, f"{head(language, symbol)} {{ return {expression}; }}\n"])
            )
            kernels.append({"source": path, "defines": {"CASE": case}})
            expected[symbol] = [results[n]] * 2
    twins.manifest(kernels, link=["m"])
    assert twins.values(expected) == (expected, expected)


@LANGUAGES
def test_a_missing_include_is_not_made_good(project, language):
    for name, include in (("a", "#include <stdint.h>"), ("b", "#include <stddef.h>")):
        body = f"{head(language, name)} {{ return sizeof(int32_t); }}\n"
        project.write(name + SUFFIX[language], f"{include}\n{body}")
    project.manifest("*" + SUFFIX[language])
    assert f"b{SUFFIX[language]}:2" in project.kninja("build", "-j1", status=1).stderr


@COMPILERS
@LANGUAGES
def test_verify_compares_what_members_refer_to(project, compiler, language):
    use_compiler(project, compiler)
    write_families(project, language)
    project.build("-j1", env={"KNINJA_VERIFY": 1})
    assert not alone(project)
    assert project.value("max_2") == 122


def test_verify_finds_a_call_that_a_batch_changed(project):
    project.write("h.h", "static int one(void) { return 1; }\nstatic int two(void) { return 2; }\n")
    for name in "ab":
        project.write(f"{name}.c", f'#include "h.h"\nint {name}(void) {{ return one(); }}\n')
    project.manifest("*.c")
    fault = "for a; do case $a in *kninja.batch.c) sed -i '/int b/s/one/two/' $a;; esac; done"
    project.env["CC"] = str(project.wrapper("gcc", before=fault))
    said = project.kninja("build", "-j1", env={"KNINJA_VERIFY": 1}, status=1).stderr
    assert "b.c differs in a batch: 'b' refers to 'two' in the batch, and not alone" in said


def test_in_c_a_member_keeps_the_order_of_its_includes(project):
    project.write("scale.h", "int scale(double);\n")
    project.write("use.h", "static inline int use(void) { return scale(21); }\n")
    project.write("scale.c", "int scale(double x) { return 2 * x; }\n")
    for name, first, second in (("a", "use", "scale"), ("b", "scale", "use")):
        includes = f'#include "{first}.h"\n#include "{second}.h"\n'
        project.write(f"{name}.c", f"{includes}int {name}(void) {{ return use(); }}\n")
    project.manifest([{"source": "scale.c", "batch": "off"}, "*.c"], flags=["-std=gnu89", "-w"])
    project.build("-j1")
    assert project.value("b") == 42


@COMPILERS
def test_in_c_a_field_or_a_parameter_is_no_use_of_its_name(project, compiler):
    use_compiler(project, compiler)
    project.write("min.h", "static inline int min(int a, int b) { return a < b ? a : b; }\n")
    project.write("range.h", "struct range { float min, max; };\nint clamp(int min);\n")
    for name, headers in {"a": "min range", "b": "range min", "c": "range"}.items():
        includes = "".join(f'#include "{header}.h"\n' for header in headers.split())
        body = "sizeof(struct range)" if name == "c" else "min(7, sizeof(struct range))"
        project.write(f"{name}.c", f"{includes}int {name}(void) {{ return {body}; }}\n")
    project.manifest("*.c")
    project.build("-j1", env={"KNINJA_VERIFY": 1})
    assert not alone(project)
    assert [project.value(name) for name in "abc"] == [7, 7, 8]


@LANGUAGES
@pytest.mark.skipif(platform.machine() != "x86_64", reason="it needs the intrinsics of x86")
def test_stddef_means_the_same_under_the_intrinsics_target_pragma(project, language):
    use_compiler(project, "gcc")
    for name, first, second in (("a", "stddef", "x86gprintrin"), ("b", "x86gprintrin", "stddef")):
        body = f"{head(language, name)} {{ return sizeof(size_t) + sizeof(max_align_t); }}\n"
        project.write(
            name + SUFFIX[language], f"#include <{first}.h>\n#include <{second}.h>\n{body}"
        )
    project.manifest("*" + SUFFIX[language])
    project.build("-j1", env={"KNINJA_VERIFY": 1})
    assert not alone(project)
    assert [project.value("a"), project.value("b")] == [40, 40]


def test_a_header_that_is_included_twice_fails_as_it_does_alone(project):
    project.write("h.h", "struct s { int i; };\n")
    project.write("a.c", '#include "h.h"\nint a(void) { return 1; }\n')
    project.write("b.c", '#include "h.h"\n#include "h.h"\nint b(void) { return 1; }\n')
    project.manifest("*.c")
    assert "redefinition" in project.kninja("build", "-j1", status=1).stderr


def test_a_macro_in_a_pragma_has_each_members_own_value(project):
    use_compiler(project, "clang")
    project.write(
        "s.h", "#pragma pack(push, PACK)\nstruct s { char c; int i; };\n#pragma pack(pop)\n"
    )
    for name, packing in (("a", 1), ("b", 4)):
        project.write(f"{name}.h", f"#define PACK {packing}\n")
        includes = f'#include "{name}.h"\n#include "s.h"\n'
        project.write(f"{name}.c", f"{includes}int {name}(void) {{ return sizeof(struct s); }}\n")
    project.manifest("*.c")
    project.build("-j1")
    assert [project.value(name) for name in "ab"] == [5, 8]


def test_one_members_header_does_not_redirect_anothers_memset(project):
    project.write("a.h", 'void* memset(void*, int, unsigned long) __asm__("elsewhere");\n')
    project.write("a.c", '#include "a.h"\nint a(void) { return 1; }\n')
    project.write(
        "b.c",
        "static char bytes[64]; volatile int n = 64;\n"
        "int b(void) { for (int i = 0, m = n; i < m; i++) bytes[i] = 7; return bytes[n - 1]; }\n",
    )
    project.manifest("*.c")
    project.build("-j1")
    assert project.value("b") == 7
