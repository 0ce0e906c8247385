"""clang's steps for HIP, run by kninja: the results are the plain call's.

KNINJA_TEST_SEEDS, if it is set, has every edit tried, and chooses their order.
"""

import json
import os
import random
from pathlib import Path

import pytest

from calls import given_by
from harness import missing, need
from staged import in_steps

# Without these headers a pass takes a tenth of the time.
BARE = ("-nogpuinc", "-nogpulib")
RUNTIME = """
    #define __global__ __attribute__((global))
    #define __device__ __attribute__((device))
    struct dim3 { unsigned x, y, z; };
    extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, struct S*);
"""
COMPILE = ("-c", "k.hip", "-o", "k.o")
KERNELS = """
    #include "runtime.h"
    static __device__ int calls;
    namespace { __global__ void count(int* p) { *p = calls++; } }
    __global__ void fill(float* p) { int unused; asm("v_mov_b32 %0, 1" : "=v"(*p)); }
    extern "C" int k() { return 7 + (count == nullptr); }
"""
MOVED = "\n\nstruct Unrelated { int a; };\nint unrelated(Unrelated);\n"
SEED = os.environ.get("KNINJA_TEST_SEEDS")


def archs(*names):
    return [f"--offload-arch=gfx{name}" for name in names]


def checked(project, *argv, **options):
    """Returns how often device code was optimised, and how often it was found in the cache."""
    plain = given_by(project, *argv, keep=False, **options)
    ours, stages = in_steps(project, *argv, **options)
    assert (ours.status, ours.out, ours.err) == (plain.status, plain.out, plain.err)
    assert sorted(ours.files) == sorted(plain.files)
    for name, content in plain.files.items():
        assert ours.files[name] == content, f"{name} differs"
    return tuple(stages.get("device", {}).get(name, 0) for name in ("run", "cached"))


@pytest.fixture
def kernels(project):
    project.write("runtime.h", RUNTIME)
    project.write("k.hip", KERNELS)
    return project


@pytest.fixture
def clang():
    tools = Path(os.environ.get("KNINJA_TEST_LLVM", "/usr/lib/llvm-19/bin"))
    if not all((tools / name).exists() for name in ("clang-offload-bundler", "lld")):
        missing("clang-tools-19 or lld-19")
    return [need("clang++-19"), f"-B{tools}", *BARE, "-O2"]


def test_hipcc_optimises_device_code_once_for_each_arch(kernels):
    call = (need("hipcc"), *BARE, "-Wall", "-MD", *COMPILE)
    assert checked(kernels, *call, *archs("90a:xnack+")) == (1, 0)
    call += (*archs("90a:xnack+", "90a:xnack-"),)
    assert checked(kernels, *call) == (1, 1)
    # The warning about `unused` must move, and so does the place of the assembly.
    kernels.write("k.hip", MOVED + KERNELS)
    assert checked(kernels, *call) == (0, 2)


def test_the_id_that_clang_hashes_from_the_call_is_the_plain_calls(kernels, clang):
    call = (*clang, "-MMD", "-lunused", *COMPILE, *archs("90a"))
    assert checked(kernels, *call) == (1, 0)
    assert b"__hip_cuid_" in (kernels.root / "k.o").read_bytes()
    kernels.write("k.hip", MOVED + KERNELS)
    assert checked(kernels, *call) == (0, 1)
    assert checked(kernels, *call, *archs("1030")) == (2, 0)
    assert checked(kernels, *call, "-cuid=k") == (1, 0)
    assert checked(kernels, *call, "-cuid=k", *archs("1030")) == (1, 1)


def test_a_header_that_one_arch_reads_is_an_input(project):
    source = """
        #ifdef __gfx90a__
        #include "device.h"
        extern "C" __attribute__((device)) double FUNCTION(double);
        __attribute__((global)) void wave(double* p) { *p = FUNCTION(*p) * p[1] + p[2]; }
        #endif
    """
    project.write("k.hip", source)
    call = (need("hipcc"), "-nogpuinc", "--cuda-device-only", "-MD", *COMPILE)
    for name, counts in (("sin", (2, 0)), ("cos", (1, 1))):
        project.write("device.h", f"#define FUNCTION __ocml_{name}_f64\n")
        assert checked(project, *call, *archs("1030", "90a")) == counts


