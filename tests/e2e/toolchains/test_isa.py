"""ISAs: their flags and macros, lists that are chosen among on load, cross builds, and OpenMP."""

import platform
from pathlib import Path

import pytest

from harness import need

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 machine")

CPU = set(Path("/proc/cpuinfo").read_text().split())
NEHALEM = ["qemu-x86_64", "-cpu", "Nehalem"]
HASWELL = ["qemu-x86_64", "-cpu", "Haswell-noTSX"]
LEVEL = """
    #if defined(CPU_CAPABILITY_AMX) && defined(__AMX_TILE__)
    #define LEVEL 4
    #elif defined(CPU_CAPABILITY_AVX512) && defined(__AVX512BW__)
    #define LEVEL 3
    #elif defined(CPU_CAPABILITY_AVX2) && defined(__FMA__)
    #define LEVEL 2
    #elif defined(CPU_CAPABILITY_SVE256) && __ARM_FEATURE_SVE_BITS == 256
    #define LEVEL 7
    #elif defined(CPU_CAPABILITY_SVE) && defined(__ARM_FEATURE_SVE)
    #define LEVEL 6
    #elif defined(CPU_CAPABILITY_NEON)
    #define LEVEL 5
    #else
    #define LEVEL 1
    #endif
    """
# Each of these has one name in every build, and the build's own level in its code or its state.
SHARED = """
    #include "level.h"
    #define APART __attribute__((noinline))
    APART inline int by_inline() { volatile int level = LEVEL; return level; }
    template <class T> APART T by_template() { volatile T level = LEVEL; return level; }
    struct Base { virtual int level() const { return LEVEL; } virtual ~Base() = default; };
    APART inline int by_vtable() { Base base; Base* volatile p = &base; return p->level(); }
    """
BEST_HERE = 3 if {"avx512dq", "avx512vl", "avx512bw"} <= CPU else 2 if "avx2" in CPU else 1


def program(project, kernels, call, **options):
    """A library, and a program that prints what the expression `call` gives."""
    project.write("level.h", LEVEL)
    project.write("shared.h", SHARED)
    names = sorted({word for word in call.replace("()", " ").split() if word.isidentifier()})
    project.write(
        "main.c",
        f"#include <stdio.h>\nint {', '.join(name + '(void)' for name in names)};\n"
        f'int main(void) {{ printf("%d", {call}); }}',
    )
    project.libraries(
        ops={"kernels": kernels, **options},
        app={"kind": "executable", "kernels": "main.c", "link": "ops"},
    )


def printed(project, *emulator, **env):
    return int(project.run(*emulator, project.out / "bin/app", env=env).stdout)


def level_kernel(name):
    return {
        "name": name,
        "language": "c",
        "code": f'#include "level.h"\nint {name}(void) {{ return LEVEL; }}',
    }


def test_each_isa_gives_its_flags_and_macros(project):
    kernels = [
        {**level_kernel(isa), "isa": isa} for isa in ("baseline", "avx2", "avx512", "amx", "native")
    ]
    program(project, kernels, "baseline() * 1000 + avx2() * 100 + avx512() * 10 + amx()")
    project.build()
    assert printed(project) == 1234
    assert project.value("native") == (4 if "amx_tile" in CPU else BEST_HERE)


