"""nvcc's steps, run by kninja: the results are plain nvcc's, and no step runs twice."""

import ctypes
import json
import os
from pathlib import Path

import pytest

from harness import missing, need
from staged import checked, in_steps

KERNELS = """
    #include "common.h"
    namespace { __device__ int calls; }
    template <int N> __global__ void scale(float* p) { p[threadIdx.x] *= N * kFactor + calls++; }
    __global__ void fill(float* p) { int unused; *p = 1; }
    extern "C" int k() { return kFactor + (scale<2> != scale<3>); }
"""
COMMON = "constexpr int kFactor = 4;\n"
MOVED = "\n\n    struct Unrelated { int a; };\n    int unrelated(Unrelated);\n"
COMPILE = ("-c", "k.cu", "-o", "k.o")


def archs(*numbers):
    return [f"-gencode=arch=compute_{number},code=sm_{number}" for number in numbers]


@pytest.fixture
def kernels(project):
    project.write("k.cu", KERNELS)
    project.write("common.h", COMMON)
    return project


@pytest.fixture(params=["CUDA 12", "CUDA 13"])
def nvcc(request):
    if request.param == "CUDA 13":
        return need("nvcc")
    toolkit = os.environ.get("KNINJA_TEST_CLANG_CUDA") or missing("a toolkit of CUDA 12")
    return Path(toolkit) / "bin/nvcc"


def test_device_code_is_compiled_once_for_each_arch(kernels, nvcc):
    words = (*COMPILE, "-MMD", "-MP")
    _, stages = in_steps(kernels, nvcc, *words, "-t", "2", *archs(80))
    assert stages["ptxas"]["run"] == 1
    # The kernels move, and the warning about `unused` must move with them.
    kernels.write("k.cu", MOVED + KERNELS)
    assert checked(kernels, nvcc, *words, *archs(80, 90)) == (1, 1)


def test_the_hosts_warnings_and_debug_lines_follow_a_moved_kernel(project):
    kernel = "__global__ void k(int* p) { *p = 1; }\n"
    for flags in (["-Xcompiler=-Wmissing-declarations"], ["-g"]):
        project.write("k.cu", kernel)
        in_steps(project, need("nvcc"), *COMPILE, *flags)
        project.write("k.cu", MOVED + kernel)
        assert checked(project, "nvcc", *COMPILE, *flags, exact=flags != ["-g"]) == (0, 0)
    lines = project.run(need("readelf"), "--debug-dump=decodedline", "k.o").stdout.splitlines()
    # cudafe++ puts its own functions on the first line.
    assert {line.split()[1] for line in lines if line.startswith("k.cu ")} == {"1", "5"}


def test_instances_with_no_external_symbol_keep_their_device_code(project):
    source = """
    namespace { struct Tag {}; }
    template <class T> __global__ void k(int* p) { *p = 1; }
    template __global__ void k<Tag>(int*);
    """
    for start, runs in (("", 1), (MOVED, 0)):
        project.write("k.cu", start + source)
        given, stages = in_steps(project, need("nvcc"), *COMPILE)
        assert (given.status, stages["cicc"]["run"], stages["ptxas"]["run"]) == (0, runs, runs)


@pytest.mark.parametrize(
    "body",
    ['\n#include "absent.h"\n', "undeclared();", "__shared__ int big[99999]; *p = big[*p];"],
    ids=["preprocessor", "front end", "ptxas"],
)
def test_a_failure_is_plain_nvccs(project, body):
    project.write("k.cu", f"__global__ void k(int* p) {{ {body} }}\n")
    checked(project, need("nvcc"), *COMPILE, "-MD", *archs(80, 90))
    assert not (project.root / "k.o").exists()


@pytest.mark.parametrize("mode", ["--device-c", "-c -rdc=true", "-c -ewp"])
def test_objects_of_one_source_can_be_linked_as_device_code(project, mode):
    project.write("k.cu", "static __global__ void k() {}\nstatic auto* used = k;\n")
    for name in ("a.o", "b.o"):
        in_steps(project, need("nvcc"), *mode.split(), "k.cu", *archs(80), "-o", name)
    project.run("nvcc", "-dlink", *mode.split()[1:], *archs(80), "a.o", "b.o", "-o", "linked.o")


