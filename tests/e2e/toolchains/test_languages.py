"""CUDA and HIP, with no GPU: device code is found in the output, and host code is run."""

import ctypes
import json
from pathlib import Path

import pytest

from device_code import cuda_images, hip_images
from harness import Project, need

GPU_KERNEL = """
    #ifdef __HIP__
    #include <hip/hip_runtime.h>
    #endif
    __host__ __device__ int helper() { return N; }
    __global__ void fill(int* out) { *out = helper() + 0x5EED00; }
    extern "C" int launch(int* out) {
      if (out) fill<<<1, 1>>>(out);
      return helper();
    }
    """


def gpu_variants(source, symbol):
    return {"source": source, "entry": "launch", "variants": {"N": [1, 2]}, "symbol": symbol}


def planned_flags(project, prefix, **options):
    project.kninja("gen", **options)
    (entry,) = json.loads((project.out / "compile_commands.json").read_text())
    return sorted(word for word in entry["arguments"] if word.startswith(prefix))


def test_four_languages_and_a_constant_in_one_library(project):
    need("nvcc", "hipcc")
    project.write("k.cu", GPU_KERNEL)
    project.write("k.hip", GPU_KERNEL)
    project.write("table.bin", b"\7")
    project.write("k.c", "extern const char table_start[];\nint c(void) { return *table_start; }")
    project.write(
        "k.cpp",
        """
        extern "C" int c(), cuda_2(int*), hip_1(int*);
        extern "C" int all() { return 100 * c() + 10 * cuda_2(nullptr) + hip_1(nullptr); }
        """,
    )

    def manifest(cuda_archs, hip_archs, threads):
        project.manifest(
            ["k.c", "k.cpp", gpu_variants("k.cu", "cuda_{N}"), gpu_variants("k.hip", "hip_{N}")],
            cuda_archs=cuda_archs,
            hip_archs=hip_archs,
            flags={"cuda": ["-lineinfo", *threads]},
            constants=[{"name": "table", "file": "table.bin"}],
        )

    manifest(["8.0", "9.0a+PTX"], ["gfx90a", "gfx1030"], [])
    first = project.build("-j", 1)
    assert first["kernels"] == {"total": 6, "cached": 0, "compiled": 6}
    assert project.value_elsewhere("all") == 721
    assert set(cuda_images(project.library())) == {("elf", 80), ("elf", 90), ("ptx", 90)}
    images = hip_images(project.library())
    assert {arch for arch, _ in images} == {"gfx90a", "gfx1030"}
    for arch in ("gfx90a", "gfx1030"):
        code = b"".join(image for name, image in images if name == arch)
        assert all(bytes(ctypes.c_int(0x5EED00 + n)) in code for n in (1, 2))
    header = (project.out / "include/ops.h").read_text()
    assert all(f"int {name}(int*" in header for name in ("cuda_1", "cuda_2", "hip_1", "hip_2"))

    manifest("90a-virtual sm_90a;80-real", ["gfx1030", "gfx90a", "gfx1030"], ["--threads", "2"])
    again = project.build("-j", 3)
    assert again["kernels"]["compiled"] == 0
    assert again["libraries"] == first["libraries"]

    # To save time: one entry of each file, and only as far as the preprocessor.
    entries = json.loads((project.out / "compile_commands.json").read_text())
    for entry in {entry["file"]: entry for entry in entries}.values():
        project.run(*entry["arguments"], "-E", cwd=entry["directory"])


@pytest.mark.parametrize(("tool", "source"), [("nvcc", "k.cu"), ("hipcc", "k.hip")])
def test_reproducible_device_code(tmp_path, tool, source):
    need(tool)
    outputs = []
    for jobs, name in enumerate(("a", "a longer name"), 1):
        project = Project(tmp_path / str(jobs), name=name)
        project.write(source, GPU_KERNEL.replace("__global__", "static __global__"))
        project.manifest([gpu_variants(source, "launch_{N}")], flags=["-O2", "-g"])
        path = Path(project.build("--reproducible", "-j", jobs)["libraries"]["ops"]["path"])
        outputs.append((path.name, path.read_bytes()))
    assert outputs[0] == outputs[1]