@pytest.mark.parametrize(
    ("compiler", "kind", "linker"),
    [
        ("g++", "shared", "bfd"),
        ("g++", "static", "mold"),
        ("clang++", "shared", "lld"),
        ("clang++", "object", "bfd"),
    ],
)
def test_a_list_is_chosen_among_on_load_and_shares_no_code(project, compiler, kind, linker):
    need("qemu-x86_64", compiler, f"ld.{linker}")
    project.env["CXX"] = compiler
    project.write(
        "a.cpp",
        '#include "shared.h"\nextern "C" int a() { return by_inline() * 10 + by_template<int>(); }',
    )
    project.write(
        "b.cpp",
        '#include "shared.h"\nextern "C" int b() { return by_vtable() * 10 + by_inline(); }',
    )
    # Start-up code that would be an illegal instruction on the wrong CPU.
    project.write(
        "c.cpp",
        """
        #include <cstdio>
        #include <string>
        #include "level.h"
        static int start() {
          if (LEVEL == 2) asm volatile("vpaddd %%ymm0, %%ymm0, %%ymm0" ::: "xmm0");
          if (LEVEL == 3) asm volatile("vpaddw %%zmm0, %%zmm0, %%zmm0" ::: "xmm0");
          fprintf(stderr, "<start %d>", LEVEL);
          return LEVEL;
        }
        template <class T> struct Once {
          static inline std::string text = std::to_string(start());
        };
        __attribute__((destructor)) static void end() { fprintf(stderr, "<end %d>", LEVEL); }
        extern "C" int c() { return std::stoi(Once<int>::text); }
        """,
    )
    project.write("d.cpp", '#include "shared.h"\nextern "C" int d() { return by_inline(); }')
    kernels = ["a.cpp", "b.cpp", "c.cpp", {"source": "d.cpp", "isa": "baseline"}]
    program(
        project,
        kernels,
        "a() * 10000 + b() * 100 + c() * 10 + d()",
        kind=kind,
        isa=["avx512", "neon", "baseline", "avx2"],
        link=[f"-fuse-ld={linker}"],
    )
    assert project.build("-j", 1)["kernels"]["total"] == 11

    for emulator, wanted, level in (
        ([], "", BEST_HERE),
        (NEHALEM, "", 1),
        (HASWELL, "", 2),
        (HASWELL, "baseline", 1),
        (NEHALEM, "avx512", 1),
    ):
        run = project.run(*emulator, project.out / "bin/app", env={"KNINJA_ISA": wanted})
        assert int(run.stdout) == 111110 * level + 1
        assert run.stderr[run.stderr.index("<") :] == f"<start {level}><end {level}>"
    assert project.header().count("int a(void);") == 1


def test_a_list_shares_the_cache_with_single_isas(either):
    kernel = {"source": "k.c", "entry": "k", "variants": {"N": [1, 2]}}
    either.write(
        "k.c", '#include "level.h"\nint calls;\nint k(void) { return N * 10 + LEVEL + calls; }'
    )
    program(either, [kernel], "k_1() * 100 + k_2()", isa="baseline")
    either.make()
    program(either, [kernel], "k_1() * 100 + k_2()", isa=["baseline", "avx2"])
    explained = either.kninja("explain").stdout
    assert "k.c[N=1] for baseline: cached" in explained
    assert "k.c[N=1] for avx2: would be compiled" in explained
    either.make()
    assert printed(either, KNINJA_ISA="baseline") == 1121
    assert printed(either) == (1222 if BEST_HERE > 1 else 1121)
    description = either.inspect()
    assert (description["isas"], description["cpu_features"]) == (["baseline", "avx2"], [])
    assert "ignoring it" in either.run(either.out / "bin/app", env={"KNINJA_ISA": "avx3"}).stderr


def test_kernels_for_different_single_isas_share_no_inline_code(project):
    for name in "ab":
        project.write(
            f"{name}.cpp",
            '#include "shared.h"\n'
            f'extern "C" int {name}() {{ return by_inline() * 10 + by_vtable(); }}',
        )
    need("qemu-x86_64")
    program(project, [{"source": "a.cpp", "isa": "avx2"}, "b.cpp"], "a() * 100 + b()")
    project.build()
    assert printed(project, *HASWELL) == 2211


def test_a_cpu_that_runs_no_build_gets_a_message(project):
    need("qemu-x86_64")
    program(project, [level_kernel("k")], "k()", isa=["avx2", "avx512"])
    project.build()
    run = project.run(*NEHALEM, project.out / "bin/app", status=-6)
    assert "this CPU runs none of its builds: avx2 avx512" in run.stderr
    assert printed(project, *HASWELL, KNINJA_ISA="baseline") == 2


def test_a_variable_stays_within_its_list(project):
    project.write("a.c", "int state = 5;\nint a(void) { return state; }")
    project.write("b.c", "extern int state;\nint b(void) { return ++state; }")
    program(project, ["a.c", "b.c"], "b()", isa=["baseline", "avx2"])
    project.build()
    assert printed(project) == 6
    assert project.inspect()["exports"] == ["a", "b"]
    program(project, ["a.c", {"source": "b.c", "isa": "baseline"}], "b()", isa=["baseline", "avx2"])
    assert "'state' is a variable" in project.kninja("build", status=1).stderr


