"""Shared prefixes behind kninja-cc. call() compares each result with the plain call's."""

import json
import os
import random
import re
import shutil

import pytest

from calls import call, through, value
from foreign_builds import wrap
from harness import need
from heavy_header import HEAVY

compilers = pytest.mark.parametrize("compiler", ["gcc", "clang", "clang-19"])
SHARED = "compiled, prefix"
COUNT = 6
# A header that begins so is in the prefix whole, or not at all.
BEHIND_CODE = "extern int first_code;\n#include <heavy.h>\n"


def guarded(text, name):
    return f"#ifndef {name}\n#define {name}\n{text}\n#endif\n"


@pytest.fixture
def tree(project):
    project.env["KNINJA_PRECOMPILE"] = None
    project.write("include/heavy.h", guarded(HEAVY, "HEAVY_H"))
    return project


def write_sources(project, text, suffix="c"):
    """`@` stands for each one's number."""
    names = [f"src/k{i}.{suffix}" for i in range(COUNT)]
    for i, name in enumerate(names):
        project.write(name, text.replace("@", str(i)))
    return names


def compile_all(project, compiler, names, *flags, how=call, **options):
    flags = ["-Iinclude", "-fPIC", "-O1", "-MD", *flags]
    return [
        how(project, need(compiler), *flags, "-c", name, "-o", "k.o", **options) for name in names
    ]


def prefixes_made(project):
    return json.loads(project.kninja("cache", "stats", "--json").stdout)["calls"]["prefixes"][
        "made"
    ]


def large_blobs(project):
    return [path for path in project.cache.glob("v1/blobs/*/*") if path.stat().st_size > 1 << 19]


@compilers
def test_it_is_made_used_and_tracked(tree, compiler):
    tree.write("second/v.h", "#pragma once\nenum { v = 10 };\n")
    names = write_sources(tree, "#include <v.h>\n#include <heavy.h>\nint k(void) { return v + @; }")
    flags = ["-Ifirst", "-Isecond"]
    assert compile_all(tree, compiler, names, *flags) == ["compiled"] + [SHARED] * 5
    assert [value(tree, "k.o"), prefixes_made(tree)] == [15, 1]
    for header, number in (("second/v.h", 20), ("first/v.h", 30)):
        tree.write(header, f"#pragma once\nenum {{ v = {number} }};\n")
        assert compile_all(tree, compiler, names, *flags) == [SHARED] * 6
        assert value(tree, "k.o") == number + 5
    tree.write(names[0], "#include <v.h>\n#include <heavy.h>\nint k(void) { return -v; }")
    assert [*compile_all(tree, compiler, names[:1], *flags), value(tree, "k.o")] == [SHARED, -30]
    assert list((tree.base / "tmp").iterdir()) == []


def test_the_time_saved_counts_only_once_it_has_repaid(tree):
    names = write_sources(tree, "#include <heavy.h>\nint k(void) { return @; }")
    has_saved = []
    for part in (names[:3], names[3:]):
        compile_all(tree, "gcc", part, how=through)
        stats = json.loads(tree.kninja("cache", "stats", "--json").stdout)
        has_saved.append(stats["calls"]["saved_ms"] > 0)
    assert [prefixes_made(tree), *has_saved] == [1, False, True]


def test_a_clang_that_is_configured_with_flags_for_the_linker(tree):
    """conda-forge's is, by a file beside it."""
    clang = tree.base / "bin/clang"
    clang.parent.mkdir()
    real = os.path.realpath(need("clang-19"))
    shutil.copy(real, clang)
    (tree.base / "lib").symlink_to(os.path.dirname(real) + "/../lib")
    clang.with_suffix(".cfg").write_text("-Qunused-arguments -Wl,-rpath,/nowhere\n")
    names = write_sources(tree, "#include <heavy.h>\nint k(void) { return @; }")
    assert compile_all(tree, clang, names[:3])[-1] == SHARED


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_the_standard_library_behind_a_header_of_each_sources_own(tree, compiler):
    for i in range(COUNT):
        own = f"#pragma once\n#include <map>\n#include <regex>\nstruct Own {{ int v = {i}; }};\n"
        tree.write(f"src/k{i}.h", own)
    text = """
        #include "k@.h"
        extern "C" int k() { return std::map<std::string, Own>()["a"].v; }
        """
    outcomes = compile_all(tree, compiler, write_sources(tree, text, "cpp"))
    assert [outcomes[-3:], value(tree, "k.o")] == [[SHARED] * 3, 5]


