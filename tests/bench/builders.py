"""The build tools under test, each given the same compiler, flags, linker and job count."""

import json
import math
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, TypeVar

from report import CCACHE, NINJA, PRECOMPILED, UNITY
from workloads import CUDA_ARCH, GPU_ENTRY, HIP_ARCH, Language, Workload

T = TypeVar("T")

SCENARIOS = ("cold", "edit", "warm", "passed", "arch", "manifest")
PEERS = ("ccache", "sccache")
PARTS = ("operators", "instances")

_COMPILERS = {
    "c": ("CC", "cc"),
    "cpp": ("CXX", "c++"),
    "cuda": ("CUDACXX", "nvcc"),
    "hip": ("HIPCXX", "hipcc"),
}
# These would give one tool a cache, a launcher or flags that the other lacks.
_UNFAIR_PREFIXES = ("KNINJA_", "CMAKE_", "CCACHE_", "SCCACHE_", "MAX_JOBS", "MAKEFLAGS")
_UNFAIR_NAMES = {"CFLAGS", "CXXFLAGS", "CPPFLAGS", "CUDAFLAGS", "HIPFLAGS", "LDFLAGS"}

# A child's peak memory starts from its parent's, so a small parent measures it.
_PEAK = """\
import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss * 1024)
sys.exit(status != 0)
"""
# Its hits then need no preprocessor, and hash each header once.
CCACHE_AT_ITS_BEST = {
    "CCACHE_DEPEND": "1",
    "CCACHE_INODECACHE": "1",
    "CCACHE_SLOPPINESS": "include_file_mtime,include_file_ctime",
}


class BenchError(Exception):
    """A build failed or gave wrong values, so its times mean nothing."""


@dataclass(frozen=True)
class Setup:
    kninja: str
    jobs: int
    linker: str
    scenarios: frozenset[str] = frozenset(SCENARIOS)
    """This and the rest concern only the real libraries and the launcher."""
    peers: bool = True
    manifest: bool = True
    whole: bool = False
    caches: frozenset[str] = frozenset(PEERS)
    """This and the rest concern only the CUDA libraries."""
    parts: frozenset[str] = frozenset(PARTS)
    arch_counts: tuple[int, ...] = (1, 3)


class Builder(Protocol):
    name: str
    library: Path

    def build(self) -> float:
        """Brings the library up to date, and returns the seconds that took."""

    def build_in_new_directory(self) -> float: ...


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


def timed(
    command: list[str], environment: dict[str, str], folder: Path | None = None
) -> tuple[float, str]:
    start = time.perf_counter()
    result = subprocess.run(
        command, env=environment, cwd=folder, capture_output=True, text=True, check=False
    )
    seconds = time.perf_counter() - start
    if result.returncode != 0:
        raise BenchError(f"{shlex.join(command)} failed:\n{result.stdout}{result.stderr}")
    return seconds, result.stdout


def wait_for_background(assignment: str) -> float:
    """Returns the seconds until no process has this in its environment."""

    def has_it(path: Path) -> bool:
        try:
            return os.fsencode(assignment) in path.read_bytes().split(b"\0")
        except OSError:
            return False

    start = time.perf_counter()
    while any(map(has_it, Path("/proc").glob("[0-9]*/environ"))):
        time.sleep(0.2)
    return time.perf_counter() - start


def peak_memory(command: list[str], environment: dict[str, str]) -> tuple[float, int]:
    """The seconds, and the bytes of its largest process."""
    launcher = [sys.executable, "-I", "-S", "-c", _PEAK]
    overhead, _ = timed([*launcher, "true"], environment)
    seconds, output = timed([*launcher, *command], environment)
    return max(seconds - overhead, 1e-3), int(output.split()[-1])


def batched_note(cache: Path, total: int) -> str:
    """Reads each recipe's newest record, whose batch size follows a count and two digests."""
    payloads = (path.read_bytes().partition(b"\n")[2][32:] for path in cache.glob("v1/records/*/*"))
    return f"{sum(payload[65] > 1 for payload in payloads)} of {total} kernels were batched."


def in_turn(items: Sequence[T], turn: int) -> list[T]:
    """Tools take turns at going first, so that none always meets cold files or a hot CPU."""
    return [*items[turn % len(items) :], *items[: turn % len(items)]]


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
        self.environment = fair_environment(workload.language)
        self.cache = sources.parent / f"{stem}-cache"
        self.environment["KNINJA_CACHE_DIR"] = str(self.cache)
        self.library = self._directory / "lib" / "libbench.so"
        self._manifest.write_text(_manifest(workload, setup.linker, batch))

    def command(self, *words: str) -> list[str]:
        place = ["-B", str(self._directory), "-j", str(self._setup.jobs)]
        return [self._setup.kninja, *words, str(self._manifest), *place]

    def build(self) -> float:
        seconds, output = timed(self.command("build", "--json"), self.environment)
        self.compiled = json.loads(output)["kernels"]["compiled"]
        return seconds

    def build_in_new_directory(self) -> float:
        shutil.rmtree(self._directory, ignore_errors=True)
        return self.build()

    def expect_compiled(self, count: int, scenario: str) -> None:
        if self.compiled != count:
            raise BenchError(f"{scenario}: kninja compiled {self.compiled} kernels, not {count}")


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

    def __init__(self, setup: Setup, workload: Workload, sources: Path, name: str = NINJA):
        self.name = name
        directory = sources.parent / f"cmake-{name.split()[-1]}"
        directory.mkdir()
        self.library = directory / "libbench.so"
        self._command = ["ninja", "-C", str(directory), "-j", str(setup.jobs)]
        self.environment = fair_environment(workload.language)
        if workload.language == "hip":
            self.environment["CXX"] = self.environment["HIPCXX"]
        if name == UNITY:
            sources = directory / "joinable"
            texts = {file: workload.for_unity(text) for file, text in workload.kernels.items()}
            replace(workload, kernels=texts).write(sources)
        (directory / "CMakeLists.txt").write_text(_cmake_lists(workload, sources, setup, name))
        timed(
            ["cmake", "-G", "Ninja", "-S", str(directory), "-B", str(directory)], self.environment
        )
        if name == CCACHE:
            del self.environment["CCACHE_DISABLE"]
            self.environment |= {"CCACHE_DIR": str(directory / "ccache"), **CCACHE_AT_ITS_BEST}

    def build(self) -> float:
        return timed(self._command, self.environment)[0]

    def build_in_new_directory(self) -> float:
        timed([*self._command, "-t", "clean"], self.environment)
        return self.build()


def _cmake_lists(workload: Workload, sources: Path, setup: Setup, peer: str) -> str:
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
    lines.append(f"target_link_options(bench PRIVATE -fuse-ld={setup.linker})")
    if peer == UNITY:
        size = math.ceil(len(workload.kernels) / setup.jobs)
        lines.append(
            f"set_target_properties(bench PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE {size})"
        )
    if peer == CCACHE:
        lines.append(f"set_target_properties(bench PROPERTIES {language}_COMPILER_LAUNCHER ccache)")
    if peer == PRECOMPILED and workload.precompiled:
        header = workload.precompiled
        header = header if header.startswith("<") else str(sources / header)
        lines.append(f'target_precompile_headers(bench PRIVATE "{header}")')
    return "\n".join(lines) + "\n"
