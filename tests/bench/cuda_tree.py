"""A copy of a CUDA library that any tool can build afresh, for any archs and after header edits."""

import re
import shlex
import time
from abc import ABC, abstractmethod
from pathlib import Path

from builders import Setup, fair_environment, timed
from source_tree import Compile, copy_folder, plain_environment

LAUNCHER = "BENCH_LAUNCHER"
"""A variable that a Ninja file may put in front of nvcc, so that one file serves every tool."""

# What says which files a compile reads and writes, and what a manifest says in its own way.
_PLACES = ("-o", "-MT", "-MF", "-x")
_NOT_FOR_A_MANIFEST = re.compile(
    r"-MD$|--generate-dependencies-with-compile$|--threads=|-gencode=|--generate-code="
)


def cuda_environment() -> dict[str, str]:
    environment = plain_environment() | fair_environment("cuda")
    return {k: v for k, v in environment.items() if not k.startswith("FLASHINFER_")}


class CudaTree(ABC):
    """`root/source` and `root/build`. All tools build at these paths, so their code compares."""

    def __init__(self, setup: Setup, root: Path, sources: Path, header: str):
        self.root, self.source, self.build = root, root / "source", root / "build"
        self.archs: tuple[str, ...] = ()
        self.objects: list[str] = []
        """Those to build, as Ninja names them."""
        self.compiles: dict[str, Compile] = {}
        self.header = header
        # Without a seed, internal names hold a number that changes with each run of nvcc.
        self._flags = ["-frandom-seed=1", f"--threads={setup.jobs}"]
        self._jobs, self._launcher = setup.jobs, ""
        self.build.mkdir(parents=True)
        copy_folder(sources, self.source)
        self._unedited = (self.source / header).read_text()

    @abstractmethod
    def _generate(self, archs: tuple[str, ...], launcher: str) -> None:
        """Brings build.ninja up to date. Each arch gets PTX and machine code, and all `_flags`."""

    def use_archs(self, archs: tuple[str, ...]) -> None:
        self._generate(archs, self._launcher)
        self.archs = archs

    def all_objects(self) -> list[str]:
        lines = self._ask("targets", "all").splitlines()
        return sorted(name for line in lines if (name := line.split(": ")[0]).endswith(".o"))

    def select(self, objects: list[str]) -> None:
        self.objects = objects
        self.compiles = {name: _parse(self._ask("commands", "-s", name)) for name in objects}

    def warm_up(self) -> None:
        """Reads nvcc's programs and the headers once, so that the first tool timed need not."""
        environment, call = cuda_environment(), self.compiles[self.objects[0]]
        (self.root / "empty.cu").write_text("__global__ void empty() {}\n")
        for arguments in (["-c", "empty.cu"], [*call.flags, "-M", str(call.source)]):
            timed([environment["CUDACXX"], *arguments], environment, self.root)

    def reset(self, launcher: str = "", map_paths: bool = False) -> None:
        """Undoes any edit, and leaves nothing built."""
        self.edit_header(0)
        for path in self.paths():
            path.unlink(missing_ok=True)
        self._launcher = launcher
        self.use_archs(self.archs)

    def ninja(self) -> list[str]:
        ninja = ["ninja", "-C", str(self.build), "-j", str(self._jobs), *self.objects]
        return ["env", f"{LAUNCHER}={self._launcher}", *ninja]

    def edit_header(self, edits: int) -> None:
        """Leaves that many host declarations before its first #include, which moves its lines."""
        added = "".join(f"int declared_by_the_benchmark_{i}(void);\n" for i in range(edits))
        start = self._unedited.index("\n#include") + 1
        text = self._unedited[:start] + added + self._unedited[start:]
        if text != (self.source / self.header).read_text():
            # Ninja must find the header newer than the last object.
            time.sleep(0.05)
            (self.source / self.header).write_text(text)

    def paths(self) -> list[Path]:
        return [self.build / name for name in self.objects]

    def write_times(self) -> set[tuple[Path, int]]:
        return {(path, path.stat().st_mtime_ns) for path in self.paths() if path.exists()}

    def _ask(self, *tool: str) -> str:
        return timed(["ninja", "-t", *tool], plain_environment(), self.build)[1]


def _parse(command: str) -> Compile:
    words = shlex.split(command)
    nvcc = next(i for i, word in enumerate(words) if Path(word).name == "nvcc")
    rest, flags, source = iter(words[nvcc + 1 :]), [], ""
    for word in rest:
        if word == "-c":
            source = next(rest)
        elif word in _PLACES:
            next(rest)
        elif not _NOT_FOR_A_MANIFEST.match(word):
            flags.append(word)
    return Compile(Path(source), flags)
