"""What only a GPU compiler's output shows of a batch."""

import pytest

from batching import alone, use_compiler, values
from harness import need

HIP = "#include <hip/hip_runtime.h>\n"


def build(project, suffix, start, a, b, **options):
    use_compiler(project, "hipcc" if suffix == "hip" else "nvcc")
    project.write(f"a.{suffix}", start + a)
    project.write(f"b.{suffix}", start + b)
    project.manifest([f"a.{suffix}", f"b.{suffix}"], **options)
    project.build("-j1")


@pytest.mark.parametrize(
    ("suffix", "a", "b"),
    [
        (
            "hip",
            """static __device__ __attribute__((noinline)) int at(int* t, int i) { return t[i]; }
            __global__ void ka(int* o) { __shared__ int t[4096]; t[*o] = 1; *o = at(t, o[2]); }""",
            """__device__ __attribute__((noinline)) int square(int x) { return x * x; }
            __global__ void kb(int* o) { *o = square(*o); }""",
        ),
        (
            "cu",
            """__device__ int f(int x) { __shared__ int t[4096]; t[x] = x; return t[101]; }
            __device__ int (*pa)(int) = f;
            __global__ void ka(int* o) { *o = pa(*o); }""",
            """__device__ int g(int x) { return x + 202; }
            __device__ int (*pb)(int) = g;
            __global__ void kb(int* o) { *o = pb(*o); }""",
        ),
    ],
    ids=["hip", "cuda"],
)
def test_no_kernel_gets_anothers_shared_memory(project, suffix, a, b):
    build(project, suffix, HIP if suffix == "hip" else "", a, b)
    lines = project.kninja("inspect", project.library()).stdout.splitlines()
    has_memory = {
        name: "16384 B" in line for name in ("ka", "kb") for line in lines if name + "(" in line
    }
    assert has_memory == {"ka": True, "kb": False}


def test_a_call_through_a_pointer_keeps_cuda_kernels_apart(project):
    text = """__device__ int fNAME(int x) { return x + 1; }
        __device__ int (*pNAME)(int) = fNAME;
        __global__ void kNAME(int* o) { *o = pNAME(*o); }"""
    build(project, "cu", "", *(text.replace("NAME", name) for name in "ab"))
    assert "could charge a GPU kernel" in alone(project)["b.cu"]


def test_the_alignment_of_dynamic_shared_memory_stays_a_kernels_own(project):
    build(
        project,
        "cu",
        "",
        """struct alignas(1024) Tile { float v[256]; };
        __global__ void ka(float* o) { extern __shared__ Tile ta[]; *o = ta->v[threadIdx.x]; }""",
        "__global__ void kb(float* o) { extern __shared__ float tb[]; *o = tb[threadIdx.x]; }",
    )
    assert "could charge a GPU kernel" in alone(project)["b.cu"]


@pytest.mark.parametrize("suffix", ["cu", "hip"])
def test_a_headers_static_kernel_has_an_address_for_each_source(project, suffix):
    use_compiler(project, "hipcc" if suffix == "hip" else "nvcc")
    project.write(
        "fill.h", HIP * (suffix == "hip") + "static __global__ void fill(int* o) { *o = 1; }\n"
    )
    project.write(
        "seen.c",
        """
        static const void* first;
        int is_first(const void* kernel) { return kernel == (first = first ? first : kernel); }
        """,
    )
    for name in "ab":
        project.write(
            f"{name}.{suffix}",
            f"""
            #include "fill.h"
            extern "C" int is_first(const void*);
            int* volatile data_{name};
            extern "C" int {name}() {{
              if (data_{name}) fill<<<1, 1>>>(data_{name});
              return is_first((const void*)fill);
            }}
            """,
        )
    project.manifest([f"a.{suffix}", f"b.{suffix}", "seen.c"])
    project.build("-j1")
    assert list(values(project, ["a", "b"]).values()) == [[1, 1], [0, 0]]


def test_a_kernel_for_an_unnamed_type_is_registered_by_its_devices_name(project):
    project.write(
        "twice.h", "template <class T> __host__ __device__ int twice(T x) { return 2 * x; }\n"
    )
    build(
        project,
        "hip",
        HIP + '#include "twice.h"\n',
        "enum { kTile = 101 };\n__global__ void ka(int* o) { *o = twice(kTile); }\n",
        """enum { kWidth = 202 };
        template <class T> __global__ void kb(int* o, T v) { *o = v; }
        void launch() { kb<<<1, 1>>>(nullptr, kWidth); }""",
    )
    assert "a type with no name" in alone(project)["b.hip"]
    assert b"_Z2kbI3$_0EvPiT_.kd" in project.library().read_bytes()


def test_two_sources_launch_their_own_template_kernels(project):
    text = """template <class T> __global__ void run(T* o) { *o = VALUE; }
        void launch_VALUE() { run<int><<<1, 1>>>(nullptr); }"""
    a, b = (text.replace("VALUE", value) for value in ("101", "202"))
    build(project, "hip", HIP, a, b, flags=["-O0"], batch="off")
    symbols = project.run(need("nm"), project.library()).stdout.splitlines()
    assert len({line.split()[0] for line in symbols if "__device_stub__run" in line}) == 2
