"""Embeds what nvcc and hipcc really write. Nothing here needs a GPU."""

import pytest

from harness import Project, need
from weights_tools import KERNEL, MIB, STRICT, noise

SOURCE = """
extern "C" __global__ void add(float* x) { x[0] += 1; }
extern "C" __global__ void scale(float* x) { x[0] *= 2; }
"""

# Prints the launch parameters of the binary for a kernel and an arch, and saves its bytes.
FINDER = r"""
#include <stdio.h>
#include "ops.h"

int main(int argc, char** argv) {
  const kninja_device_binary* found = argc == 3 ? ops_device_binary(argv[1], argv[2]) : NULL;
  if (!found) return 0;
  printf("%s %s %u %u %u %u %u %d", found->kernel, found->arch, found->block[0], found->block[1],
         found->block[2], found->warps, found->shared_memory, (int)((uintptr_t)found->data % 16));
  FILE* file = fopen("found.bin", "wb");
  return fwrite(found->data, 1, found->size, file) != found->size || fclose(file) != 0;
}
"""


@pytest.fixture(scope="module")
def cuda(tmp_path_factory):
    need("nvcc")
    project = Project(tmp_path_factory.mktemp("cuda"))
    project.write("k.cu", SOURCE)
    archs = [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in (80, 86)]
    files = {
        "80.cubin": ["-cubin", archs[0]],
        "86.cubin": ["-cubin", archs[1]],
        "k.fatbin": ["-fatbin", *archs],
        "packed.fatbin": ["-fatbin", "-Xfatbin=-compress-all", archs[0]],
    }
    for name, flags in files.items():
        project.run("nvcc", *flags, "k.cu", "-o", name)
    return {name: (project.root / name).read_bytes() for name in files}


@pytest.fixture(scope="module")
def hip(tmp_path_factory):
    need("hipcc")
    project = Project(tmp_path_factory.mktemp("hip"))
    project.write("k.hip", f"#include <hip/hip_runtime.h>\n{SOURCE}")
    files = {
        "bundle.hsaco": ["--offload-arch=gfx90a", "--offload-arch=gfx1030"],
        "plain.hsaco": ["--offload-arch=gfx90a", "--no-gpu-bundle-output"],
    }
    for name, flags in files.items():
        project.run("hipcc", "--genco", *flags, "k.hip", "-o", name, env={"HIP_PLATFORM": "amd"})
    return {name: (project.root / name).read_bytes() for name in files}


def embed(project, files, *binaries, compiler=("cc", "-std=c99"), kind="shared", **options):
    for name, data in files.items():
        project.write(name, data)
    project.manifest([KERNEL], kind=kind, device_binaries=binaries, **options)
    project.make()
    project.write("find.c", FINDER)
    folders = [f"-I{project.out}/include", f"-L{project.out}/lib", f"-Wl,-rpath,{project.out}/lib"]
    project.run(*compiler, *STRICT, "-pedantic", "find.c", *folders, "-lops", "-o", "find")


def find(project, kernel, arch):
    """Returns the bytes, the block, the warps and the shared memory, or None."""
    words = project.run("./find", kernel, arch).stdout.split()
    if not words:
        return None
    assert words[:2] == [kernel, arch]
    *block, warps, shared, misalignment = map(int, words[2:])
    assert misalignment == 0
    return (project.root / "found.bin").read_bytes(), block, warps, shared


@pytest.mark.parametrize("kind", ["shared", "static"])
def test_cubins_and_fatbins(project, cuda, kind):
    embed(
        project,
        cuda,
        {"file": "80.cubin", "kernel": "add", "arch": "sm_80", "warps": 4, "shared_memory": 1024},
        {"file": "86.cubin", "kernel": "add", "arch": "sm_86", "warps": 2, "block": [8, 4, 2]},
        {"file": "k.fatbin", "kernel": "scale", "arch": ["sm_80", "sm_86"], "warps": 1},
        kind=kind,
    )
    assert find(project, "add", "sm_80") == (cuda["80.cubin"], [128, 1, 1], 4, 1024)
    assert find(project, "add", "sm_86") == (cuda["86.cubin"], [8, 4, 2], 2, 0)
    for arch in ("sm_80", "sm_86"):
        assert find(project, "scale", arch) == (cuda["k.fatbin"], [32, 1, 1], 1, 0)
    for kernel, arch in [("add", "sm_90"), ("add", "sm_8"), ("ad", "sm_80"), ("", "")]:
        assert find(project, kernel, arch) is None


