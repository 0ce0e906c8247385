"""What is left of a batch after an edit has nothing of the kernel that was edited."""

import ctypes
import platform

import pytest

from batching import Twins, alone, use_compiler, values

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


def test_an_old_initialiser_does_not_count(project):
    project.write(
        "h.h",
        "template <class> struct Family { static int count; };\n"
        "template <class T> int Family<T>::count = 0;\n"
        "template <class> struct Id { static const int value; };\n"
        "template <class T> const int Id<T>::value = Family<void>::count++;\n",
    )
    project.manifest("*.cpp")
    for types in (["int", "float", "char"], ["int", "float", "int"]):
        for index, name in enumerate(types):
            body = f"return Id<{name}>::value >= 0 ? Family<void>::count : -1;"
            project.write(
                f"k{index}.cpp", f'#include "h.h"\nextern "C" int k{index}() {{ {body} }}'
            )
        project.build("-j1")
        assert project.value_elsewhere("k0") == len(set(types))


@pytest.mark.parametrize(
    ("header", "declaration"),
    [
        (
            "template <class T> T twice(T x) { return 2 * x; }\ntemplate int twice<int>(int);",
            "template <class T> T twice(T);",
        ),
        ("inline __attribute__((used)) int twice(int x) { return 2 * x; }", "int twice(int);"),
    ],
)
def test_what_a_header_defines_for_other_files_outlasts_a_cut(project, header, declaration):
    project.write("h.h", header + "\n")
    project.write("user.cpp", f'{declaration}\nextern "C" int user() {{ return twice(21); }}\n')
    for name in "abc":
        project.write(f"{name}.cpp", f'#include "h.h"\nint {name}() {{ return 1; }}\n')
    for kernels in (["a.cpp", "b.cpp", "c.cpp"], ["a.cpp", "b.cpp"]):
        project.manifest([{"source": "user.cpp", "batch": "off"}, *kernels])
        project.build("-j1")
        assert project.value_elsewhere("user") == 42


def test_another_file_can_use_a_variants_instance(project):
    project.write(
        "k.cpp",
        "template <int M> __attribute__((noinline)) int impl() { return M; }\n"
        'extern "C" int k() { return impl<N>(); }\n',
    )
    project.write(
        "user.cpp", 'template <int> int impl();\nextern "C" int u() { return impl<2>(); }'
    )
    variants = {"source": "k.cpp", "entry": "k", "variants": {"N": [1, 2]}}
    project.manifest([variants, {"source": "user.cpp", "batch": "off"}])
    project.build("-j1")
    assert list(alone(project)) == ["user.cpp"]
    assert project.value_elsewhere("u") == 2


def test_a_prototype_inside_a_function_serves_no_other_member(tmp_path):
    twins = Twins(tmp_path, "clang")
    twins.write("a.c", "int a(void) { int scale(float); return scale(2); }\n")
    twins.write("b.c", "int b(void) { return scale(1, 21); }\n")
    twins.write("scale.c", "int scale(int unused, int x) { return 2 * x; }\n")
    twins.manifest([{"source": "scale.c", "batch": "off"}, "*.c"], flags=["-std=gnu89"])
    batched, unbatched = twins.values(["b"])
    assert batched == unbatched == {"b": [42, 42]}


def test_a_refused_members_header_is_not_left_in_the_batch(project):
    for name in "ab":
        project.write(f"{name}.cpp", f"int {name}() {{ return 1; }}\n")
    project.write(
        "c.cpp",
        '#include "c.h"\nstruct V {}; int operator+(V, V);\nextern "C" int c() { return twice(); }',
    )
    project.manifest("*.cpp", flags=["-O0"])
    for value in (1, 10):
        project.write(
            "c.h",
            f"inline int base() {{ return {value}; }} static int twice() {{ return 2 * base(); }}",
        )
        project.build("-j1")
        assert list(alone(project)) == ["c.cpp"]
        assert project.value_elsewhere("c") == 2 * value


def test_a_prototype_inside_a_function_keeps_its_linkage(project):
    project.write("a.cpp", "int a() { int outside(int); return outside(1); }\n")
    project.write("b.cpp", 'extern "C" int b() { int outside(int); return outside(1); }\n')
    project.write("defined.cc", "int outside(int) { return 5; }\n")
    project.write("defined.c", "int outside(int x) { return 7; }\n")
    project.manifest([{"source": "defined.cc", "batch": "off"}, "defined.c", "*.cpp"])
    project.build("-j1")
    assert project.value_elsewhere("b") == 7


@pytest.mark.parametrize("batch", ["auto", "off"])
def test_a_variable_that_points_to_code_is_one_for_all_kernels(project, batch):
    project.write(
        "h.h",
        "inline void quiet() {}\ninline struct Config { void (*log)(); int n; } config{quiet, 1};",
    )
    project.write("a.cpp", '#include "h.h"\nextern "C" int a() { return config.n = 8; }\n')
    project.write("b.cpp", '#include "h.h"\nextern "C" int b() { return config.n; }\n')
    project.manifest("*.cpp", isa="native", batch=batch)
    project.build("-j1")
    assert values(project, ["a", "b"]) == {"a": [8, 8], "b": [8, 8]}


