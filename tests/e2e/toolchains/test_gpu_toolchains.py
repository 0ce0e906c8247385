"""CUDA and ROCm in depth, with no GPU: device links, device-only outputs, and other compilers."""

import ctypes
import os
import re
import shutil
from pathlib import Path

import pytest

from device_code import cuda_images, hip_images
from harness import Project, missing, need

RUNTIME = "#ifdef __HIP__\n#include <hip/hip_runtime.h>\n#endif\n"
CALLER = (
    RUNTIME
    + """
__device__ int callee(int x);
static __global__ void caller(int* out) { *out = callee(*out) * SIZE; }
extern "C" int launch(int* out) { if (out) caller<<<1, 1>>>(out); return SIZE; }
"""
)
CALLEE = RUNTIME + "__device__ int callee(int x) { return x ^ 0x5EED11; }"
HUNGRY = (
    RUNTIME
    + """
extern "C" __global__ __launch_bounds__(1024) void hungry(float* p) {
  __shared__ float tile[SIZE];
  float kept[160];
  tile[threadIdx.x] = p[threadIdx.x];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < 160; ++i) kept[i] = ((volatile float*)p)[i];
#pragma unroll
  for (int i = 0; i < 160; ++i)
    ((volatile float*)p)[i] = kept[159 - i] * tile[SIZE - 1 - threadIdx.x];
}
"""
)
FILL = RUNTIME + 'extern "C" __global__ void fill(int* out) { *out = 0x5EED00 + SIZE; }'


def variants(source, entry, **more):
    return {"source": source, "entry": entry, "variants": {"SIZE": [1, 2]}, **more}


def files_of(summary):
    folder = Path(summary["libraries"]["ops"]["path"])
    assert re.fullmatch(r"ops-[0-9a-f]{16}", folder.name)
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".json"}


@pytest.mark.parametrize("flags", [["-rdc=true"], ["-dlto"]])
def test_cuda_device_link_reaches_into_an_archive_and_is_reproducible(tmp_path, flags):
    need("nvcc")
    outputs = []
    for name in ("a", "a longer name"):
        project = Project(tmp_path / str(len(name)), name=name)
        project.write("caller.cu", CALLER)
        project.write("callee.cu", CALLEE)
        options = {"flags": flags, "cuda_archs": [8.0]}
        project.libraries(
            helpers={"kind": "static", "kernels": "callee.cu", **options},
            ops={"kernels": [variants("caller.cu", "launch")], "link": "helpers", **options},
        )
        project.build("--reproducible")
        outputs.append(project.library().read_bytes())
    assert outputs[0] == outputs[1]
    assert project.value("launch_2", None) == 2
    assert ("elf", 80) in cuda_images(project.library())
    used = project.inspect()["gpu_kernels"]
    assert [(k["function"], k["arch"], k["registers"] > 0) for k in used] == [
        ("caller(int*)", "sm_80", True)
    ] * 2

    project.write("callee.cu", "")
    assert "callee" in project.kninja("build", status=1).stderr


@pytest.mark.parametrize(
    ("tool", "suffix", "flag"), [("nvcc", "cu", "-rdc=true"), ("hipcc", "hip", "-fgpu-rdc")]
)
def test_an_archive_of_relocatable_code_links_with_a_host_compiler(project, tool, suffix, flag):
    need(tool)
    project.write(f"caller.{suffix}", CALLER)
    project.write(f"callee.{suffix}", CALLEE)
    project.write("main.c", "int launch(int*);\nint main(void) { return launch(0); }")
    project.manifest(
        f"*.{suffix}",
        kind="static",
        flags=flag,
        defines={"SIZE": 7},
        hip_archs=["gfx90a", "gfx1030"],
    )
    project.build()
    archive = project.out / "lib/libops.a"
    project.run("c++", "-xc", "main.c", "-xnone", archive, *project.inspect(archive)["link"])
    project.run("./a.out", status=7)
    if tool == "hipcc":
        images = dict(hip_images(project.root / "a.out"))
        assert set(images) == {"gfx90a", "gfx1030"}
        assert all(bytes(ctypes.c_int(0x5EED11)) in code for code in images.values())


