"""What is left of a batch after an edit has nothing of the kernel that was edited."""

import ctypes
import platform

import pytest

from batching import alone, use_compiler

FIRST = 'extern "C" int k0() { return 1; }\n'


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_an_old_initialiser_does_not_run(project, compiler):
    use_compiler(project, compiler)
    project.write("k0.cpp", FIRST)
    project.manifest("*.cpp")
    for check in ("if (zero == 0) __builtin_trap();", ""):
        project.write(
            "k1.cpp",
            f"static volatile int zero; static int v = [] {{ {check} return 20 + zero; }}();\n"
            'extern "C" int k1() { return v; }\n',
        )
        project.build("-j1")
    assert project.value_elsewhere("k1") == 20


def test_an_old_initialiser_keeps_no_old_inline_code(project):
    project.write("a.h", "enum { other };\n")
    project.write("k0.cpp", '#include "a.h"\n' + FIRST)
    project.write("k1.cpp", '#include "b.h"\nextern "C" int k1() { return Table<int>::n; }\n')
    project.manifest("*.cpp")
    for value in (4, 5):
        project.write(
            "b.h",
            f"inline int calculate() {{ volatile int n = {value}; return n; }}\n"
            "template <class T> struct Table { static int n; };\n"
            "template <class T> int Table<T>::n = calculate();\n",
        )
        project.build("-j1")
        assert project.value_elsewhere("k1") == value


def test_a_headers_weak_definition_outlasts_an_edit(project):
    project.write("h.h", "__attribute__((weak)) int tune(void) { return 4; }\n")
    project.write("user.c", "int tune(void);\nint user(void) { return tune(); }\n")
    project.write("a.c", '#include "h.h"\nint a(void) { return 1; }\n')
    project.manifest([{"source": "user.c", "batch": "off"}, "*.c"])
    for include in ('#include "h.h"', ""):
        project.write("b.c", f"{include}\nint b(void) {{ return 2; }}\n")
        project.build("-j1")
        assert project.value_elsewhere("user") == 4


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_a_header_behind_a_target_pragma_is_an_input(project):
    use_compiler(project, "gcc")
    project.write("target.h", '#pragma GCC target("sse4.2")\n')
    project.write("simd.h", '#ifdef __SSE4_2__\n#include "wide.h"\n#endif\n')
    project.write("a.c", '#include "target.h"\nint a(void) { return 1; }\n')
    project.write("b.c", '#include "target.h"\n#include "simd.h"\nint b(void) { return W; }\n')
    project.manifest("*.c")
    for width in (8, 16):
        project.write("wide.h", f"#define W {width}\n")
        project.build("-j1")
        assert project.value("b") == width


def test_a_macro_that_is_both_a_flag_and_one_kernels_own(project):
    project.write("a.c", "int a(void) { return 0; }\n")
    project.write("b.c", "#ifdef WIDE\n#pragma pack(1)\n#endif\nint b(void) { return 1; }\n")
    project.write("c.c", "struct s { char c; int i; };\nint c(void) { return sizeof(struct s); }\n")
    project.manifest([{"source": "a.c", "defines": {"WIDE": 1}}, "*.c"], flags=["-DWIDE"])
    project.build("-j1")
    assert project.value("c") == 8


# The header that only the second kernel has, before and after an edit, and that kernel's body.
CUT_OUT = {
    "thread_local": (
        "inline thread_local int seed = 1;",
        "inline thread_local int seed = 2;",
        "return seed;",
    ),
    "set_on_load": (
        "struct Own { static int make() { return 1; } };",
        "struct Own { static int make() { return 2; } };",
        "return Table<Own>::n;",
    ),
    "type_information": (
        "struct Base {}; struct Oops {};",
        "struct Base {}; struct Oops : Base {};",
        "try { throw Oops(); }\ncatch (Base&) { return 2; } catch (Oops&) {} return 1;",
    ),
}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("case", CUT_OUT)
def test_a_member_that_is_cut_out_leaves_no_definition(project, compiler, case):
    use_compiler(project, compiler)
    *headers, body = CUT_OUT[case]
    project.write(
        "h.h",
        "template <class T> struct Table { static int n; };\n"
        "template <class T> int Table<T>::n = T::make();\n",
    )
    project.write("k0.cpp", '#include "h.h"\n' + FIRST)
    project.write("k1.cpp", f'#include "h.h"\n#include "b.h"\nextern "C" int k1() {{ {body} }}\n')
    project.manifest("*.cpp", flags=["-O0", "-w"])
    for value, header in enumerate(headers, 1):
        project.write("b.h", header + "\n")
        project.build("-j1")
        assert case == "set_on_load" or "k0.cpp" not in alone(project)
        assert project.value_elsewhere("k1") == value


def test_a_prototype_inside_a_headers_function(project):
    use_compiler(project, "clang")
    project.write("h.h", "static inline int twice(void) { int base(void); return 2 * base(); }\n")
    project.write("b.c", '#include "h.h"\nint b(void) { return twice(); }\n')
    project.manifest("*.c")
    for value in (1, 5):
        project.write("a.c", f'#include "h.h"\nint base(void) {{ return {value}; }}\n')
        project.build("-j1")
        assert project.value("b") == 2 * value


@pytest.mark.parametrize("word", ['__attribute__((visibility("hidden")))', "__thread"])
def test_a_member_that_is_cut_out_leaves_no_import(project, word):
    project.write("k0.c", "int k0(void) { return 0; }\n")
    project.manifest("*.c", link=["-fuse-ld=bfd"])
    for written in (word, ""):
        project.write("k1.c", f"extern {written} int n;\nint k1(void) {{ return n; }}\n")
        project.write("k2.c", f"{written} int n = 3;\n")
        project.build("-j1")
    assert ctypes.c_int.in_dll(project.load(), "n").value == project.value("k1") == 3