@compilers
def test_only_a_macro_that_the_headers_look_at_splits_them(tree, compiler):
    tree.write("include/v.h", guarded("#define PASTE(a, b) a##b\nenum { v = PASTE(SE, EN) };", "V"))
    text = "#include <v.h>\n#include <heavy.h>\nint k(void) { return 10 * v + UNSEEN; }"
    names = write_sources(tree, text)
    for i, name in enumerate(names):
        compile_all(tree, compiler, [name], "-DSEEN=1", f"-DUNSEEN={i}")
    assert value(tree, "k.o") == 15
    compile_all(tree, compiler, names, "-DSEEN=2", "-DUNSEEN=0")
    assert value(tree, "k.o") == 20

    names = write_sources(tree, "#include <heavy.h>\nint k(void) { return UNSEEN + 0 * @; }")
    outcomes = [compile_all(tree, compiler, [n], "-O2", f"-DUNSEEN={n[5]}")[0] for n in names]
    assert [outcomes[-3:], value(tree, "k.o")] == [[SHARED] * 3, 5]


@pytest.mark.parametrize(("built", "used"), [(COUNT, COUNT), (3, 0)])
def test_ninja_says_beforehand_whether_one_would_repay(tree, built, used):
    names = write_sources(tree, "#include <heavy.h>\nint k(void) { return @; }")
    edges = [f"build {name}.o: cc {name}" for name in names]
    rule = "rule cc\n  command = gcc -Iinclude -c $in -o $out"
    tree.write("graph.ninja", "\n".join([rule, *edges, ""]))
    targets = [f"{name}.o" for name in names[:built]]
    run = wrap(tree, "ninja", "-j1", "-f", "graph.ninja", *targets)
    assert run.report["prefixes"] == {"made": min(used, 1), "used": used}
    assert value(tree, targets[-1]) == built - 1


def test_so_does_a_compilation_database(tree):
    names = write_sources(tree, "#include <heavy.h>\nint k(void) { return @; }")
    entries = [
        {"directory": ".", "file": name, "command": f"gcc -Iinclude -c {name}"} for name in names
    ]
    tree.write("calls.json", json.dumps(entries))
    report = json.loads(tree.kninja("build", "calls.json", "-j1", "--json").stdout)
    assert [report["prefixes"], value(tree, "k5.o")] == [{"made": 1, "used": COUNT}, 5]


@compilers
@pytest.mark.parametrize("again", ["", "#ifdef SEEN\n#define AGAIN\n#endif"])
def test_a_repeated_include_splits_them_only_if_it_does_something(tree, compiler, again):
    tree.write("include/small.h", f"{again}\n#define SEEN\n#include <assert.h>\n")
    code = "#include <heavy.h>\n#ifdef AGAIN\nint again;\n#endif\nint k(void) { return @; }"
    names = write_sources(tree, "#include <small.h>\n" * 3 + code)
    for name in names[:3]:
        tree.write(name, "#include <small.h>\n" + code.replace("@", name[5]))
    outcomes = compile_all(tree, compiler, names)
    assert again or [outcomes[1:], prefixes_made(tree)] == [[SHARED] * 5, 1]


