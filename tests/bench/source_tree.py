"""A project with a CMake build of its own, and a copy of it that any tool can build afresh."""

import json
import re
import shlex
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from builders import Setup, fair_environment, timed
from source_packages import digest
from workloads import sample

Digests = dict[str, str]
"""By object, as Ninja names it."""


@dataclass(frozen=True)
class Project:
    settings: dict[str, str]
    """CMake's variables, in a release build."""
    target: str
    """The whole library."""
    candidates: str
    """A pattern that is found in the commands of the objects to select from."""
    step: int
    """The selection is every step-th of those in order of path, from the first."""
    header: str = ""
    """The one to edit, which all sources include, or nearly all."""


@dataclass(frozen=True)
class Compile:
    source: Path
    flags: list[str]


class Buildable(Protocol):
    """What a tool needs of a tree in order to build it."""

    root: Path
    objects: list[str]
    compiles: dict[str, Compile]

    def reset(self, launcher: str = "", map_paths: bool = False) -> None: ...

    def ninja(self) -> list[str]: ...


def plain_environment() -> dict[str, str]:
    return fair_environment("c") | {"CXX": fair_environment("cpp")["CXX"]}


class Tree:
    """`root/source` and `root/build`. All tools build at these paths, so their objects compare."""

    def __init__(self, setup: Setup, project: Project, sources: Path, root: Path, scale: float):
        self.root, self.source, self.build = root, root / "source", root / "build"
        self._setup, self._project, self._sources = setup, project, sources
        self._configured: dict[tuple[str, bool], Path] = {}
        root.mkdir(parents=True)
        copy_folder(sources, self.source)
        self.reset()
        self.compiles = dict(sorted(_compiles(self.build)))
        if setup.whole:
            listing = ["ninja", "-t", "commands", project.target]
            needed = set(timed(listing, plain_environment(), self.build)[1].split())
            self.objects = [name for name in self.compiles if name in needed]
        else:
            candidates = [
                name
                for name, call in self.compiles.items()
                if re.search(project.candidates, " ".join([name, *call.flags]))
            ]
            self.objects = sample(candidates[:: project.step], scale)

    def reset(self, launcher: str = "", map_paths: bool = False) -> None:
        """Undoes any edit, and leaves a build folder that is configured and has nothing built."""
        if header := self._project.header:
            shutil.copy2(self._sources / header, self.source / header)
        shutil.rmtree(self.build, ignore_errors=True)
        if saved := self._configured.get((launcher, map_paths)):
            copy_folder(saved, self.build)
            return
        settings = {"CMAKE_BUILD_TYPE": "Release", "CMAKE_EXPORT_COMPILE_COMMANDS": "ON"}
        # As --map-paths has them: the folder that `wrap` runs in, then that of the compiler.
        maps = [f"-ffile-prefix-map={folder}=." for folder in (self.root, self.build)]
        for language in ("C", "CXX"):
            if launcher:
                settings[f"CMAKE_{language}_COMPILER_LAUNCHER"] = launcher
            if map_paths:
                settings[f"CMAKE_{language}_FLAGS"] = shlex.join(maps)
        options = [
            f"-D{name}={value}" for name, value in (settings | self._project.settings).items()
        ]
        folders = ["-S", str(self.source), "-B", str(self.build)]
        timed(["cmake", "-G", "Ninja", *folders, *options], plain_environment())
        saved = self.root / f"configured-{len(self._configured)}"
        copy_folder(self.build, saved)
        self._configured[launcher, map_paths] = saved

    def ninja(self, objects: Sequence[str] = ()) -> list[str]:
        """The command that builds those objects, or else the selection."""
        targets = objects or ([self._project.target] if self._setup.whole else self.objects)
        return ["ninja", "-C", str(self.build), "-j", str(self._setup.jobs), *targets]

    def edit_header(self) -> None:
        """Adds a declaration, since a comment would leave the preprocessor's output as it was."""
        # Ninja must find the header newer than the last object.
        time.sleep(0.05)
        with (self.source / self._project.header).open("a") as header:
            header.write("\nint declared_by_the_benchmark(void);\n")

    def paths(self) -> list[Path]:
        return [self.build / name for name in self.objects]

    def digests(self) -> Digests:
        return {name: digest(self.build / name) for name in self.objects}

    def write_times(self) -> set[tuple[Path, int]]:
        return {(path, path.stat().st_mtime_ns) for path in self.paths()}


def copy_folder(folder: Path, to: Path) -> None:
    # With the same times, Ninja sees no reason to configure again.
    timed(["cp", "-a", str(folder), str(to)], plain_environment())


def _compiles(build: Path) -> list[tuple[str, Compile]]:
    found = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        # CMake ends each command with `-o OBJECT -c SOURCE`.
        _, *flags, _, name, _, source = shlex.split(entry["command"])
        found.append((name, Compile(Path(source), flags)))
    return found
