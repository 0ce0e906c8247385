"""Ordinary kernels do batch, and a batch does not show in what the compiler says."""

import platform
import re

import pytest

from batching import SUFFIX, alone, head, reasons, symbol_names, use_compiler, values
from harness import need

X86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
BOTH_COMPILERS = pytest.mark.parametrize("compiler", ["gcc", "clang"])

# Each uses the variant macro N, and its entry returns N.
C_KERNEL = """
    #include <math.h>
    #include <stdint.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #define MIN(a, b) ((a) < (b) ? (a) : (b))
    typedef struct { float x, y; } vec2;
    enum { TILE = N };
    static const float weights[] = {1, N};
    static inline float clamp(float x, float low, float high) { return fmaxf(low, MIN(x, high)); }
    static float dot(vec2 a, vec2 b) { return a.x * b.x + a.y * b.y; }
    void scale(float* restrict out, size_t size) { memset(out, 0, size * sizeof *out); }
    int kernel(void) { return clamp(dot((vec2){0, 1}, (vec2){1, weights[1]}), 0, TILE); }
"""
STANDARD_LIBRARY = """
    #include <algorithm>
    #include <cmath>
    #include <iostream>
    #include <numeric>
    #include <random>
    #include <vector>
    using std::size_t;
    namespace {
    constexpr int tile = N;
    struct Point { float x, y; };
    template <class T> T square(T x) { return x * x; }
    }
    static float relu(float x) { return std::max(x, 0.0f); }
    static inline float load(const float* p) { return *p; }
    static void store(float* p, float x) { *p = x; }
    static float sum(const Point& p) { return p.x + p.y; }
    extern "C" int kernel() {
      std::minstd_rand random(N);
      std::vector<Point> points(3, Point{0, tile});
      std::sort(points.begin(), points.end(), [](Point a, Point b) { return a.x < b.x; });
      if (random() == 0) std::cout << "never" << std::endl;
      float x = sum(points[0]);
      store(&x, std::sqrt(square(relu(load(&x)))));
      return x;
    }
"""
OPEN_STD = """
    #include <cstdint>
    #include <vector>
    using namespace std;
    static int64_t total(const vector<int>& v) { return v.size(); }
    extern "C" int kernel() { return total(vector<int>(N)); }
"""
SIMD = """
    #include <immintrin.h>
    static inline __m128 load(const float* p) { return _mm_loadu_ps(p); }
    static inline float first(__m128 v) { return _mm_cvtss_f32(v); }
    #ifdef __cplusplus
    extern "C"
    #endif
    int kernel(void) { const float x[4] = {N}; return first(load(x)); }
"""
GPU_KERNELS = """
    constexpr int kTile = N;
    __constant__ float weights[N];
    __device__ __forceinline__ float relu(float x) { return fmaxf(x, 0.0f); }
    template <class T> __global__ void reduce(T* p) {
      extern __shared__ float partial[];
      __shared__ float tile[kTile];
      tile[threadIdx.x] = partial[0];
      __syncthreads();
      *p = tile[0];
    }
    __global__ void __launch_bounds__(128) scale(__half* p) {
    #pragma unroll
      for (int i = 0; i < N; ++i) p[i] = __float2half(relu(weights[i]));
    }
    void launch(__half* p) { scale<<<1, 32>>>(p); reduce<<<1, 32>>>((float*)p); }
    extern "C" int kernel() { return N; }
"""
GPU_HEADERS = {
    "cuda": "    #include <cuda_fp16.h>",
    "hip": "    #include <hip/hip_runtime.h>\n    #include <hip/hip_fp16.h>",
}
GPUS = pytest.mark.parametrize(("language", "compiler"), [("cuda", "nvcc"), ("hip", "hipcc")])


def build_variants(project, language, text, entry="kernel"):
    project.write(f"k{SUFFIX[language]}", text)
    project.manifest(
        [{"source": f"k{SUFFIX[language]}", "entry": entry, "variants": {"N": [1, 2]}}]
    )
    project.build("-j1")
    assert list(reasons(project).values()) == ["", ""]


def check_variants(project, language, text, entry="kernel"):
    build_variants(project, language, text, entry)
    assert list(values(project, [f"{entry}_1", f"{entry}_2"]).values()) == [[1, 1], [2, 2]]


def write_kernels(project, count, language="cpp", **options):
    for n in range(count):
        project.write(
            f"k{n}{SUFFIX[language]}",
            f"#include <stddef.h>\nstatic int helper(void) {{ return {n}; }}\n"
            f"{head(language, f'k{n}')} {{ return helper(); }}\n",
        )
    project.manifest([f"*{SUFFIX[language]}"], **options)


def append(project, name, text):
    project.write(name, (project.root / name).read_text() + text)


@BOTH_COMPILERS
@pytest.mark.parametrize(
    ("language", "text"),
    [
        pytest.param("c", C_KERNEL, id="c"),
        pytest.param("cpp", STANDARD_LIBRARY, id="standard-library"),
        pytest.param("cpp", OPEN_STD, id="using-namespace-std"),
        pytest.param("c", SIMD, id="simd-c", marks=X86),
        pytest.param("cpp", SIMD, id="simd-cpp", marks=X86),
    ],
)
def test_ordinary_variants_batch(project, compiler, language, text):
    use_compiler(project, compiler)
    check_variants(project, language, text)