def test_none_is_made_that_would_not_repay(tree):
    light = write_sources(tree, "#include <stddef.h>\nint k(void) { return @; }")
    tree.write("alone/k.c", "#include <heavy.h>\nint k(void) { return 1; }")
    assert set(compile_all(tree, "gcc", [*light, "alone/k.c"])) == {"compiled"}
    assert large_blobs(tree) == []


# The header that follows the heavy one, what comes before both, and the source's code.
HAZARDS = {
    "target pragma": (
        "#include <immintrin.h>",
        '#pragma GCC target("avx2,fma")',
        "int k(void) {\n#ifdef __AVX2__\nreturn 1;\n#endif\nreturn 2; }",
    ),
    "visibility left in force": ("#pragma GCC visibility push(default)", "", "int k(void);"),
    "packing left in force": ("#pragma pack(1)", "", "int k = sizeof(struct { char c; int i; });"),
    "packing pushed": ("#pragma pack(push, 2)", "", "int k = sizeof(struct { char c; int i; });"),
    "optimisation left in force": ('#pragma GCC optimize("O0")', "", "int k(int x) { return x; }"),
    "contraction": ("#pragma STDC FP_CONTRACT OFF", "", "float k(float x) { return x * x + x; }"),
    "_Pragma": ('_Pragma("pack(1)")', "", "int k = sizeof(struct { char c; int i; });"),
    "weak pragma": ("#pragma weak k", "", "int k(void) { return 1; }"),
    "counter": ("enum { first = __COUNTER__ };", "", "int k = __COUNTER__;"),
    "include level": ("static const int level = __INCLUDE_LEVEL__;", "", "int k = sizeof(level);"),
    "base file": ("static const char base[] = __BASE_FILE__;", "", "const char* k = base;"),
    "file name": ("static const char file[] = __FILE__;", "", "const char* k = file;"),
    "saved macro": (
        '#define M 1\n#pragma push_macro("M")\n#undef M\n#define M 2',
        "",
        '#pragma pop_macro("M")\nint k = M;',
    ),
    "macro undone": ("#undef M\n#define N 3", "#define M 1", "#ifdef M\nint k;\n#endif"),
    "option undone": ("#undef NDEBUG", "", "#include <assert.h>\nvoid k(int x) { assert(x); }"),
    "option changed": ("#undef LEVEL\n#define LEVEL 2", "", "int k = LEVEL;"),
    "option overruled": ("#define FEATURE", "", "#ifdef FEATURE\nint k;\n#endif"),
    "warning": ('#warning "old header"', "", "int k;"),
    "unused function": ("static int unused(void) { return 1; }", "", "int k;"),
    "warning off": (
        '#pragma GCC diagnostic ignored "-Wunused-variable"',
        "",
        "void k(void) { int unused; }",
    ),
    "warning made an error": (
        '#pragma GCC diagnostic error "-Wunused-variable"',
        "",
        "void k(void) { int unused; }",
    ),
    "note in a header": ("int old(void) __attribute__((deprecated));", "", "int (*k)(void) = old;"),
    "poison": ("#pragma GCC poison k", "", "int k;"),
    "assembly": ('__asm__(".globl marker\\nmarker: .byte 1");', "", "int k;"),
    "ident": ('#ident "made here"', "", "int k;"),
    "variables": ("int b = 2; static int a = 1; int* p = &a; int c;", "", "int k = 3;"),
}


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
@pytest.mark.parametrize("hazard", HAZARDS)
def test_what_a_precompiled_header_could_change(tree, compiler, hazard):
    header, before, code = HAZARDS[hazard]
    tree.write("src/hazard.h", guarded(f"{BEHIND_CODE}\n{header}", "HAZARD_H"))
    text = f'{before}\n#include "hazard.h"\n{code}\nint number = @;\n'
    flags = ["-Wall", "-fvisibility=hidden", "-DNDEBUG", "-DLEVEL=1", "-UFEATURE"]
    outcomes = compile_all(tree, compiler, write_sources(tree, text)[:3], *flags)
    assert all(outcome.startswith("compiled") for outcome in outcomes)