def test_unbatched_gpu_variants_in_an_archive_reach_an_executable(project):
    need("nvcc")
    project.write("k.cu", GPU_KERNEL)
    project.write("app.c", "int v1(int*), v2(int*);\nint main(void) { return v1(0) * 10 + v2(0); }")
    project.libraries(
        gpu={"kind": "static", "kernels": [gpu_variants("k.cu", "v{N}")], "batch": "off"},
        app={"kind": "executable", "kernels": "app.c", "link": "gpu"},
    )
    project.build(env={"TORCH_CUDA_ARCH_LIST": "8.6"})
    project.run(project.out / "bin/app", status=12)
    for output in ("lib/libgpu.a", "bin/app"):
        assert cuda_images(project.out / output) == [("elf", 86)] * 2


def test_host_flags_given_through_nvcc_reach_the_link(project):
    need("nvcc")
    project.write("k.cu", '#include <omp.h>\nextern "C" int k() { return omp_get_num_threads(); }')
    project.manifest("k.cu", flags="-Xcompiler=-Wall,-fopenmp")
    project.build()
    assert project.value_elsewhere("k") == 1


def test_cuda_arch_spellings_give_exact_gencode_flags(project):
    if "compute_120" not in project.run(need("nvcc"), "--list-gpu-arch").stdout:
        pytest.skip("needs CUDA 12.9 or later")
    project.write("k.cu", "")
    spellings = {
        "8.0;9.0a 10.0f 12.0+PTX": ["sm_80", "sm_90a", "sm_100f", "sm_120", "compute_120"],
        "sm_90a": ["sm_90a"],
        "Ampere;hopper": ["sm_80", "sm_86", "compute_86", "sm_90", "compute_90"],
        "90": ["sm_90"],
        "9.0": ["sm_90"],
        "[9.0, 10.0, 12.0]": ["sm_90", "sm_100", "sm_120"],
        "[compute_80, 86-real, 89-virtual]": ["compute_80", "sm_86", "compute_89"],
    }
    for spelling, codes in spellings.items():
        flags = sorted(f"-gencode=arch=compute_{c.split('_')[1]},code={c}" for c in codes)
        project.write(
            "kninja.yaml", f"libraries:\n ops:\n  kernels: k.cu\n  cuda_archs: {spelling}"
        )
        assert planned_flags(project, "-gencode", env={"TORCH_CUDA_ARCH_LIST": "7.5"}) == flags
        if not spelling.startswith("["):
            project.manifest("k.cu")
            assert (
                planned_flags(project, "-gencode", env={"TORCH_CUDA_ARCH_LIST": spelling}) == flags
            )


def test_hip_archs_come_from_the_kernel_then_the_library_then_the_environment(project):
    need("hipcc")
    project.write("k.hip", "")
    env = {"PYTORCH_ROCM_ARCH": "gfx906;gfx908"}
    for kernel, library, archs in (
        ({}, {}, ["gfx906", "gfx908"]),
        ({}, {"hip_archs": "gfx1030"}, ["gfx1030"]),
        ({"hip_archs": "gfx90a:xnack-"}, {"hip_archs": "gfx1030"}, ["gfx90a:xnack-"]),
    ):
        project.manifest([{"source": "k.hip", **kernel}], **library)
        flags = planned_flags(project, "--offload-arch", env=env)
        assert flags == [f"--offload-arch={arch}" for arch in archs]


@pytest.mark.parametrize(
    ("tool", "source", "key", "variable", "archs"),
    [
        ("nvcc", "k.cu", "cuda_archs", "TORCH_CUDA_ARCH_LIST", ["2.0", "99.0", "8.0a", "pascal?"]),
        ("hipcc", "k.hip", "hip_archs", "PYTORCH_ROCM_ARCH", ["gfx9999", "sm_80"]),
    ],
)
def test_an_arch_that_the_compiler_lacks_is_refused_by_name(
    project, tool, source, key, variable, archs
):
    need(tool)
    project.write(source, "")
    for arch in archs:
        project.manifest(source, **{key: [arch]})
        assert arch in project.kninja("build", status=2).stderr
        project.manifest(source)
        assert arch in project.kninja("build", status=2, env={variable: arch}).stderr