@GPUS
def test_ordinary_gpu_variants_batch(project, language, compiler):
    use_compiler(project, compiler)
    check_variants(project, language, GPU_HEADERS[language] + GPU_KERNELS)


@GPUS
def test_global_functions_batch_as_entries(project, language, compiler):
    use_compiler(project, compiler)
    include = "#include <hip/hip_runtime.h>\n" if language == "hip" else ""
    text = 'extern "C" __global__ void fill(int* p) { p[threadIdx.x] = N; }\n'
    build_variants(project, language, include + text, "fill")
    library = project.load()
    assert hasattr(library, "fill_1")
    assert hasattr(library, "fill_2")
    assert not hasattr(library, "fill")


@pytest.mark.parametrize("entry", ["transform", "array"])
def test_entry_named_like_something_in_std(project, entry):
    text = f"""
        #include <algorithm>
        #include <array>
        extern "C" int {entry}() {{
          std::array<int, 1> a{{N}};
          std::transform(a.begin(), a.end(), a.begin(), [](int n) {{ return std::max(n, 0); }});
          return a[0];
        }}
    """
    check_variants(project, "cpp", text, entry)


def test_entry_named_like_its_header(project):
    project.write("gemm.h", "#pragma once\nstatic inline int same(int n) { return n; }\n")
    check_variants(project, "c", '#include "gemm.h"\nint gemm(void) { return same(N); }\n', "gemm")


@pytest.mark.parametrize(
    ("language", "variable", "tool"), [("c", "CC", "gcc"), ("cpp", "CXX", "g++")]
)
def test_one_compiler_run_for_many_kernels(project, language, variable, tool):
    log = project.base / "runs"
    project.env[variable] = str(project.wrapper(tool, before=f"echo run >> '{log}'"))
    write_kernels(project, 12, language)
    assert project.compiled("-j1") == 12
    assert log.read_text() == "run\n"
    assert [project.value(f"k{n}") for n in range(12)] == list(range(12))
    assert "kninja_m" not in project.run(need("nm"), "-D", project.library()).stdout


@pytest.mark.parametrize("batch", ["auto", "off"])
def test_variants_share_header_state_whatever_their_own_names(project, batch):
    project.write("h.h", "inline int next() { static int n; return ++n; }\n")
    project.write("k.cpp", '#include "h.h"\nint n = N;\nextern "C" int k() { return next(); }\n')
    project.manifest([{"source": "k.cpp", "entry": "k", "variants": {"N": [1, 2]}}], batch=batch)
    project.build("-j1")
    assert values(project, ["k_1", "k_2"]) == {"k_1": [1, 3], "k_2": [2, 4]}


@pytest.mark.parametrize("batch", ["auto", "off"])
@pytest.mark.parametrize(
    ("header", "text", "expected"),
    [
        (
            "#define CONFIG(n) struct Config { static constexpr int sizes[2] = {n, 2 * n}; };",
            'CONFIG(N)\nextern "C" int k() { volatile int i = 1; return Config::sizes[i]; }',
            [2, 4],
        ),
        (
            "struct Calls { static inline int k = 0; }; inline int count() { return ++Calls::k; }",
            'extern "C" int k() { return count(); }',
            [1, 2],
        ),
    ],
    ids=["class-from-a-macro", "variable-named-like-the-entry"],
)
def test_what_is_a_variants_own(project, batch, header, text, expected):
    project.write("h.h", header + "\n")
    project.write("k.cpp", f'#include "h.h"\n{text}\n')
    project.manifest([{"source": "k.cpp", "entry": "k", "variants": {"N": [1, 2]}}], batch=batch)
    project.build("-j1")
    assert [first for first, _ in values(project, ["k_1", "k_2"]).values()] == expected


def test_common_code_and_a_member_see_one_constant(project):
    project.write(
        "h.h",
        "constexpr int table[] = {1, 2, 3};\n"
        "template <class T> [[gnu::noinline]] const int* at(T i) { return table + i; }\n",
    )
    for name in ("k1", "k2"):
        body = "volatile int i = 2; return at(i) - table;"
        project.write(f"{name}.cpp", f'#include "h.h"\nextern "C" int {name}() {{ {body} }}\n')
    project.manifest("*.cpp", flags=["-O0"])
    project.build("-j1")
    assert all("'table'" in reason for reason in reasons(project).values())


def test_batch_off_on_one_kernel(project):
    write_kernels(project, 3)
    project.manifest([{"source": "k1.cpp", "batch": "off"}, "*.cpp"])
    project.build("-j1")
    assert alone(project) == {"k1.cpp": "batch is off"}


@pytest.mark.parametrize("flag", ["-flto", "-fcommon", "-finstrument-functions"])
def test_flags_that_cover_a_whole_file_turn_batching_off(project, flag):
    write_kernels(project, 2, "c", flags=[flag], kind="static")
    project.build("-j1")
    assert [reason.startswith("its flag") for reason in alone(project).values()] == [True, True]