def test_relocatable_builds_of_one_source_that_would_share_a_function_are_refused(project):
    need("nvcc")
    shared = "template <class T> __global__ void __launch_bounds__(128) fill(T* p) { *p = SIZE; }\n"
    project.write("k.cu", shared + CALLER)
    twice = [
        {"source": "k.cu", "entry": "launch", "symbol": f"k{n}", "defines": {"SIZE": n}}
        for n in (1, 2)
    ]
    for kernels in ([variants("k.cu", "launch")], twice):
        project.manifest(kernels, flags="-rdc=true")
        assert "would share 'fill'" in project.kninja("build", status=2).stderr
    project.write("shared.h", shared)
    project.write("k.cu", '#include "shared.h"\n' + CALLER)
    project.manifest([variants("k.cu", "launch")], flags="-rdc=true")
    assert "would share what a header makes" in project.kninja("build", status=1).stderr


def test_fast_math_and_line_info(project):
    need("nvcc")
    project.write(
        "src/k.cu", '#include "k.h"\nextern "C" __global__ void k(float* p) { *p = wave(*p); }'
    )
    project.write("src/k.h", "inline __device__ float wave(float x) { return sinf(x); }")
    for flags in ([], ["--use_fast_math", "-lineinfo"]):
        project.manifest("src/k.cu", kind="ptx", cuda_archs=8.0, flags=flags)
        ptx = files_of(project.build())["k.compute_80.ptx"].decode()
        assert ("sin.approx" in ptx) == bool(flags)
    assert all(f'"/proc/self/cwd/src/{name}"' in ptx for name in ("k.cu", "k.h"))

    project.manifest([variants("src/k.cu", "k")], flags=flags)
    project.build("-j", 1)
    assert b"kninja-scratch" not in project.library().read_bytes()


def test_the_cuda_runtime_is_static_or_shared(project):
    need("nvcc", "readelf")
    project.write("k.cu", 'extern "C" int k() { int v; cudaRuntimeGetVersion(&v); return v; }')
    for flags, shared in (([], False), (["-cudart", "shared"], True), (["--cudart=static"], False)):
        project.manifest("k.cu", flags=flags)
        assert project.compiled() == (0 if flags else 1)
        assert ("libcudart.so" in project.run("readelf", "-d", project.library()).stdout) == shared
        assert project.value_elsewhere("k", env={"LD_LIBRARY_PATH": None}) >= 11000


def test_each_arch_of_a_device_only_library_is_cached_apart(project):
    need("nvcc")
    project.write("k.cu", FILL)
    kernels = [variants("k.cu", "fill")]
    project.manifest(kernels, kind="cubin", cuda_archs=[8.0])
    project.make()
    assert b"fill_2" in (project.out / "device/ops/fill_2.sm_80.cubin").read_bytes()

    project.manifest(kernels, kind="cubin", cuda_archs=[8.0, "9.0a"])
    summary = project.build()
    assert summary["kernels"] == {"total": 4, "cached": 2, "compiled": 2}
    cubins = files_of(summary)
    assert set(cubins) == {f"fill_{n}.sm_{arch}.cubin" for n in (1, 2) for arch in (80, "90a")}
    assert bytes(ctypes.c_int(0x5EED02)) in cubins["fill_2.sm_90a.cubin"]

    damaged = project.out / "device/ops/fill_1.sm_80.cubin"
    damaged.write_bytes(b"damaged")
    project.make()
    assert damaged.read_bytes() == cubins[damaged.name]
    assert project.inspect(damaged)["cuda_archs"] == ["sm_80", "sm_90a"]

    project.manifest(kernels, kind="fatbin", cuda_archs=["8.0+PTX", "9.0a"])
    summary = project.build()
    assert summary["kernels"]["compiled"] == 2
    fatbin = files_of(summary)["fill_1.fatbin"]
    assert cubins["fill_1.sm_80.cubin"] in fatbin
    assert cubins["fill_1.sm_90a.cubin"] in fatbin

    project.manifest(kernels, kind="ptx", cuda_archs=[8.0])
    summary = project.build()
    assert summary["kernels"]["compiled"] == 0
    assert b".entry fill_2(" in files_of(summary)["fill_2.compute_80.ptx"]
    project.kninja("package", "-o", "ops.tar")
    project.kninja("unpack", "ops.tar", "unpacked", "--force")
    assert (project.root / "unpacked/device/ops/fill_1.compute_80.ptx").is_file()


