"""Edits device code in seeded ways. The PTX must always be plain nvcc's.

KNINJA_TEST_SEEDS, if it is set, has every edit tried, and chooses their order.
"""

import os
import random

import pytest

from harness import need
from staged import checked

SOURCE = """
    #include "first.h"
    struct «|__align__(16)» Pair { float a, b; };
    «__constant__|__device__» float table[4] = {1, «2|2.0000002f», 3, 4};
    «|__managed__» __device__ int total;
    «__device__|__device__ __noinline__|__device__ __forceinline__|inline __device__»
    float helper(float x) { return «sinf|__sinf»(x) * «x + 1|__fadd_rn(x, 1)»; }
    template <int N> __global__ void
    «|__launch_bounds__(128)|__launch_bounds__(128, 4)|__maxnreg__(40)|__cluster_dims__(2, 1, 1)»
    k(«|const» Pair* «|__restrict__» in, float* «|__restrict__» out,
      const «|__grid_constant__» Pair p, «int|unsigned|long» n) {
      «|volatile» __shared__ «|__align__(32)» float tile[«32|64»];
      «|__builtin_assume(n > 8);|__builtin_assume(n < 4);|if (n < 0) __builtin_unreachable();»
      «|out = (float*)__builtin_assume_aligned(out, 16);|__builtin_assume(__isGlobal(out));»
      «|switch (n & 3) { case 0: case 1: break; default: __builtin_unreachable(); }|"dead";»
      «|if (0) helper(1);|int unread = n / 0;|while (n > 99) {}|if (n == 3) *(int*)0 = 0;»
      float sum = p.a;
      «|#pragma unroll 1|#pragma unroll 2|#pragma unroll 8»
      for (int i = 0; i < n; ++i) { Pair q = in[i]; out[i] = sum += q.a * q.b; }
      «{|» float one[32]; for (int i = 0; i < 32; ++i) one[i] = out[i]; sum += one[n & 31]; «}|»
      { float two[32]; for (int i = 0; i < 32; ++i) two[i] = out[i + 1]; sum += two[n & 15]; }
      tile[threadIdx.x] = sum;
      «__syncthreads();|__syncwarp();»
      if («n == 7|__builtin_expect(n == 7, 0)|__builtin_expect(n == 7, 1)») «|[[unlikely]]»
        sum = helper(sum);
      *(«int|float|char»*)out = 1;
      asm «volatile|»("«add|sub».f32 %0, %0, %0;" : "+f"(sum) «|:: "memory"»);
      printf(R"(a
      «|# 5 "b"|\\n»
      c)");
      out[0] = sum + in[0].a + tile[n] + table[n] + «N|__LINE__|__builtin_COLUMN()»;
      out[1] = «1|sizeof(__PRETTY_FUNCTION__)|__builtin_FILE()[0]|__builtin_LINE()»;
      atomicAdd(&total, «1|2»);
    }
    void launch() { k<«3|4»><<<1, 1>>>(0, 0, {}, 1); }
"""
PARTS = SOURCE.replace("»", "«").split("«")
CHOICES = {index: part.split("|") for index, part in enumerate(PARTS) if index % 2}
OPENING, CLOSING = (index for index, choices in CHOICES.items() if choices[0] in ("{", "}"))
EDITS = [
    (index, choice.replace("\\n", "\n"))
    for index, choices in CHOICES.items()
    for choice in choices[1:]
    if index != CLOSING
]
SEED = os.environ.get("KNINJA_TEST_SEEDS")
PTX = ("-ptx", "-std=c++20", "-arch=sm_90", "k.cu", "-o", "k.ptx")


def source_with(edits):
    if OPENING in edits:
        edits = {**edits, CLOSING: ""}
    first = {index: choices[0] for index, choices in CHOICES.items()}
    return "".join({**first, **edits}.get(index, part) for index, part in enumerate(PARTS))


def test_every_edit_gives_plain_nvccs_ptx(project):
    nvcc = need("nvcc")
    chance = random.Random(int(SEED or 0))
    project.write("first.h", 'extern "C" __device__ int printf(const char*, ...);\n')
    project.write("k.cu", source_with({}))
    assert checked(project, nvcc, *PTX) == (1, 1)
    # The IR that cicc writes has lost this hint, so it is always tried.
    hint = [edit for edit in EDITS if edit[1].startswith("if (n < 0)")]
    for index, choice in hint + chance.sample(EDITS, len(EDITS) if SEED else 7):
        project.write("k.cu", "\n" * chance.randrange(3) + source_with({index: choice}))
        checked(project, nvcc, *PTX)
    project.write("k.cu", "    int unrelated();\n\n" + source_with({}))
    assert checked(project, nvcc, *PTX) == (0, 0)


@pytest.mark.parametrize(
    ("code", "flags"), [("__builtin_LINE()", []), ("1", ["-lineinfo"]), ("1", ["-G"])]
)
def test_code_that_holds_its_lines_is_compiled_again_when_it_moves(project, code, flags):
    kernel = f"__global__ void k(int* p) {{ *p = {code}; }}\n"
    project.write("k.cu", kernel)
    assert checked(project, need("nvcc"), *PTX, *flags) == (1, 1)
    project.write("k.cu", "\n" + kernel)
    assert checked(project, "nvcc", *PTX, *flags) == (1, 1)
    if flags != ["-G"]:
        project.write("k.cu", "\n" + kernel + "int unrelated();\n")
        assert checked(project, "nvcc", *PTX, *flags)[0] == 0


def test_a_field_that_only_a_hint_reads_counts(project):
    for fields in ("rows, columns", "columns, rows"):
        project.write(
            "k.cu",
            f"""
            union Sizes {{ struct {{ int {fields}; }}; int all[2]; }};
            __global__ void k(int* p, Sizes sizes) {{
              if (sizes.rows > 8) __builtin_unreachable();
              *p = sizes.all[0] > 9;
            }}
            """,
        )
        assert checked(project, need("nvcc"), *PTX) == (1, 1)


def test_warnings_that_only_the_main_file_gets_are_kept(project):
    kernel = "__global__ void k(int* p) { *p = 1; }\n"
    unused = "static __device__ int helper(int x) { return x; }\n"
    for flags in ([], ["-Werror", "all-warnings"]):
        project.write("k.cu", kernel)
        checked(project, need("nvcc"), *PTX, *flags)
        project.write("k.cu", kernel + unused)
        assert checked(project, "nvcc", *PTX, *flags) == (len(flags) // 2, 0)


def test_extended_lambdas_that_move_keep_their_device_code(project):
    source = """
    template <class F> __global__ void apply(F f, int* p) { *p = f(*p); }
    void go(int* p) {
      apply<<<1, 1>>>([=] __device__(int x) { return x + 1; }, p);
      apply<<<1, 1>>>([] __host__ __device__(int x) { return x * 2; }, p);
    }
    """
    moved = "    int unrelated();\n" + source
    for text, runs in ((source, 1), (moved, 0), (moved.replace("x + 1", "x + 2"), 1)):
        project.write("k.cu", text)
        assert checked(project, need("nvcc"), *PTX, "--extended-lambda") == (runs, runs)