def test_a_compressed_fatbin_without_launch_parameters(project, cuda):
    embed(project, cuda, {"file": "packed.fatbin", "kernel": "scale", "arch": "sm_80"})
    data, block, warps, shared = find(project, "scale", "sm_80")
    assert (data, block[0], warps, shared) == (cuda["packed.fatbin"], 0, 0, 0)


def test_hsaco_files_from_cpp(project, hip):
    embed(
        project,
        hip,
        {"file": "plain.hsaco", "kernel": "add", "arch": "gfx90a", "block": [256, 1, 1]},
        {"file": "bundle.hsaco", "kernel": "scale", "arch": ["gfx90a", "gfx1030"], "warps": 2},
        compiler=("c++", "-std=c++11"),
    )
    assert find(project, "add", "gfx90a")[:2] == (hip["plain.hsaco"], [256, 1, 1])
    # A wavefront has 64 lanes on gfx9, and 32 from gfx10 on.
    assert find(project, "scale", "gfx90a") == (hip["bundle.hsaco"], [128, 1, 1], 2, 0)
    assert find(project, "scale", "gfx1030") == (hip["bundle.hsaco"], [64, 1, 1], 2, 0)
    assert find(project, "add", "gfx1030") is None


@pytest.mark.parametrize("size", [100, 8 * MIB])
def test_beside_constants_and_stored_once(project, cuda, size):
    binaries = [{"file": "80.cubin", "kernel": name, "arch": "sm_80"} for name in ("add", "scale")]
    files = {**cuda, "w.bin": noise(size)}
    embed(project, files, *binaries, constants=[{"file": "w.bin", "name": "w"}])
    assert find(project, "scale", "sm_80")[0] == cuda["80.cubin"]
    assert project.library().read_bytes().count(cuda["80.cubin"]) == 1
    assert project.value("ops_tensor_count") == 1


def test_a_changed_binary_is_embedded_again(either, cuda):
    embed(either, cuda, {"file": "k.fatbin", "kernel": "add", "arch": "sm_80"})
    either.write("k.fatbin", cuda["packed.fatbin"])
    either.make()
    assert find(either, "add", "sm_80")[0] == cuda["packed.fatbin"]


def refusal(project, *binaries):
    project.manifest([KERNEL], device_binaries=binaries)
    result = project.kninja("build", status=None)
    assert result.returncode in (1, 2), result.output
    return result.stderr


@pytest.mark.parametrize(
    ("change", "word"),
    [
        ({"kernel": "subtract"}, "subtract"),
        ({"kernel": "cale"}, "cale"),
        ({"arch": "8.0"}, "8.0"),
        ({"arch": []}, "arch"),
        ({"arch": "gfx90a"}, "gfx90a"),
        ({"warps": -1}, "warps"),
        ({"warps": 2**31}, "warps"),
        ({"block": [1, 2, 3, 4]}, "block"),
        ({"shared_memory": 2**32}, "shared_memory"),
        ({"file": "absent.cubin"}, "absent.cubin"),
        ({"file": "source.cubin"}, "source.cubin"),
        ({"file": "empty.cubin"}, "empty.cubin"),
        ({"file": "half.cubin"}, "half.cubin"),
        ({"file": "half.fatbin"}, "half.fatbin"),
    ],
)
def test_bad_entries(project, cuda, change, word):
    project.write("80.cubin", cuda["80.cubin"])
    project.write("source.cubin", SOURCE)
    project.write("empty.cubin", b"")
    for name, data in (("half.cubin", cuda["80.cubin"]), ("half.fatbin", cuda["k.fatbin"])):
        project.write(name, data[: len(data) // 2])
    assert word in refusal(
        project, {"file": "80.cubin", "kernel": "add", "arch": "sm_80", **change}
    )


def test_a_kernel_that_an_hsaco_lacks(project, hip):
    for name, data in hip.items():
        project.write(name, data)
        assert "subtract" in refusal(
            project, {"file": name, "kernel": "subtract", "arch": "gfx90a"}
        )


def test_one_kernel_twice_for_one_arch(project, cuda):
    for name, data in cuda.items():
        project.write(name, data)
    message = refusal(
        project,
        {"file": "80.cubin", "kernel": "add", "arch": "sm_80"},
        {"file": "k.fatbin", "kernel": "add", "arch": ["sm_86", "sm_80"]},
    )
    assert "add" in message and "sm_80" in message