def test_a_depfile_spells_names_as_nvcc_does(project):
    project.write("h $#.h", "")
    project.write(
        "k.cu", '#include "h $#.h"\n#line 1 "listed.y"\nint a;\n#line 5 "not.y"\nint b;\n'
    )
    words = ("-ptx", "k.cu", "-g", "-o", "k 2.ptx", "-MMD", "-MP")
    assert checked(project, need("nvcc"), *words)[0] == 1


def test_steps_that_are_not_recognised_mean_one_plain_call(kernels):
    assert checked(
        kernels, need("nvcc"), "-ptx", "k.cu", "-o", "k.ptx", "-src-in-ptx", "-lineinfo"
    ) == (0, 0)
    assert checked(kernels, "nvcc", "-cuda", "k.cu", "-o", "k.ii", exact=False) == (0, 0)
    assert checked(kernels, "nvcc", "-ptx", "k.cu", "-o", "k.ptx", env={"KNINJA_STEPS": 0}) == (
        0,
        0,
    )


def test_a_manifests_kernels_keep_their_device_code(kernels):
    need("nvcc")

    def build(*numbers):
        kernels.manifest(["k.cu"], cuda_archs=list(numbers))
        stages = json.loads(kernels.kninja("build", "--json").stdout)["stages"]
        return stages["cicc"]["run"], stages["ptxas"]["run"]

    assert build("8.0") == (1, 1)
    kernels.write("k.cu", MOVED + KERNELS.replace("return kFactor", "return 10 + kFactor"))
    assert build("8.0", "9.0") == (1, 1)
    assert kernels.value("k") == 15


def test_host_code_that_begins_alike_shares_a_prefix(project):
    project.env["KNINJA_PRECOMPILE"] = "1"
    project.write(
        "common.h",
        """
        template <class T> int size() { return sizeof(T); }
        #pragma pack(push, 1)
        """,
    )
    words = ("-Xcompiler=-Wall,-fPIC", *COMPILE)

    def write(number):
        project.write(
            "k.cu",
            f"""
            #include "common.h"
            struct Packed {{ char a; int b[{number}]; }};
            extern "C" int k() {{ return size<Packed>() + (1U < size<int>()); }}
            """,
        )

    for number in range(1, 5):
        write(number)
        _, stages = in_steps(project, need("nvcc"), *words)
    assert stages["prefix"]["run"] == 1
    write(5)
    checked(project, "nvcc", *words)
    calls = json.loads(project.kninja("cache", "stats", "--json").stdout)["calls"]
    assert calls["prefixes"] == {"made": 1, "used": 2}
    library = project.base / "k.so"
    project.run("nvcc", "-shared", "k.o", "-o", library)
    assert ctypes.CDLL(library).k() == 22


def test_no_prefix_is_made_when_a_build_is_about_to_end(project):
    project.env["KNINJA_PRECOMPILE"] = "1"
    graph = f"rule nvcc\n  command = {need('nvcc')} -c $in -o $out\n"
    for number in range(4):
        project.write(f"k{number}.cu", f"int k{number}() {{ return {number}; }}\n")
        graph += f"build k{number}.o: nvcc k{number}.cu\n"
    project.write("build.ninja", graph)
    given, stages = in_steps(project, need("ninja"), "-j1")
    assert (given.status, stages["host"]["run"], "prefix" in stages) == (0, 4, False)


@pytest.mark.parametrize(
    ("script", "runs"),
    [('# A comment.\nexec {} "$@"', 1), ('exec {} -DX "$@"', 0), ('. ./more\nexec {} "$@"', 0)],
    ids=["forwards", "adds a flag", "reads a file"],
)
def test_only_a_script_that_just_runs_nvcc_gets_steps(kernels, script, runs):
    settings = kernels.run(need("nvcc"), "--dryrun", *COMPILE).stderr
    real = settings.split("_HERE_=")[1].split("\n")[0] + "/nvcc"
    kernels.write("more", "")
    tool = kernels.write("../tools/nvcc", f"#!/bin/sh\n{script.format(real)}\n")
    tool.chmod(0o755)
    assert checked(kernels, tool, "-ptx", "k.cu", "-o", "k.ptx") == (runs, 0)