@pytest.mark.parametrize("header", ["", "#if __COUNTER__\n#endif\n"])
def test_gcc_carries_the_counter_on_from_a_prefix(tree, header):
    counted = guarded("#include <heavy.h>\nenum { first = __COUNTER__ };", "COUNTED_H")
    tree.write("include/counted.h", f"{counted}\n{header}")
    text = "#include <counted.h>\nint k(void) { return __COUNTER__ * 10 + @; }\n"
    outcome = compile_all(tree, "gcc", write_sources(tree, text))[-1]
    assert value(tree, "k.o") == (25 if header else 15)
    assert header or outcome == SHARED


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_header_with_no_guard_is_read_once(tree, compiler):
    tree.write("include/list.h", "#ifdef ONCE\n#define TWICE\n#endif\n#define ONCE\n")
    text = """
        #include <heavy.h>
        #include <list.h>
        #ifndef TWICE
        int k(void) { return @; }
        #endif
        """
    assert [compile_all(tree, compiler, write_sources(tree, text))[-1], value(tree, "k.o")] == [
        SHARED,
        5,
    ]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_headers_variables_are_initialised_in_order(tree, compiler):
    header = """
        int next();
        #include <heavy.h>
        template <class T> struct Late { static int v; };
        template <class T> int Late<T>::v = next();
        static int a = next() + Late<int>::v;
        inline int b = next();
        static int c = next();
        """
    tree.write("include/order.h", guarded(header, "ORDER_H"))
    text = "#include <order.h>\nint d = next();\nint k() { return a + b + c + @; }"
    compile_all(tree, compiler, write_sources(tree, text, "cpp"), "-std=c++17")


@pytest.mark.parametrize("include", ["#include <b/api.h>", "#include B"])
def test_a_header_with_the_text_of_one_in_the_prefix_is_still_read(tree, include):
    for name in "ab":
        path = tree.write(f"include/{name}/api.h", '#pragma once\n#include "own.h"\n')
        tree.write(f"include/{name}/own.h", f"#define HAS_{name} 1\n")
    os.utime(path, (0, 0))
    tree.write("include/heavy.h", guarded(HEAVY + "#define B <b/api.h>", "HEAVY_H"))
    text = f"#include <a/api.h>\n#include <heavy.h>\nint x@;\n{include}\n"
    names = write_sources(tree, text + "#ifdef HAS_b\nint k@(void) { return @; }\n#endif\n")
    compile_all(tree, "gcc", names)
    tree.manifest(names, include_dirs="include", batch="off")
    tree.build("-j1")
    assert [tree.value(f"k{i}") for i in range(COUNT)] == list(range(COUNT))


@pytest.mark.parametrize(
    ("compiler", "header", "code", "is_absolute"),
    [
        ("clang++-19", "class W { int a, b; int f(); };", "int W::f() { return a; }", True),
        (
            "clang++-19",
            "struct S { struct {} u; };\n"
            "template <class> int size() { return sizeof(__PRETTY_FUNCTION__); }",
            "int k = size<decltype(S::u)>();",
            False,
        ),
        ("clang-19", "static const char file[] = __FILE__;", "const char* k = file;", False),
    ],
)
def test_what_clang_loses_or_respells(tree, compiler, header, code, is_absolute):
    tree.write("lib/own.h", guarded(BEHIND_CODE + header, "OWN_H"))
    text = f"#include <lib/own.h>\n{code}\nint number = @;\n"
    names = write_sources(tree, text, "cpp" if "++" in compiler else "c")
    link = tree.base / "link"
    link.symlink_to(tree.root)
    flags = ["-Wall", f"-I{tree.root if is_absolute else '.'}"]
    compile_all(tree, compiler, names[:3], *flags, env={"PWD": link})


