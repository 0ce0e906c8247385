"""What is left of a batch after an edit has nothing of the kernel that was edited."""

import platform

import pytest

from batching import use_compiler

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