def test_cross_compiled_for_aarch64(project):
    need("aarch64-linux-gnu-g++", "qemu-aarch64")
    project.env |= {"CC": "aarch64-linux-gnu-gcc", "CXX": "aarch64-linux-gnu-g++"}
    project.env["QEMU_LD_PREFIX"] = "/usr/aarch64-linux-gnu"
    project.write("table.bin", b"\3")
    project.write(
        "b.cpp",
        '#include "shared.h"\nextern "C" char t_start[];\n'
        'extern "C" int b() { return by_vtable() * 10 + *t_start; }',
    )
    program(
        project,
        [level_kernel("a"), level_kernel("c"), "b.cpp"],
        "a() * 100 + b()",
        isa=["avx2", "neon", "sve", "sve256"],
        constants=[{"name": "t", "file": "table.bin"}],
    )
    project.build("-j", 1)
    for cpu, level in (
        ("cortex-a72", 5),
        ("max,sve-default-vector-length=64", 6),
        ("max,sve-default-vector-length=32", 7),
    ):
        assert printed(project, "qemu-aarch64", "-cpu", cpu) == 110 * level + 3
    assert "is built for aarch64" in project.kninja("inspect", project.library()).stdout


def test_an_isa_that_cannot_be_had_is_reported(project):
    project.manifest([level_kernel("k")], isa="sve")
    assert "aarch64-linux-gnu-gcc" in project.kninja("build", status=2).stderr

    project.manifest([level_kernel("k")], isa="avx512", flags="-mno-avx512bw")
    assert "does not enable avx512bw" in project.kninja("build", status=1).stderr

    old = project.write("old/as", f'#!/bin/sh\nexec {need("as")} -march=generic64 "$@"\n')
    old.chmod(0o755)
    project.manifest([level_kernel("k")], isa="avx2", flags="-Bold")
    said = project.kninja("build", status=1, env={"CC": need("gcc")}).stderr
    assert "cannot build for the isa avx2" in said
    assert "vpaddd" in said


@pytest.mark.skipif("avx2" not in CPU, reason="needs a CPU with AVX2")
def test_native_never_falls_to_scalar_in_silence(project):
    blind = project.write("cc", f'#!/bin/sh\nexec {need("gcc")} "$@" -march=x86-64\n')
    blind.chmod(0o755)
    project.manifest([level_kernel("k")], isa="native")
    assert "would give scalar code" in project.kninja("build", status=1, env={"CC": blind}).stderr


@pytest.mark.parametrize(("cc", "cxx"), [("gcc", "g++"), ("clang", "clang++"), ("clang", "g++")])
def test_openmp_is_one_option(project, cc, cxx):
    need(cc, cxx)
    body = (
        "{ int n = 0;\n#pragma omp parallel num_threads(3) reduction(+ : n)\nn += 1;\nreturn n; }"
    )
    project.write("a.c", f"int a(void) {body}")
    project.write("b.cpp", f'extern "C" int b() {body}')
    project.write("c.cpp", f'extern "C" int c() {body}')
    program(
        project,
        ["a.c", "b.cpp", {"source": "c.cpp", "openmp": False}],
        "a() * 100 + b() * 10 + c()",
        openmp=True,
    )
    result = project.kninja("build", env={"CC": cc, "CXX": cxx}, status=None)
    if "has no OpenMP runtime" in result.stderr:
        need("libomp-dev")
    assert printed(project) == 331


def test_no_library_for_an_isa_serves_a_baseline_one(project):
    need("qemu-x86_64")
    project.write("level.h", LEVEL)
    table = "APART inline int by_pointer() { static int (*volatile f)() = by_inline; return f(); }"
    project.write(
        "shared.h",
        SHARED + table + "\nstruct Keyed { virtual int key(); };\ntemplate <class T> T listed();",
    )
    body = (
        '#include "shared.h"\n'
        'extern "C" int %s() { return by_vtable() * 100 + by_inline() * 10 + by_pointer(); }\n'
    )
    project.write(
        "fast.cpp",
        body % "fast"
        + "int Keyed::key() { return 4; }\ntemplate <class T> APART T listed() { return 5; }\n"
        + "template int listed<int>();",
    )
    project.write("own.cpp", body % "own")
    project.write("slow.cpp", body % "slow")
    project.write(
        "main.cpp",
        body % "main_"
        + 'extern "C" int slow();\n'
        + "int main() { return slow() + main_() != 222 || Keyed().key() + listed<int>() != 9; }",
    )
    for kind in ("shared", "static"):
        project.libraries(
            fast={"kind": kind, "kernels": "fast.cpp", "isa": "avx2"},
            slow={"kind": kind, "kernels": "slow.cpp"},
            app={
                "kind": "executable",
                "kernels": [{"source": "own.cpp", "isa": "avx2"}, "main.cpp"],
                "link": ["fast", "slow"],
            },
        )
        project.build()
        project.run(*HASWELL, project.out / "bin/app")
    project.manifest([{"source": "own.cpp", "isa": "avx2"}, "slow.cpp"], flags="-flto")
    assert "-flto would let them share code" in project.kninja("build", status=2).stderr