@compilers
def test_errors_are_the_plain_compilers(tree, compiler):
    names = write_sources(tree, "#include <heavy.h>\nint k(void) { return @; }")
    compile_all(tree, compiler, names)
    (tree.root / "k.o").unlink()
    tree.write(names[0], "#include <heavy.h>\nlong heavy_function;")
    assert compile_all(tree, compiler, names[:1]) == ["compiled, failed"]


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_debug_information_is_as_good(tree, compiler):
    header = BEHIND_CODE + "struct pair { int a, b; };\n"
    header += "static inline int first(struct pair* p) { return p->a; }"
    tree.write("src/pair.h", guarded(header, "PAIR_H"))
    names = write_sources(tree, '#include "pair.h"\nint k(struct pair* p) { return first(p) + @; }')
    verify = {"KNINJA_VERIFY": "1"}
    for given, _ in compile_all(tree, compiler, names[:-1], "-g", "-O0", how=through, env=verify):
        assert given.status == 0, given.err

    def debugged():
        questions = ["ptype struct pair", "list first", "list k", "info scope k"]
        words = [word for question in questions for word in ("-ex", question)]
        return tree.run(need("gdb"), "-batch", *words, tree.root / "k.o", cwd=tree.base).output

    assert compile_all(tree, compiler, names[-1:], "-g", "-O0", how=through)[0][1] == SHARED
    ours = debugged()
    tree.run(compiler, "-Iinclude", "-fPIC", "-g", "-c", names[-1], "-o", "k.o")
    assert ours == debugged()
    assert re.search(r"int b;.*return p->a.*return first", ours, re.DOTALL)


def test_damage_the_switch_and_the_size_cap(tree):
    names = write_sources(tree, "#include <heavy.h>\nint k(void) { return @; }")
    compile_all(tree, "gcc", names[:3])
    (blob,) = large_blobs(tree)
    with blob.open("r+b") as file:
        file.seek(blob.stat().st_size // 2)
        file.write(b"damage")
    compile_all(tree, "gcc", names[3:])
    assert compile_all(tree, "gcc", names[2:3], env={"KNINJA_PRECOMPILE": "0"}) == ["compiled"]

    tree.env["KNINJA_CACHE_MAX_SIZE"] = "1M"
    tree.kninja("cache", "gc")
    assert set(compile_all(tree, "gcc", names, "-O2")) == {"compiled"}
    assert large_blobs(tree) == []


def random_directive(rng, headers):
    macro = rng.choice("ABC")
    include = f'#include "{rng.choice(headers)}"' if headers else ""
    return rng.choice(
        [
            include,
            include,
            f"#undef {macro}",
            f"#undef {macro}\n#define {macro} {rng.randrange(9)}",
            f"#ifndef {macro}\n#define {macro} {rng.randrange(9)}\n#endif",
            f"#if {macro} > 3\n{include}\n#else\n#undef {rng.choice('ABC')}\n#endif",
        ]
    )


@pytest.mark.parametrize("seed", range(8))
def test_random_headers(tree, seed):
    rng = random.Random(seed)
    headers = []
    for i in range(4):
        lines = [random_directive(rng, headers) for _ in range(rng.randrange(4))]
        lines.insert(rng.randrange(len(lines) + 1), "#include <heavy.h>")
        text = "\n".join(lines) + "\n"
        code = f"#if A > 3\nint in_{i} = A;\n#endif\n"
        forms = [text, f"#pragma once\n{text}{code}", guarded(text + code, f"H{i}")]
        headers.append(f"h{i}.h")
        tree.write(f"src/h{i}.h", rng.choice(forms))
    start = [random_directive(rng, headers) for _ in range(3)] + ['#include "h3.h"']
    uses = [f"#ifdef {macro}\nint has_{macro} = {macro};\n#endif" for macro in "ABC"]
    names = write_sources(tree, "")
    for name in names:
        own = [random_directive(rng, headers) for _ in range(rng.randrange(2))]
        tree.write(name, "\n".join(start + own + uses) + "\n")
    compile_all(tree, ["gcc", "clang"][seed % 2], names)