SOURCE = """
    #include "runtime.h"
    struct «|alignas(16)» Pair { float a, b; };
    __attribute__((«constant|device»)) float table[4] = {1, «2|2.0000002f», 3, 4};
    __device__ «|__attribute__((noinline))» float helper(float x) {
      «|#pragma clang fp contract(off)|#pragma clang fp reassociate(on)»
      return x * table[1] + x + 3;
    }
    __global__ «|__attribute__((amdgpu_flat_work_group_size(1, 64)))»
    «|__attribute__((amdgpu_num_vgpr(24)))»
    void k(Pair* «|__restrict__» in, float* «|__restrict__» out, «int|unsigned|long» n) {
      «|volatile» __attribute__((shared)) float tile[«32|64»];
      «|__builtin_assume(n > 8);|if (n < 0) __builtin_unreachable();»
      float sum = 0;
      «|#pragma unroll 1|#pragma unroll 8»
      for (int i = 0; i < n; ++i) { Pair q = in[i]; out[i] = sum += q.a * q.b; }
      tile[n] = sum;
      if («n == 7|__builtin_expect(n == 7, 0)») sum = helper(sum);
      *(«int|float|char»*)out = 1;
      asm «volatile|»("v_«add|sub»_f32 %0, %0, %0" : "+v"(sum) «|:: "memory"»);
      out[1] = sum + in[0].a + tile[n / 2] + table[n] + «1|__LINE__|__builtin_LINE()»;
    }
"""
PARTS = [part.split("|") for part in SOURCE.replace("»", "«").split("«")]
EDITS = [(index, choice) for index, choices in enumerate(PARTS) for choice in choices[1:]]


def source_with(edits):
    return "".join(edits.get(index, choices[0]) for index, choices in enumerate(PARTS))


def test_every_edit_gives_the_plain_calls_code(kernels, clang):
    call = (*clang, "--cuda-device-only", *COMPILE, *archs("90a"))
    chance = random.Random(int(SEED or 0))
    kernels.write("k.hip", source_with({}))
    assert checked(kernels, *call) == (1, 0)
    for index, choice in chance.sample(EDITS, len(EDITS) if SEED else 6):
        kernels.write("k.hip", "\n" * chance.randrange(3) + source_with({index: choice}))
        assert sum(checked(kernels, *call)) == 1


@pytest.mark.parametrize(
    ("body", "flags"),
    [
        ("*p = 1;", ["-g"]),
        ("*p = p[1] * p[2];", ["-Rpass-analysis=kernel-resource-usage"]),
        ("\n#pragma clang loop unroll(full)\nwhile (*p) *p++ += 1;", []),
        ("\n#pragma clang fp contract(off)\n*p = p[1] * p[2] + p[3];", ["-ffp-contract=fast"]),
    ],
    ids=["debug lines", "remark", "optimiser's warning", "option of the language"],
)
def test_what_bitcode_does_not_tell_is_compiled_again(kernels, clang, body, flags):
    for start in ("", MOVED):
        kernels.write("k.hip", f"{RUNTIME}{start}__global__ void k(float* p) {{{body}}}")
        assert checked(kernels, *clang, *flags, *COMPILE, *archs("90a"))[0] > 0


@pytest.mark.parametrize(
    "assembly",
    [
        r".include \"k.inc\"",
        r".IRP x,lude\n.inc\\x \"k.inc\"\n.endr",
        r".macro m a b\n\\a\\b \"k.inc\"\n.endm\nm .inc,lude",
        r"{.inc|}lude \"k.inc\"",
    ],
    ids=["plainly", "in a loop", "by a macro", "by a dialect"],
)
def test_a_file_that_assembly_reads_is_read_again(kernels, clang, assembly):
    kernels.write("k.hip", f'__attribute__((global)) void k() {{ asm("{assembly}" :::); }}')
    for count in (1, 2):
        kernels.write("k.inc", f"s_nop {count}\n")
        assert checked(kernels, *clang, "--cuda-device-only", *COMPILE, *archs("90a")) == (1, 0)


@pytest.mark.parametrize(
    "body",
    ['\n#ifdef __gfx90a__\n#include "absent.h"\n#endif\n', 'asm("no_such_op");'],
    ids=["one arch", "back end"],
)
def test_a_failure_is_the_plain_calls(kernels, clang, body):
    kernels.write("k.hip", f"{RUNTIME}__global__ void k() {{{body}}}")
    checked(kernels, *clang, "-MD", *COMPILE, *archs("90a", "1030"))
    assert not (kernels.root / "k.o").exists()


def test_other_steps_and_other_scripts_mean_one_plain_call(kernels, clang):
    assert checked(kernels, *clang, "-fgpu-rdc", *COMPILE, *archs("90a")) == (0, 0)
    script = kernels.write("../tools/hipcc", f'#!/bin/sh\nexec {need("hipcc")} "$@"\n')
    script.chmod(0o755)
    assert checked(kernels, script, *BARE, *COMPILE, *archs("90a")) == (0, 0)


def test_a_manifests_kernels_keep_their_device_code(kernels, clang):
    need("hipcc")

    def build(start, *names):
        code = start + RUNTIME + "__global__ void other() {}"
        inline = {"name": "inline", "language": "hip", "code": code}
        kernels.manifest(["k.hip", inline], hip_archs=list(names), flags=clang[1:], batch="off")
        built = kernels.kninja("build", "--json", env={"HIPCXX": clang[0], "ROCM_PATH": None})
        device = json.loads(built.stdout)["stages"]["device"]
        return device["run"], device["cached"]

    assert build("", "gfx90a") == (2, 0)
    kernels.write("k.hip", MOVED + KERNELS.replace("7", "8"))
    assert build(MOVED, "gfx90a", "gfx1030") == (2, 2)
    assert kernels.value_elsewhere("k") == 8
