"""What the benchmark builds, described once for every build tool.

Each kernel exports `name(const float* a, const float* b, float* out, int n)`.
"""

import ctypes
import json
import os
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeVar

from report import CCACHE, COLD, NEW_DIRECTORY, NEXT_EDIT, NINJA, NO_OP, PRECOMPILED, UNITY, Targets
from simd_kernels import simd_kernels, with_guarded_helpers
from template_kernels import template_kernels

Language = Literal["c", "cpp", "cuda", "hip"]
T = TypeVar("T")


def _cuda_arch() -> int:
    """That of the GPU that is to run the kernels, if there is one."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 80
    major, minor = ctypes.c_int(), ctypes.c_int()
    failed = (
        driver.cuInit(0)
        or driver.cuDeviceGetAttribute(ctypes.byref(major), 75, 0)  # The compute capability.
        or driver.cuDeviceGetAttribute(ctypes.byref(minor), 76, 0)
    )
    return 80 if failed else 10 * major.value + minor.value


CUDA_ARCH = _cuda_arch()
HIP_ARCH = "gfx90a"
GPU_ENTRY = "tile_dot"
CUTLASS_FLAGS = ("-O3", "-std=c++17", "-DNDEBUG", "--expt-relaxed-constexpr")

_SOURCES = Path(__file__).parent / "sources"
_AVX2 = ["-mavx2", "-mfma"]


@dataclass(frozen=True)
class Variant:
    block: int
    items: int

    @property
    def symbol(self) -> str:
        return f"{GPU_ENTRY}_{self.block}_{self.items}"


@dataclass(frozen=True)
class Workload:
    """Either one file for each kernel, named after its symbol, or one file in several variants."""

    title: str
    language: Language
    targets: Targets
    """At full scale."""
    flags: list[str]
    kernels: dict[str, str]
    headers: dict[str, str] = field(default_factory=dict)
    precompiled: str | None = None
    """The header to precompile, where CMake can do so for the language."""
    variants: list[Variant] = field(default_factory=list)
    peers: tuple[str, ...] = (NINJA,)
    for_unity: Callable[[str], str] = str
    """What a person must do to each source before CMake can join them."""

    @property
    def on_gpu(self) -> bool:
        return self.language in ("cuda", "hip")

    @property
    def symbols(self) -> list[str]:
        return [v.symbol for v in self.variants] or [Path(name).stem for name in self.kernels]

    def write(self, directory: Path) -> None:
        directory.mkdir(parents=True)
        for name, text in (self.kernels | self.headers).items():
            (directory / name).write_text(text)

    def edit(self, directory: Path, revision: int) -> str:
        """Changes what the middle kernel computes, and returns its symbol."""
        name = list(self.kernels)[len(self.kernels) // 2]
        # The exported function comes last in every file.
        body, _, rest = self.kernels[name].rpartition("}")
        (directory / name).write_text(f"{body}  out[0] += {revision}.0f;\n}}{rest}")
        return Path(name).stem


def sample(items: Sequence[T], scale: float) -> list[T]:
    count = max(1, round(len(items) * scale))
    return [items[i * len(items) // count] for i in range(count)]


def _simd(scale: float) -> Workload:
    kernels = {f"{name}.c": text for name, text in sample(simd_kernels(), scale)}
    return Workload(
        title=f"{len(kernels)} distinct SIMD microkernels in C behind <immintrin.h>",
        language="c",
        targets={
            (COLD, NINJA): 10,
            (COLD, UNITY): 1,
            (NEW_DIRECTORY, CCACHE): 10,
            (NO_OP, NINJA): 1 / 2,
            (NEXT_EDIT, NINJA): 1 / 1.25,
        },
        peers=(NINJA, PRECOMPILED, UNITY, CCACHE),
        for_unity=with_guarded_helpers,
        flags=["-O3", *_AVX2],
        kernels=kernels,
        precompiled="<immintrin.h>",
    )


def _templates(scale: float) -> Workload:
    kernels = {f"{name}.cpp": text for name, text in sample(template_kernels(), scale)}
    return Workload(
        title=f"{len(kernels)} C++ kernels behind a template header, with helper names in common",
        language="cpp",
        targets={(COLD, NINJA): 6},
        peers=(NINJA, PRECOMPILED),
        flags=["-O3", "-std=c++17", *_AVX2],
        kernels=kernels,
        headers={"lazy.h": (_SOURCES / "lazy.h").read_text()},
        precompiled="lazy.h",
    )


def _gpu(what: str, language: Language, source: str, scale: float) -> Workload:
    grid = [Variant(block, items) for block in (64, 128, 256, 512) for items in range(1, 9)]
    variants = sample(grid, scale)
    return Workload(
        title=f"{len(variants)} {what}",
        language=language,
        targets={(COLD, NINJA): 4},
        flags=["-O3", "-std=c++17"],
        kernels={source: (_SOURCES / source).read_text()},
        variants=variants,
    )


def _alone(scale: float) -> Workload:
    """One obstacle shows in the source's outline, and the other only once it is preprocessed."""
    obstacles: list[Callable[[str], str]] = [
        lambda text: f"typedef float real;\n{text}",
        lambda text: text.replace("<stdint.h>\n", "<stdint.h>\n#pragma pack(8)\n"),
    ]
    chosen = enumerate(sample(simd_kernels(), 0.32 * scale))
    kernels = {f"{name}.c": obstacles[i % 2](text) for i, (name, text) in chosen}
    return Workload(
        title=f"{len(kernels)} SIMD microkernels that cannot batch",
        language="c",
        targets={(COLD, NINJA): 1 / 1.05},
        flags=["-O3", *_AVX2],
        kernels=kernels,
    )


def _cutlass(scale: float) -> Workload:
    script = [os.environ["KNINJA_PYTHON"], "-B", str(_SOURCES / "cutlass_kernels.py")]
    found = json.loads(subprocess.run(script, capture_output=True, check=True).stdout)
    kernels = {f"{name}.cu": text for name, text in sample(found["kernels"], scale)}
    return Workload(
        title=f"{len(kernels)} matrix products from the generator of CUTLASS's own library",
        language="cuda",
        targets={},
        flags=[*CUTLASS_FLAGS, f"-I{found['include']}"],
        kernels=kernels,
    )


WORKLOADS: dict[str, Callable[[float], Workload]] = {
    "simd": _simd,
    "templates": _templates,
    "alone": _alone,
    "cutlass": _cutlass,
    "cuda": lambda scale: _gpu("CUDA variants of a CUB kernel", "cuda", "tile_dot.cu", scale),
    "hip": lambda scale: _gpu("HIP variants of a reduction", "hip", "tile_dot.hip", scale),
}
