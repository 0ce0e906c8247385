"""Three real CUDA libraries: where each comes from, how it is built, and which files are timed.

The sources are unmodified. Each build gets `-frandom-seed` and `--threads`, and keeps each arch's
PTX beside its machine code. All other flags are the library's own.
"""

import json
import os
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from builders import Setup, timed
from cuda_tree import LAUNCHER, CudaTree, cuda_environment
from real_libraries import LLAMA
from source_packages import SourcePackage
from workloads import CUTLASS_FLAGS

_SOURCES = Path(__file__).parent / "sources"

_FLASHINFER = SourcePackage(
    "flashinfer-python",
    "0.7.2.post1",
    "bfdc18b9e1e4d8d0730fe4343dc0e284cd0c160086de80f99888bc4867922d49",
    folder="flashinfer",
    wheel=True,
)
_CUTLASS = SourcePackage(
    "nvidia-cutlass",
    "4.2.0.0",
    "f9599ada45c7bcb6bf53f7d3f0a7d154183e53451c01bfa59eecd37dd4a693f6",
    wheel=True,
)


@dataclass(frozen=True)
class Part:
    files: tuple[str, ...]
    """Each is found in the name of one object. `--scale` keeps the first few."""
    edit_targets: dict[int, float]
    """By the number of archs, how many times as fast as the fastest peer kninja should be."""
    manifest_target: float | None


@dataclass(frozen=True)
class CudaLibrary:
    title: str
    tree: Callable[[Setup, Path], CudaTree]
    parts: dict[str, Part]


class _Ggml(CudaTree):
    """By llama.cpp's CMake build."""

    def __init__(self, setup: Setup, root: Path):
        super().__init__(setup, root, LLAMA.package.unpacked(), "ggml/src/ggml-cuda/common.cuh")
        self._settings: dict[str, str] = {}

    def _generate(self, archs: tuple[str, ...], launcher: str) -> None:
        settings = LLAMA.project.settings | {
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_CUDA_ARCHITECTURES": ";".join(archs),
            "CMAKE_CUDA_COMPILER_LAUNCHER": launcher,
            "CMAKE_CUDA_FLAGS": shlex.join(self._flags),
            "GGML_CPU": "OFF",
            "GGML_CUDA": "ON",
            "GGML_CUDA_NCCL": "OFF",
            "GGML_NATIVE": "OFF",
        }
        if settings != self._settings:
            options = [f"-D{name}={value}" for name, value in settings.items()]
            folders = ["-S", str(self.source), "-B", str(self.build)]
            timed(["cmake", "-G", "Ninja", *folders, *options], cuda_environment())
            self._settings = settings


class _FlashInfer(CudaTree):
    """By the Ninja file that its generator writes."""

    def __init__(self, setup: Setup, root: Path):
        self._package = _FLASHINFER.unpacked()
        super().__init__(setup, root, self._package / "data/include", "flashinfer/utils.cuh")
        self._graphs: dict[tuple[str, ...], str] = {}

    def _generate(self, archs: tuple[str, ...], launcher: str) -> None:
        graph = self.build / "build.ninja"
        if archs not in self._graphs:
            environment = cuda_environment()
            seed, threads = self._flags
            # It would pass the C compiler to nvcc as the host compiler.
            del environment["CC"]
            environment |= {
                "CUDA_HOME": str(Path(environment["CUDACXX"]).resolve().parents[1]),
                "FLASHINFER_CUDA_ARCH_LIST": " ".join(f"{a[:-1]}.{a[-1]}" for a in archs),
                "FLASHINFER_EXTRA_CUDAFLAGS": seed,
                "FLASHINFER_NVCC_LAUNCHER": f"$${LAUNCHER}",
                "FLASHINFER_NVCC_THREADS": threads.partition("=")[2],
                "FLASHINFER_WORKSPACE_BASE": str(self.root),
                # Importing it would otherwise compile an extension for PyTorch.
                "TVM_FFI_DISABLE_TORCH_C_DLPACK": "1",
            }
            script = [os.environ["TORCH_PYTHON"], "-B", str(_SOURCES / "flashinfer_graph.py")]
            timed([*script, *map(str, (self._package, self.source, self.build))], environment)
            self._graphs[archs] = graph.read_text()
        graph.write_text(self._graphs[archs])


class _Cutlass(CudaTree):
    """Its wheel has the generator and the headers but no build, so the Ninja file is ours."""

    def __init__(self, setup: Setup, root: Path):
        script = [sys.executable, "-B", str(_SOURCES / "cutlass_kernels.py")]
        environment = cuda_environment() | {"PYTHONPATH": str(_CUTLASS.unpacked())}
        found = json.loads(timed(script, environment)[1])
        super().__init__(setup, root, Path(found["include"]), "cutlass/cutlass.h")
        self._names = [name.removeprefix("run_") for name, _ in found["kernels"]]
        for name, (_, text) in zip(self._names, found["kernels"], strict=True):
            (self.build / f"{name}.cu").write_text(text)

    def _generate(self, archs: tuple[str, ...], launcher: str) -> None:
        codes = [f"-gencode=arch=compute_{a},code=[compute_{a},sm_{a}]" for a in archs]
        flags = [*CUTLASS_FLAGS, f"-I{self.source}", "-Xcompiler=-fPIC", *self._flags, *codes]
        nvcc = shlex.join([cuda_environment()["CUDACXX"], *flags])
        lines = [
            "rule nvcc",
            f"  command = $${LAUNCHER} {nvcc} -MD -MF $out.d -c $in -o $out",
            "  depfile = $out.d",
            "  deps = gcc",
            *(f"build {name}.cu.o: nvcc {self.build / name}.cu" for name in self._names),
        ]
        (self.build / "build.ninja").write_text("\n".join(lines) + "\n")


_HEAVY = {1: 3.0, 3: 5.0}
_OPERATORS = "scale acc argmax clamp diag pad pool2d roll softcap sumrows tsembd upscale"
_INSTANCES = (
    "mmq-instance-q8_0",
    "mmq-instance-q4_0",
    "fattn-vec-instance-f16-f16",
    "fattn-mma-f16-instance-ncols1_8-ncols2_1",
)
_PRODUCTS = (
    "simt_sgemm_128x128_8x5",
    "s1688tf32gemm_128x128_16x4",
    "simt_sgemm_128x64_8x5",
    "s1688tf32gemm_256x128_16x3",
    "simt_sgemm_64x128_8x5",
    "s1688tf32gemm_128x256_16x3",
    "simt_sgemm_64x64_8x5",
    "s1688tf32gemm_256x64_16x4",
)

CUDA_LIBRARIES = {
    "ggml": CudaLibrary(
        "ggml's CUDA back end from llama-cpp-python 0.3.38",
        _Ggml,
        {
            "operators": Part(tuple(f"/{name}.cu" for name in _OPERATORS.split()), {}, 2),
            "instances": Part(tuple(f"/{name}.cu" for name in _INSTANCES), _HEAVY, None),
        },
    ),
    "flashinfer": CudaLibrary(
        "FlashInfer 0.7.2.post1's attention for one prefill: float16, heads of 128, each mask",
        _FlashInfer,
        {"instances": Part(tuple(f"kernel_mask_{mask}" for mask in range(4)), _HEAVY, 1.5)},
    ),
    "cutlass-instances": CudaLibrary(
        "matrix products from the generator of CUTLASS 4.2.0's own library",
        _Cutlass,
        {"instances": Part(_PRODUCTS, _HEAVY, 1.5)},
    ),
}
