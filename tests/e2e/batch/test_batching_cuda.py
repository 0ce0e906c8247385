"""CUDA kernels whose includes differ share a batch if no pass of the preprocessor forbids it."""

import re
from pathlib import Path

from batching import alone
from harness import need

COMMON = """
    #pragma once
    struct Context { int base; };
    template <class T> __global__ void fill(int* out) { *out = T::value(); }
    template <class T> struct Last { static inline thread_local int value = -1; };
"""
OWN_HEADER = """
    #include "common.h"
    #ifdef __CUDA_ARCH__
    #include "NAME_device.h"
    #endif
    struct NAME_traits { static __host__ __device__ int value() { return NUMBER; } };
    void NAME_launch(Context& context, int* out);
"""
SOURCE = """
    #include "NAME.h"
    void NAME_launch(Context&, int* out) { fill<NAME_traits><<<1, 1>>>(out); }
    extern "C" int NAME() { return Last<NAME_traits>::value = NAME_traits::value(); }
"""


def test_each_depends_on_its_own_headers_and_an_edit_replaces_its_gpu_code(project):
    project.write("common.h", COMMON)
    for name, number in (("first", "1"), ("second", "2")):
        project.write(f"{name}_device.h", "")
        project.write(f"{name}.h", OWN_HEADER.replace("NAME", name).replace("NUMBER", number))
        project.write(f"{name}.cu", SOURCE.replace("NAME", name))
    # With this flag, as always before CUDA 13, a kernel's instance is a weak symbol.
    flag = "-static-global-template-stub"
    has_flag = flag in project.run(need("nvcc"), "--help").stdout
    project.manifest("*.cu", cuda_archs=["8.0"], flags=[f"{flag}=false"] * has_flag)
    project.build("-j1")
    assert not alone(project)
    assert (project.value("first"), project.value("second")) == (1, 2)

    project.write("first_device.h", "enum { unused };\n")
    assert project.compiled("-j1") == 1
    assert (project.value("first"), project.value("second")) == (1, 2)
    # The runtime knows a kernel by its address, so the batch's old code needs another.
    listing = project.run(need("nm"), project.library()).stdout
    assert len(set(re.findall(r"(\w+) . _Z4fillI12first_traitsEvPi$", listing, re.MULTILINE))) == 2


def test_the_toolkits_headers_are_its_own_under_any_name(project):
    """CMake names their folder with -isystem, in another spelling than nvcc's."""
    link = project.base / "cuda-headers"
    link.symlink_to(Path(need("nvcc")).resolve().parents[1] / "include")
    for number, name in enumerate(("first", "second")):
        project.write(f"{name}.h", f"#include <cuda_fp16.h>\nenum {{ k_{name} = {number} }};\n")
        source = f'#include "{name}.h"\nextern "C" int {name}() {{ return k_{name}; }}\n'
        project.write(f"{name}.cu", source)
    project.manifest("*.cu", cuda_archs=["8.0"], flags=[f"-isystem={link}"])
    project.build("-j1")
    assert not alone(project)
    assert (project.value("first"), project.value("second")) == (0, 1)


def test_a_clash_for_one_arch_keeps_kernels_apart(project):
    need("nvcc")
    only_one = "#if __CUDA_ARCH__ == 900\n{}\n#endif\n"
    project.write("common.h", "#pragma once\ninline __device__ int pick(long) { return 1; }\n")
    headers = {
        "plain": "",
        "overloads": only_one.format("inline __device__ int pick(int) { return 2; }"),
        "defines": only_one.format("#define pick(x) 3"),
    }
    for name, text in headers.items():
        project.write(f"{name}.h", '#include "common.h"\n' + text)
        project.write(
            f"{name}.cu",
            f'#include "{name}.h"\n__global__ void run_{name}(int* p) {{ *p = pick(0); }}\n',
        )
    project.manifest("*.cu", cuda_archs=["8.0", "9.0"])
    assert project.kninja("explain", "-j1").stdout.count("not batched") == 3


def test_a_header_that_only_the_compile_reads_is_an_input(project):
    need("nvcc")
    project.write("hidden.h", "#define NUMBER 2\n")
    # A list of two archs ends with 900 in every pass. The survey's host pass has just the first.
    project.write(
        "a.h",
        '#if !defined __CUDA_ARCH__ && (__CUDA_ARCH_LIST__) == 900\n#include "hidden.h"\n'
        "#else\n#define NUMBER 1\n#endif\n",
    )
    project.write("a.cu", '#include "a.h"\nextern "C" int a() { return NUMBER; }\n')
    project.write("b.cu", 'extern "C" int b() { return 0; }\n')
    project.manifest("*.cu", cuda_archs=["8.0", "9.0"])
    project.build("-j1")
    assert "headers of the other kernels" in alone(project)["a.cu"]
    assert project.value("a") == 2
    project.write("hidden.h", "#define NUMBER 3\n")
    assert project.compiled("-j1") == 1
    assert project.value("a") == 3


INSTANCES_H = """
    namespace lib {
    template <bool WIDE> struct Tile { enum { size = WIDE ? 100 : 10 }; };
    template <int N> __global__ void fill(int* out) { *out = N; }
    template <int N, class T> int run(int* out) {
      if (out) fill<N><<<1, 1>>>(out);
      return N + T::size;
    }
    extern template int run<1, Tile<true>>(int* out);
    }
    enum { kNext = 0 };
    #define kNext (kNext + 1)
    #define INSTANCE(N) template int run<N, Tile<wide>>(int* out)
"""


def test_explicit_instances_leave_with_their_kernel(project):
    need("nvcc")
    project.write("h.h", INSTANCES_H)
    for name, number, wide in (("a", "kNext", "1 == 1"), ("b", "2", "false"), ("c", "3", "true")):
        body = f"namespace lib {{ constexpr bool wide = {wide}; INSTANCE({number}); }}"
        project.write(f"{name}.cu", f'#include "h.h"\n{body}\n')
    symbols = {
        name: f"_ZN3lib3runILi{number}ENS_4TileILb{wide}EEEEEiPi"
        for name, number, wide in (("a", 1, 1), ("b", 2, 0), ("c", 3, 1))
    }

    def exported():
        library = project.load()
        return {name: library[s](None) for name, s in symbols.items() if hasattr(library, s)}

    project.manifest("*.cu", cuda_archs=["8.0"])
    project.build("-j1", env={"KNINJA_VERIFY": 1})
    assert not alone(project)
    assert exported() == {"a": 101, "b": 12, "c": 103}

    project.manifest(["a.cu", "c.cu"], cuda_archs=["8.0"])
    assert project.compiled("-j1") == 0
    assert exported() == {"a": 101, "c": 103}


def test_the_survey_of_host_code_has_no_macro_of_an_arch(project):
    need("nvcc")
    project.write("h.h", "#ifndef __CUDA_ARCH_FEAT_SM90_ALL\nstatic int calls;\n#endif\n")
    for name in "ab":
        body = f"#ifndef __CUDA_ARCH_FEAT_SM90_ALL\nint {name}() {{ return ++calls; }}\n#endif\n"
        project.write(f"{name}.cu", f'#include "h.h"\n{body}')
    project.manifest("*.cu", cuda_archs=["9.0a"])
    assert project.kninja("explain", "-j1").stdout.count("it reaches 'calls'") == 2