def test_hsaco_for_archs_with_features_tracks_a_header_that_one_arch_sees(project):
    need("hipcc")
    project.write(
        "k.hip", '#ifdef __gfx1030__\n#include "n.h"\n#else\n#define SIZE 1\n#endif\n' + FILL
    )
    project.write("n.h", "#define SIZE 2")
    project.manifest("k.hip", kind="hsaco", hip_archs=["gfx90a:xnack-", "gfx90a:xnack+", "gfx1030"])
    files = files_of(project.build())
    for arch in ("gfx90a:xnack-", "gfx90a:xnack+", "gfx1030"):
        code = files[f"k.{arch.replace(':', '_')}.hsaco"]
        assert code.startswith(b"\x7fELF")
        assert arch.encode() in code
    project.write("n.h", "#define SIZE 3")
    summary = project.build()
    assert summary["kernels"]["compiled"] == 1
    assert bytes(ctypes.c_int(0x5EED03)) in files_of(summary)["k.gfx1030.hsaco"]


@pytest.mark.parametrize(
    ("tool", "source", "arch"), [("nvcc", "k.cu", "sm_80"), ("hipcc", "k.hip", "gfx906")]
)
def test_inspect_shows_registers_shared_memory_and_spills(project, tool, source, arch):
    need(tool)
    project.write(
        source,
        HUNGRY.replace('extern "C"', "static") + 'extern "C" void go() { hungry<<<1, 1>>>(0); }',
    )
    kernel = {"source": source, "entry": "go", "variants": {"SIZE": [1024, 2048]}}
    project.manifest([kernel], cuda_archs=8.0, hip_archs="gfx906")
    assert "ptxas" not in project.kninja("build", "-j", 1).stderr
    used = project.inspect()["gpu_kernels"]
    assert [(k["kernel"], k["function"], k["arch"], k["shared_memory"]) for k in used] == [
        (f"{source}[SIZE={n}]", "hungry(float*)", arch, 4 * n) for n in (1024, 2048)
    ]
    assert all(32 <= k["registers"] <= 64 and k["stack"] >= k["spills"] > 300 for k in used)
    assert (
        f"on {arch}: {used[0]['registers']} registers, 4096 B shared"
        in project.kninja("inspect", project.library()).stdout
    )


def test_native_and_all_archs(project):
    need("nvcc")
    project.write("k.cu", "")
    smi = project.write("bin/nvidia-smi", "#!/bin/sh\necho 8.6; echo 8.0; echo 8.6\n")
    smi.chmod(0o755)
    project.manifest("k.cu", cuda_archs="native")
    project.build(env={"PATH": f"{smi.parent}:{project.env['PATH']}"})
    assert cuda_images(project.library()) == [("elf", 80), ("elf", 86)]
    if not Path("/dev/nvidiactl").exists():
        assert "needs an NVIDIA GPU" in project.kninja("build", status=2).stderr
    project.manifest("k.cu")
    project.kninja("gen", env={"CUDAARCHS": "all-major"})
    commands = (project.out / "compile_commands.json").read_text()
    assert ("code=sm_90" in commands, "code=sm_86" in commands) == (True, False)


def test_device_only_mistakes_are_named(project):
    need("nvcc")
    project.write("k.cu", "")
    project.write("other/k.cu", "//")
    project.write("k.c", "")
    for kernels, options, message in (
        ("k.c", {}, "takes only cuda kernels"),
        ("k.cu", {"link": "m"}, "has no host code"),
        ("k.cu", {"cuda_archs": "compute_80"}, "a cubin is machine code"),
        ("k.cu", {"flags": "-arch=sm_80"}, "takes its archs from cuda_archs"),
        (["k.cu", "other/k.cu"], {"cuda_archs": 8.0}, "would both be k.sm_80.cubin"),
    ):
        project.manifest(kernels, kind="cubin", **options)
        assert message in project.kninja("build", status=2).stderr


