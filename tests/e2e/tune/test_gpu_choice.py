"""Which GPU is meant, and how it is timed, against stand-ins for the drivers."""

import re
from pathlib import Path

import pytest

from harness import need, need_package
from tuning_tools import HARNESS, tunable, tune

HERE = Path(__file__).parent
# Claims to be on a GPU. Nothing reads its memory.
TENSOR = """
    import ctypes, kninja, numpy, pytest
    class Tensor:
        def __init__(self, kind, index):
            self.device = kind, index
        def __dlpack__(self, **options):
            capsule = numpy.zeros(4, "int32").__dlpack__()
            address = ctypes.pythonapi.PyCapsule_GetPointer
            address.restype, address.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
            (ctypes.c_int * 2).from_address(address(capsule, b"dltensor") + 8)[:] = self.device
            return capsule
"""


def build_driver(project, is_amd=False):
    toolkit = Path(need("nvcc", "hipcc")).resolve().parents[1]
    name = "libamdhip64.so.7" if is_amd else "libcuda.so.1"
    flag = "-D__HIP_PLATFORM_AMD__" if is_amd else f"-I{toolkit}/include"
    source = HERE.parent / "support/gpu_drivers.c"
    project.run(
        "cc", "-shared", "-fPIC", "-D_GNU_SOURCE", flag, source, f"-Wl,-soname,{name}", "-o", name
    )
    project.env["LD_LIBRARY_PATH"] = project.root
    return name


def test_a_call_from_python_runs_on_the_gpu_of_its_tensors(project):
    build_driver(project)
    project.write(
        "k.cu",
        'extern "C" int cuCtxGetDevice(int*);\n'
        'extern "C" int current(int*) { int device = 0; cuCtxGetDevice(&device); return device; }',
    )
    code = """
    library = kninja.load("k.cu", cuda_archs=8.0, link="./libcuda.so.1")
    assert [library.current(Tensor(2, index)) for index in (0, 1, 0)] == [0, 1, 0]
    """
    project.python(TENSOR + code, env={"GPU": "8.0"})


@pytest.mark.parametrize(
    ("is_amd", "gpus", "threads"),
    [(False, ("8.0", "9.0"), (128, 128)), (True, ("gfx90a", "gfx1100"), (256, 128))],
)
def test_a_launcher_goes_by_its_stream(project, is_amd, gpus, threads):
    """The stand-ins take the stream 0x51 for the second GPU's."""
    need_package(project, "triton")
    driver = build_driver(project, is_amd)
    project.write(
        "k.py",
        "import triton, triton.language as tl\n@triton.jit\ndef k(out, count, value):\n"
        "    tl.store(out, count)\n",
    )
    code = f"""
    ctypes.CDLL("{driver}")
    library = kninja.load("k.py", language="triton", entry="k", signature="*i32, i32, fp32",
                          {"hip_archs" if is_amd else "cuda_archs"}={gpus})
    first, second = (Tensor({10 if is_amd else 2}, index) for index in (0, 1))
    for stream, tensor in ((0x51, None), (0, None), (0, second), (0x50, first)):
        assert library.k(stream, 1, 1, 1, tensor, 0, 0) == 0
    with pytest.raises(ValueError, match="belongs to GPU 1, and the tensors are on GPU 0"):
        library.k(0x51, 1, 1, 1, first, 0, 0)
    """
    env = {"GPU": gpus[0], "SECOND_GPU": gpus[1]}
    lines = project.python(TENSOR + code, env=env).stdout.splitlines()
    launches = [line for line in lines if line.startswith("launch")]
    assert [line.endswith(" on the second GPU") for line in launches] == [True, False, True, False]
    assert [int(line.split()[5]) for line in launches] == [threads[1], threads[0]] * 2
    loads = [line[5:10] for line in lines if line.startswith("load")]
    assert loads == ([] if is_amd else ["sm_90", "sm_80"])


def test_timings_are_for_the_gpu_that_cuda_puts_first(project):
    build_driver(project)
    cases = "*id=0) echo Slow;; *id=*) echo Fast;; *) echo Slow; echo Fast;;"
    script = f'#!/bin/sh\ncase "$*" in {cases} esac'
    project.write("bin/nvidia-smi", script).chmod(0o755)
    project.env |= {"PATH": f"{project.root}/bin:{project.env['PATH']}", "GPU": "8.0"}
    tunable(project, tune={"harness": {"source": "harness.c", "language": "cuda"}})
    for env, said in (
        ({}, "on Fast;"),
        ({"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}, "on Slow;"),
        ({"CUDA_VISIBLE_DEVICES": "GPU-1234"}, "on Fast;"),
        ({"CUDA_VISIBLE_DEVICES": ""}, "there is no GPU here"),
    ):
        assert said in project.kninja("build", env=env).stderr


def test_kernels_shorter_than_a_launch_are_told_apart(project):
    options = {
        "include_dirs": str(HERE / "paced_gpu"),
        "flags": ["-std=c++17"],
        "defines": ["__CUDACC__"],
    }
    tunable(
        project, speeds=[2, 1], sizes=[8], tune={"harness": {"source": "harness.cpp", **options}}
    )
    project.write(
        "scale.c",
        "void scale(const float* x, float* out, int n) { while (n--) out[n] = 2 * x[n]; }",
    )
    launch = '(x, out, n); queue_work(kninja_value("SPEED")); }'
    project.write("harness.cpp", HARNESS.replace("(x, out, n); }", launch))
    timings = tune(project)["shapes"][0]["timings"]
    assert [(t["candidate"], round(t["seconds"] * 1e6, 2)) for t in timings] == [
        ("SPEED=1", 1),
        ("SPEED=2", 2),
    ]


def test_cudaarchs_means_what_it_does_to_cmake(project):
    need("nvcc")
    project.write("k.cu", "")
    project.manifest("k.cu")
    for archs, codes in (("80;86-real", ["sm_80", "compute_80", "sm_86"]), ("OFF", [])):
        project.kninja("gen", env={"CUDAARCHS": archs})
        assert (
            re.findall(r",code=(\w+)", (project.out / "compile_commands.json").read_text()) == codes
        )
