"""The build tools under test, each given the same compiler, flags, linker and job count."""

import json
import os
import shlex
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from workloads import CUDA_ARCH, GPU_ENTRY, HIP_ARCH, Language, Workload

_COMPILERS = {
    "c": ("CC", "cc"),
    "cpp": ("CXX", "c++"),
    "cuda": ("CUDACXX", "nvcc"),
    "hip": ("HIPCXX", "hipcc"),
}
# These would give one tool a cache, a launcher or flags that the other lacks.
_UNFAIR_PREFIXES = ("KNINJA_", "CMAKE_", "MAX_JOBS", "MAKEFLAGS")
_UNFAIR_NAMES = {"CFLAGS", "CXXFLAGS", "CPPFLAGS", "CUDAFLAGS", "HIPFLAGS", "LDFLAGS"}


class BenchError(Exception):
    """A build failed or gave wrong values, so its times mean nothing."""


@dataclass(frozen=True)
class Setup:
    kninja: str
    jobs: int
    linker: str


class Builder(Protocol):
    name: str
    library: Path

    def build(self) -> float:
        """Brings the library up to date, and returns the seconds that took."""


def compiler_name(language: Language) -> str:
    variable, default = _COMPILERS[language]
    return os.environ.get(variable) or default


def best_linker() -> str:
    return "lld" if shutil.which("ld.lld") else "bfd"


def fair_environment(language: Language) -> dict[str, str]:
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_UNFAIR_PREFIXES) and name not in _UNFAIR_NAMES
    }
    compiler = compiler_name(language)
    environment[_COMPILERS[language][0]] = shutil.which(compiler) or compiler
    environment["CCACHE_DISABLE"] = "1"
    return environment


def timed(command: list[str], environment: dict[str, str]) -> tuple[float, str]:
    start = time.perf_counter()
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    if result.returncode != 0:
        raise BenchError(f"{shlex.join(command)} failed:\n{result.stdout}{result.stderr}")
    return seconds, result.stdout


class Kninja:
    """`kninja build` with a cache of its own, empty at first. All of its work is timed."""

    def __init__(self, setup: Setup, workload: Workload, sources: Path, batch: bool = True):
        self.name = "kninja" if batch else "kninja, batch: off"
        self.compiled = 0
        """How many kernels the last build sent to a compiler."""
        stem = "kninja" if batch else "unbatched"
        self._setup = setup
        self._manifest = sources / f"{stem}.yaml"
        self._directory = sources.parent / stem
        self._environment = fair_environment(workload.language)
        self._environment["KNINJA_CACHE_DIR"] = str(sources.parent / f"{stem}-cache")
        self.library = self._directory / "lib" / "libbench.so"
        self._manifest.write_text(_manifest(workload, setup.linker, batch))

    def build(self) -> float:
        return self._build_in(self._directory)

    def build_in_new_directory(self) -> float:
        return self._build_in(self._directory.with_suffix(".second"))

    def _build_in(self, directory: Path) -> float:
        command = [self._setup.kninja, "build", str(self._manifest), "-B", str(directory), "--json"]
        seconds, output = timed([*command, "-j", str(self._setup.jobs)], self._environment)
        self.compiled = json.loads(output)["kernels"]["compiled"]
        return seconds


def _manifest(workload: Workload, linker: str, batch: bool) -> str:
    lines = ["kernels:"]
    if workload.variants:
        (source,) = workload.kernels
        blocks = sorted({v.block for v in workload.variants})
        items = sorted({v.items for v in workload.variants})
        lines += [
            f"  - source: {source}",
            f"    entry: {GPU_ENTRY}",
            f"    variants: {{BLOCK: {blocks}, ITEMS: {items}}}",
        ]
        if len(workload.variants) < len(blocks) * len(items):
            wanted = (f"(BLOCK == {v.block} and ITEMS == {v.items})" for v in workload.variants)
            lines.append(f"    where: {' or '.join(wanted)}")
    else:
        lines += [f"  - {source}" for source in workload.kernels]
    # -fPIC is kninja's default.
    lines += [f"flags: {json.dumps(workload.flags)}", f"link: [-fuse-ld={linker}]"]
    if workload.language == "cuda":
        lines.append(f'cuda_archs: ["{CUDA_ARCH // 10}.{CUDA_ARCH % 10}"]')
    if workload.language == "hip":
        lines.append(f"hip_archs: [{HIP_ARCH}]")
    if not batch:
        lines.append("batch: off")
    return "libraries:\n  bench:\n" + "".join(f"    {line}\n" for line in lines)


class CMake:
    """CMake's Ninja generator. It is configured on construction, and only Ninja is timed."""

    def __init__(self, setup: Setup, workload: Workload, sources: Path, precompile: bool = False):
        self.name = "CMake + PCH" if precompile else "CMake"
        directory = sources.parent / ("cmake-pch" if precompile else "cmake")
        directory.mkdir()
        self.library = directory / "libbench.so"
        self._command = ["ninja", "-C", str(directory), "-j", str(setup.jobs)]
        self._environment = fair_environment(workload.language)
        if workload.language == "hip":
            self._environment["CXX"] = self._environment["HIPCXX"]
        script = _cmake_lists(workload, sources, setup.linker, precompile)
        (directory / "CMakeLists.txt").write_text(script)
        timed(
            ["cmake", "-G", "Ninja", "-S", str(directory), "-B", str(directory)], self._environment
        )

    def build(self) -> float:
        return timed(self._command, self._environment)[0]


def _cmake_lists(workload: Workload, sources: Path, linker: str, precompile: bool) -> str:
    # CMake's own HIP language refuses hipcc, so hipcc stands as the C++ compiler.
    language = {"c": "C", "cpp": "CXX", "cuda": "CUDA", "hip": "CXX"}[workload.language]
    flags = list(workload.flags)
    if workload.language == "hip":
        flags.append(f"--offload-arch={HIP_ARCH}")
    files = " ".join(f'"{sources / name}"' for name in workload.kernels)
    lines = [
        "cmake_minimum_required(VERSION 3.22)",
        f"set(CMAKE_CUDA_ARCHITECTURES {CUDA_ARCH}-real)",
        f'set(CMAKE_{language}_FLAGS "{" ".join(flags)}")',
        "set(CMAKE_POSITION_INDEPENDENT_CODE ON)",
        f"project(bench LANGUAGES {language})",
        f"set_source_files_properties({files} PROPERTIES LANGUAGE {language})",
    ]
    if workload.language == "hip":
        lines.append('add_compile_options("SHELL:-x hip")')
    for v in workload.variants:
        macros = f"BLOCK={v.block} ITEMS={v.items} {GPU_ENTRY}={v.symbol}"
        lines.append(f"add_library({v.symbol} OBJECT {files})")
        lines.append(f"target_compile_definitions({v.symbol} PRIVATE {macros})")
    objects = " ".join(f"$<TARGET_OBJECTS:{v.symbol}>" for v in workload.variants)
    lines.append(f"add_library(bench SHARED {objects or files})")
    lines.append(f"target_link_options(bench PRIVATE -fuse-ld={linker})")
    if precompile and workload.precompiled:
        header = workload.precompiled
        header = header if header.startswith("<") else str(sources / header)
        lines.append(f'target_precompile_headers(bench PRIVATE "{header}")')
    return "\n".join(lines) + "\n"