def test_clang_compiles_cuda_with_a_toolkit_that_it_accepts(project):
    toolkit = os.environ.get("KNINJA_TEST_CLANG_CUDA") or missing(
        "a toolkit in KNINJA_TEST_CLANG_CUDA"
    )
    project.env |= {"CUDACXX": need("clang++-19"), "CUDA_HOME": toolkit}
    project.write(
        "k.cu",
        '#ifdef __CUDA_ARCH__\n#include "x.h"\n#endif\n'
        + CALLER.replace(
            "__device__ int callee(int x);", "static __device__ int callee(int x) { return x; }"
        ),
    )
    project.write("x.h", "")
    project.manifest([variants("k.cu", "launch")], cuda_archs=[8.0, "9.0a+PTX"])
    project.build("-j", 1)
    assert "in a batch of 2" in project.kninja("explain").stdout
    assert project.value("launch_2", None) == 2
    assert set(cuda_images(project.library())) == {("elf", 80), ("elf", 90), ("ptx", 90)}
    assert len(project.inspect()["gpu_kernels"]) == 4
    project.write("x.h", "#error seen by the device alone")
    assert "seen by the device alone" in project.kninja("build", status=1).stderr

    project.write("fill.cu", FILL)
    project.manifest("fill.cu", kind="fatbin", cuda_archs="8.0+PTX", defines={"SIZE": 4})
    assert bytes(ctypes.c_int(0x5EED04)) in files_of(project.build())["fill.fatbin"]
    project.manifest("fill.cu", cuda_archs=12.0)
    assert "cannot compile for sm_120" in project.kninja("build", status=2).stderr
    said = project.kninja("build", status=1, env={"CUDA_HOME": project.root}).stderr
    assert "does not accept this CUDA toolkit" in said


@pytest.mark.parametrize("layout", ["debian", "opt"])
def test_hip_with_clang_alone(project, layout):
    need("hipcc")
    clang = re.search(
        r"InstalledDir|clang version (\d+)", project.run("hipcc", "--version").stdout
    )[1]
    bitcode = next(Path("/usr/lib").glob("*/amdgcn/bitcode"), None) or missing("Debian's ROCm")
    project.env["ROCM_PATH"] = None
    if layout == "debian":
        project.env["HIPCXX"] = need(f"clang++-{clang}")
    else:
        # Debian's files, where AMD's own packages put them.
        rocm = project.env["ROCM_PATH"] = project.base / "rocm"
        bitcode = shutil.copytree(bitcode, rocm / "amdgcn/bitcode")
        for path, target in (
            ("llvm/bin/clang++", need(f"clang++-{clang}")),
            ("include/hip", "/usr/include/hip"),
            ("lib/libamdhip64.so", next(Path("/usr/lib").glob("*/libamdhip64.so"))),
        ):
            (rocm / path).parent.mkdir(parents=True)
            (rocm / path).symlink_to(target)
        (rocm / "bin").mkdir()
        (rocm / "bin/.hipVersion").write_text(
            "HIP_VERSION_MAJOR=5\nHIP_VERSION_MINOR=2\nHIP_VERSION_PATCH=0\n"
        )
        (rocm / "include/ck").mkdir()
        (rocm / "include/ck/ck.hpp").write_text("#define SIZE 6")
    project.write(
        "k.hip",
        "#if __has_include(<ck/ck.hpp>)\n#include <ck/ck.hpp>\n#else\n#define SIZE 5\n#endif\n"
        + FILL
        + '\nextern "C" int n() { return SIZE; }',
    )
    project.manifest("k.hip", hip_archs="gfx90a:xnack-", composable_kernel=layout == "opt")
    project.build()
    assert project.value_elsewhere("n") == (6 if layout == "opt" else 5)
    assert [arch for arch, _ in hip_images(project.library())] == ["gfx90a:xnack-"]
    if layout == "opt":
        with (bitcode / "ocml.bc").open("ab") as library:
            library.write(bytes(4))
        assert "tool ocml.bc changed" in project.kninja("explain").stdout


@pytest.mark.parametrize(
    ("tool", "source", "key", "variable"),
    [("nvcc", "k.cu", "cutlass", "CUTLASS_DIR"), ("hipcc", "k.hip", "composable_kernel", "CK_DIR")],
)
def test_headers_that_are_not_where_they_are_said_to_be(project, tool, source, key, variable):
    need(tool)
    project.write(source, "")
    project.manifest(source, **{key: True})
    said = project.kninja("build", status=1, env={variable: project.root}).stderr
    assert f"{variable} is '{project.root}', which does not hold" in said