def test_main_stays_main(project):
    write_kernels(project, 2, kind="executable")
    project.write("main.cpp", '#include <stddef.h>\nextern "C" int k1();\nint main() { k1(); }\n')
    project.build("-j1")
    assert list(alone(project)) == ["main.cpp"]
    project.run(project.out / "bin/ops")


@pytest.mark.parametrize("language", ["c", "cpp"])
def test_two_definitions_of_a_symbol_fail_to_link(project, language):
    write_kernels(project, 3, language)
    for name in ("k0", "k2"):
        append(project, name + SUFFIX[language], "int twice_defined(void) { return 1; }\n")
    assert "twice_defined" in project.kninja("build", "-j1", status=1).stderr


@BOTH_COMPILERS
@pytest.mark.parametrize("language", ["c", "cpp"])
@pytest.mark.parametrize("fault", ["int broken = missing;", "#error missing"])
def test_error_belongs_to_one_kernel(project, compiler, language, fault):
    use_compiler(project, compiler)
    write_kernels(project, 5, language)
    name = f"k2{SUFFIX[language]}"
    append(project, name, fault + "\n")
    said = project.kninja("build", "-j1", status=1).stderr
    assert set(re.findall(r"^(\S+:\d+):\d+: error", said, re.MULTILINE)) == {f"{name}:4"}
    assert "kninja_m" not in said
    write_kernels(project, 5, language)
    assert project.build("-j1")["kernels"] == {"total": 5, "cached": 4, "compiled": 1}


@BOTH_COMPILERS
@pytest.mark.parametrize("language", ["c", "cpp"])
def test_warning_belongs_to_one_kernel(project, compiler, language):
    use_compiler(project, compiler)
    write_kernels(project, 4, language, flags=["-Wall"])
    first, second = (f"k{n}{SUFFIX[language]}" for n in (1, 3))
    for name in (first, second):
        append(project, name, "static int idle(void) { return 0; }\n")
    said = project.kninja("build", "-j1").stderr
    assert not alone(project)
    assert re.findall(r"^(\S+:\d+):\d+: warning", said, re.MULTILINE) == [
        f"{first}:4",
        f"{second}:4",
    ]
    assert "idle" in said
    assert not re.search(r"kninja_m|kninja\.batch", said)


@BOTH_COMPILERS
def test_warning_in_a_shared_header_shows_no_batch(project, compiler):
    use_compiler(project, compiler)
    project.write("h.h", "#warning careful\n")
    for name in "ab":
        project.write(f"{name}.c", f'#include "h.h"\nint {name}(void) {{ return 1; }}\n')
    project.manifest(["*.c"])
    said = project.kninja("build", "-j1").stderr
    assert not alone(project)
    assert re.search(r"^(\./)?h\.h:1:\d+: warning", said, re.MULTILINE)
    assert not re.search(r"kninja_m|kninja\.batch|\.alias", said)


def test_edit_compiles_one_kernel(project):
    write_kernels(project, 6)
    project.build("-j1")
    for value in (70, 80):
        project.write("k3.cpp", f'#include <stddef.h>\nextern "C" int k3() {{ return {value}; }}\n')
        assert project.compiled("-j1") == 1
        assert [project.value(f"k{n}") for n in range(6)] == [0, 1, 2, value, 4, 5]
    write_kernels(project, 6)
    assert project.compiled("-j1") == 0
    assert project.value("k3") == 3


def test_removed_kernel_leaves_no_symbol(project):
    write_kernels(project, 4)
    project.build("-j1")
    (project.root / "k2.cpp").unlink()
    assert project.compiled("-j1") == 0
    assert {"k0", "k1", "k2", "k3"} & symbol_names(project, project.library()) == {"k0", "k1", "k3"}
    assert " k2(" not in (project.out / "include/ops.h").read_text()


def test_another_job_count_compiles_nothing(project):
    write_kernels(project, 8)
    assert project.compiled("-j2") == 8
    for jobs in (1, 3, 16):
        project.out = project.root / f"out-{jobs}"
        assert project.compiled(f"-j{jobs}") == 0
        assert project.value("k7") == 7


def test_variants_of_a_cub_kernel_batch(project):
    need("nvcc")
    project.write(
        "sum.cu",
        """
        #include <cub/cub.cuh>
        __global__ void block_sum(const float* in, float* out) {
          using Reduce = cub::BlockReduce<float, BLOCK>;
          __shared__ typename Reduce::TempStorage storage;
          const float total = Reduce(storage).Sum(in[threadIdx.x]);
          if (threadIdx.x == 0) *out = total;
        }
        extern "C" int reduce(const float* in, float* out) {
          if (in != nullptr) block_sum<<<1, BLOCK>>>(in, out);
          return BLOCK;
        }
        """,
    )
    project.manifest([{"source": "sum.cu", "entry": "reduce", "variants": {"BLOCK": [64, 128]}}])
    project.build("-j1")
    assert not alone(project)
    assert [project.value(f"reduce_{block}", None, None) for block in (64, 128)] == [64, 128]