def test_variants_share_a_headers_variable_that_is_named_like_their_function(project):
    project.write(
        "h.h",
        "#define CHECK(c) static_assert(c)\nstruct Stats { static inline int count; };\n"
        "inline int bump() { return ++Stats::count; }\n",
    )
    project.write(
        "k.cpp",
        '#include "h.h"\nCHECK(N > 0);\nstatic int count() { return bump(); }\n'
        'extern "C" int k() { return count(); }\n',
    )
    project.manifest([{"source": "k.cpp", "entry": "k", "variants": {"N": [1, 2]}}], batch="off")
    project.build()
    assert values(project, ["k_1", "k_2"]) == {"k_1": [1, 3], "k_2": [2, 4]}


def test_a_member_that_asks_for_a_file_through_a_headers_macro(project):
    project.write("src/h.h", "#define ASK(name) __has_include(name)\n#define HAS(name) ASK(name)\n")
    project.write("src/a.c", '#include "h.h"\nint a(void) { return 0; }\n')
    project.write(
        "src/b.c",
        '#include "h.h"\nint b(void) {\n#if HAS("extra.h")\nreturn 2;\n#endif\nreturn 1; }\n',
    )
    project.manifest("src/*.c")
    for value in (1, 2):
        project.build("-j1")
        assert project.value("b") == value
        project.write("src/extra.h", "")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_members_own_template_goes_when_it_is_cut_out(project, compiler):
    use_compiler(project, compiler)
    template = "template <int N> __attribute__((noinline)) int f() {{ return N * {}; }}\n"
    caller = 'extern "C" int k1() { return f<1>(); }\n'
    project.write("k0.cpp", FIRST)
    project.write("f.h", template.format(20))
    project.manifest("*.cpp")
    for start, value in ((template.format(10), 10), ('#include "f.h"\n', 20)):
        project.write("k1.cpp", start + caller)
        project.build("-j1")
        assert "k0.cpp" not in alone(project)
        assert project.value_elsewhere("k1") == value


def test_no_member_guesses_at_anothers_virtual_function(project):
    use_compiler(project, "gcc")
    project.write("op.h", "#pragma once\nstruct Op { virtual int apply(int) const = 0; };\n")
    project.write(
        "k0.cpp",
        '#include "scale.h"\nint run(const Op&);\nextern "C" int k0() { return run(Scale()); }\n',
    )
    project.write("k1.cpp", '#include "op.h"\nint run(const Op& op) { return op.apply(10); }\n')
    project.manifest("*.cpp")
    for factor in (2, 3):
        project.write(
            "scale.h",
            '#include "op.h"\n'
            f"struct Scale : Op {{ int apply(int x) const {{ return x * {factor}; }} }};\n",
        )
        project.build("-j1")
        assert project.value_elsewhere("k0") == 10 * factor


def test_a_flag_that_keeps_inline_functions_holds_after_a_kernel_is_removed(project):
    use_compiler(project, "gcc")
    project.write("h.h", 'extern "C" inline int version() { return 7; }\n')
    for name in "abc":
        project.write(f"{name}.cpp", f'#include "h.h"\nint {name}() {{ return 1; }}\n')
    for kernels in ("*.cpp", "[ab].cpp"):
        project.manifest(kernels, flags=["-fkeep-inline-functions"])
        project.build("-j1")
        assert project.value_elsewhere("version") == 7


TEAM = """
    int size = 0;
    #pragma omp parallel num_threads(threads) reduction(+ : size)
    size += 1;
    return size;
"""


@pytest.mark.parametrize(
    ("header", "body"), [("", TEAM), (f"static inline int team(void) {{{TEAM}}}", "return team();")]
)
def test_a_name_that_only_a_pragma_mentions(project, header, body):
    use_compiler(project, "gcc")
    project.write("h.h", f"extern const int threads;\n{header}\n")
    project.write("b.c", f'#include "h.h"\nint b(void) {{{body}}}\n')
    project.manifest("*.c", flags=["-fopenmp"])
    for threads in (2, 3):
        project.write("a.c", f'#include "h.h"\nconst int threads = {threads};\n')
        project.build("-j1")
        assert project.value_elsewhere("b") == threads


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_a_name_that_only_assembly_mentions(project):
    project.write("a.c", "static const int table[] = {1, 2};\nint a(int i) { return table[i]; }\n")
    project.write("b.c", 'int b(void) { int r; asm("movl table(%%rip), %0" : "=r"(r)); return r; }')
    project.write("table.c", '__attribute__((visibility("hidden"))) const int table[] = {7, 8};\n')
    project.manifest([{"source": "table.c", "batch": "off"}, "*.c"])
    project.build("-j1")
    assert project.value_elsewhere("b") == 7


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_member_that_is_cut_out_leaves_no_type_that_it_catches(project, compiler):
    use_compiler(project, compiler)
    project.write("h.h", "struct Error { virtual ~Error(); };\nvoid raise(int);\n")
    project.write("raise.cc", "void raise(int x) { throw x; }\n")
    project.write("error.cc", '#include "h.h"\nError::~Error() {}\n')
    for name, caught in (("a", "int"), ("b", "Error&")):
        body = f"try {{ raise(1); }} catch ({caught}) {{ return 5; }} return 0;"
        project.write(f"{name}.cpp", f'#include "h.h"\nextern "C" int {name}() {{ {body} }}\n')
    for others, kernels in (("*.cc", "*.cpp"), ("raise.cc", "a.cpp")):
        project.manifest([{"source": others, "batch": "off"}, kernels])
        project.build("-j1")
        assert project.value_elsewhere("a") == 5
