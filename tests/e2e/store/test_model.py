"""Random changes and mishaps; after each, a build gives the values of a build from nothing.

One tree and one cache serve `kninja build`, plain ninja and kninja-cc by turns, with shared
prefixes on. There is a run of KNINJA_MODEL_STEPS for each of KNINJA_MODEL_SEEDS seeds, from
KNINJA_MODEL_SEED on, so pytest's -n spreads a long test over processes. Every fourth seed uses
clang. A failure prints the steps that led to it.
"""

import _ctypes
import contextlib
import ctypes
import itertools
import json
import os
import random
import shutil
import signal
import subprocess
import time
from collections import Counter
from dataclasses import dataclass, replace

import pytest

from cache_tools import entries, flip_byte, rewrite_in_place
from harness import KNINJA, Project, need
from processes import descendants

STEPS = int(os.environ.get("KNINJA_MODEL_STEPS", "60"))
FIRST_SEED = int(os.environ.get("KNINJA_MODEL_SEED", "1"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("KNINJA_MODEL_SEEDS", "1")))
CONFIRM_EVERY = 100

# A prefix is made only for about five sources.
KERNELS = range(7)
HEADERS = ("a", "b")
# The order in which a quoted include in src/ is looked for. The last folder has every header.
SEARCH = ("src", "early", "late")
# A prefix goes by the size of its code. This much is worth one, and takes little time to parse.
BULK = "".join(f"extern int {'x' * 4000}{i};\n" for i in range(400))


@dataclass(frozen=True)
class Kernel:
    index: int
    header: str
    digit: int

    def text(self):
        value = f"{self.digit} + 10 * HEADER + 100 * nested + 1000 * defined_ + 10000 * PROBED"
        return (
            f'#include <heavy.h>\n#include "{self.header}.h"\n'
            f"int value_{self.index}(void) {{ return {value}; }}\n"
        )


@dataclass(frozen=True)
class Tree:
    """The sources. Values are single digits, so edits keep a file's size and often recur.

    All but a kernel's digit and its own header's come from heavy.h, and so through any prefix.
    """

    kernels: dict  # Path to Kernel.
    headers: dict  # Path to digit.
    define: int = 0
    batch: str = "off"

    def files(self):
        files = {path: kernel.text() for path, kernel in self.kernels.items()}
        for path, digit in self.headers.items():
            if path.endswith("nested.h"):
                files[path] = (
                    f"#pragma once\nenum {{ nested = {digit} }};\n#if __has_include(<probed.h>)\n"
                    "#define PROBED 1\n#else\n#define PROBED 0\n#endif\n"
                )
            else:
                files[path] = f"#include <nested.h>\n#define HEADER {digit}\n"
        files["late/bulk.h"] = BULK
        files["late/heavy.h"] = (
            "#pragma once\n#include <bulk.h>\n#include <nested.h>\nenum { defined_ = DEFINED };\n"
        )
        files["kninja.yaml"] = (
            "libraries: {ops: {kernels: src/*.c, include_dirs: [early, late], flags: -O0, "
            f"defines: {{DEFINED: {self.define}}}, batch: '{self.batch}'}}}}\n"
        )
        return files

    def find(self, name, folders):
        paths = (f"{folder}/{name}.h" for folder in folders)
        return next((self.headers[path] for path in paths if path in self.headers), None)

    def values(self):
        common = 100 * self.find("nested", SEARCH[1:]) + 1000 * self.define
        common += 10000 * (self.find("probed", SEARCH[1:]) is not None)
        return {
            kernel.index: kernel.digit + 10 * self.find(kernel.header, SEARCH) + common
            for kernel in self.kernels.values()
        }


_names = itertools.count()


def values_in(library, folder):
    """Loads a copy, and leaves neither it nor its mappings behind."""
    copy = shutil.copyfile(library, folder / f"loaded-{next(_names)}.so")
    loaded = ctypes.CDLL(str(copy))
    values = {i: loaded[f"value_{i}"]() for i in KERNELS if hasattr(loaded, f"value_{i}")}
    _ctypes.dlclose(loaded._handle)
    copy.unlink()
    return values


class Model:
    def __init__(self, base, seed):
        self.chance = random.Random(seed)
        self.project = Project(base)
        self.compiler = need("clang" if seed % 4 == 0 else "gcc")
        self.project.env |= {"CC": self.compiler, "KNINJA_PRECOMPILE": None, "MAX_JOBS": 1}
        self.front = "build"
        self.seen = Counter()
        self.written = {}
        self.past = []
        kernels = {f"src/k{i}.c": Kernel(i, HEADERS[i // 3], 0) for i in range(6)}
        self.become(Tree(kernels, {f"late/{name}.h": 0 for name in (*HEADERS, "nested")}))

    def become(self, tree):
        self.tree = tree
        self.past = [*self.past[-11:], tree]
        files = tree.files()
        for name in self.written.keys() - files.keys():
            path = self.project.root / name
            path.unlink()
            with contextlib.suppress(OSError):
                path.parent.rmdir()
        for name, text in files.items():
            if self.written.get(name) != text:
                self.write(name, text)
        self.written = files

    def write(self, name, text):
        way = self.chance.choice(["plainly", "keeping the mtime", "from an older file"])
        path = self.project.root / name
        if way == "keeping the mtime" and path.exists():
            rewrite_in_place(path, text.encode())
        elif way == "from an older file":
            older = self.project.write(f"{name}.new", text)
            os.utime(older, (1e9, 1e9))
            older.replace(path)
        else:
            self.project.write(name, text)

    def digit(self):
        return self.chance.randrange(4)

    def pick(self, paths):
        return self.chance.choice(sorted(paths))

    def change(self, **fields):
        self.become(replace(self.tree, **fields))

    def edit_kernel(self):
        path = self.pick(self.tree.kernels)
        kernel = Kernel(self.tree.kernels[path].index, self.pick(HEADERS), self.digit())
        self.change(kernels={**self.tree.kernels, path: kernel})

    def edit_header(self):
        self.change(headers={**self.tree.headers, self.pick(self.tree.headers): self.digit()})

    def edit_manifest(self):
        self.change(define=self.digit(), batch=self.chance.choice(["auto", "off"]))

    def add_or_remove_kernel(self):
        index = self.pick(KERNELS)
        kernels = {path: k for path, k in self.tree.kernels.items() if k.index != index}
        if len(kernels) < len(KERNELS) - 2 or len(kernels) == len(self.tree.kernels):
            kernels[f"src/new{index}-{self.chance.randrange(1000)}.c"] = Kernel(
                index, "a", self.digit()
            )
        self.change(kernels=kernels)

    def add_or_remove_shadow(self):
        path = f"{self.pick(SEARCH[:2])}/{self.pick([*HEADERS, 'nested', 'probed'])}.h"
        headers = dict(self.tree.headers)
        if headers.pop(path, None) is None:
            headers[path] = self.digit()
        self.change(headers=headers)

    def rename(self):
        """To a new name, or by swapping two files."""
        old, new = self.pick(self.tree.kernels), f"src/k{self.pick(KERNELS)}.c"
        root = self.project.root
        (root / old).replace(root / "moving")
        if (root / new).exists():
            (root / new).replace(root / old)
        (root / "moving").replace(root / new)
        swap = {old: new, new: old}
        self.written = {swap.get(path, path): text for path, text in self.written.items()}
        self.change(kernels={swap.get(path, path): k for path, k in self.tree.kernels.items()})

    def revert(self):
        self.become(self.chance.choice(self.past))

    def scramble_mtimes(self):
        for path in [*(self.project.root / name for name in self.written), *self.stored()]:
            with contextlib.suppress(FileNotFoundError):
                os.utime(path, (self.chance.uniform(1, 4e9),) * 2)

    def stored(self):
        project = self.project
        ours = [*project.out.glob("lib/*-*.so"), *project.out.glob(".kninja/digests")]
        return [*entries(project.cache), *sorted(ours), *project.cache.glob("v1/usage")]

    def corrupt(self):
        share = self.chance.choice([0.1, 0.5])
        for path in self.stored():
            if self.chance.random() > share:
                continue
            way, position = self.chance.randrange(3), self.chance.randrange(1 << 20)
            # A process in the background may be at work in the cache.
            with contextlib.suppress(FileNotFoundError):
                if way == 0:
                    flip_byte(path, position)
                elif way == 1:
                    rewrite_in_place(path, path.read_bytes()[: position % 200])
                else:
                    path.unlink()
        if self.chance.random() < 0.5:
            self.project.library().resolve().unlink(missing_ok=True)

    def collect(self):
        cap = {"KNINJA_CACHE_MAX_FILES": self.chance.choice([10, 40, 150])}
        command = self.chance.choice(["gc", "gc", "gc", "verify", "clear"])
        self.project.kninja("cache", command, env=cap, status=None if command == "verify" else 0)

    def lose_build_files(self):
        path = self.project.out / self.pick([".", "lib", ".kninja/work", "include"])
        shutil.rmtree(path, ignore_errors=True)
        (self.project.out / ".ninja_log").unlink(missing_ok=True)

    def command(self):
        """Calls write to a new folder each time, since a killed build's may still be running."""
        project = self.project
        if self.front != "calls":
            project.front = self.front
            return project.make_command()
        shutil.rmtree(project.root / "objects", ignore_errors=True)
        self.objects = project.root / f"objects/{next(_names)}"
        (self.objects / "src").mkdir(parents=True)
        sources = project.write(self.objects / "sources", "\n".join(self.tree.kernels))
        return [
            *(KNINJA, "wrap", "--report", self.objects / "report", "--"),
            *("xargs", "-a", sources, f"-P{project.env['MAX_JOBS']}", "-I{}", self.compiler),
            *("-fPIC", "-Iearly", "-Ilate", f"-DDEFINED={self.tree.define}"),
            *(
                self.chance.choice(["-MD", "-MMD", "-pipe"]),
                "-c",
                "{}",
                "-o",
                self.objects / "{}.o",
            ),
        ]

    def build(self):
        """Returns the values, and counts what was done to get them."""
        project = self.project
        project.run(*self.command())
        self.seen[self.front] += 1
        if self.front != "calls":
            return values_in(project.library(), project.base)
        report = json.loads((self.objects / "report").read_text())
        assert report["compiles"]["total"] == len(self.tree.kernels)
        self.seen["calls that hit"] += report["compiles"]["cached"]
        self.seen["prefixes made by calls"] += report["prefixes"]["made"]
        self.seen["calls with a prefix"] += report["prefixes"]["used"]
        library = self.objects / "linked.so"
        project.run("ld", "-shared", *self.objects.glob("src/*.o"), "-o", library)
        return values_in(library, project.base)

    def count_kernels_with_a_prefix(self):
        said = self.project.kninja("explain").stdout
        self.seen["kernels with a prefix"] += said.count("with a shared prefix")

    def start_a_long_build(self):
        self.change(headers={path: self.digit() for path in self.tree.headers})
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        build = self.project.start(*self.command(), **quiet)
        # Long enough to land in the making of a prefix, and in its first uses.
        time.sleep(self.chance.uniform(0, 0.15))
        return build

    def kill_a_build(self):
        """The whole of it, or one of its processes."""
        build = self.start_a_long_build()
        family = [build.pid, *descendants(build.pid)]
        one = family[int(self.chance.random() * len(family))]
        for pid in self.chance.choice([family, [one], family[:1]]):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        build.wait()
        if self.chance.random() < 0.5:
            self.revert()

    def edit_during_a_build(self):
        build = self.start_a_long_build()
        self.revert()
        build.wait()

    def step(self):
        weights = {
            self.edit_kernel: 4,
            self.edit_header: 3,
            self.edit_manifest: 1,
            self.add_or_remove_kernel: 1,
            self.add_or_remove_shadow: 3,
            self.rename: 2,
            self.revert: 4,
            self.scramble_mtimes: 1,
            self.corrupt: 2,
            self.collect: 1,
            self.lose_build_files: 1,
            self.kill_a_build: 2,
            self.edit_during_a_build: 1,
        }
        (action,) = self.chance.choices(list(weights), list(weights.values()))
        # A front that goes on for some steps has more to reuse, rightly or wrongly.
        if self.chance.random() < 0.4:
            self.front = self.chance.choice(["build", "ninja", "calls", "calls"])
        self.project.env["MAX_JOBS"] = self.chance.choice([1, 1, 2, 3])
        print(action.__name__, "then", self.front)
        action()

    def build_from_nothing(self):
        """With the plain compiler."""
        project = self.project
        for name, text in self.tree.files().items():
            assert (project.root / name).read_text() == text
        flags = ["-shared", "-fPIC", "-Iearly", "-Ilate", f"-DDEFINED={self.tree.define}"]
        project.run(self.compiler, *flags, *self.tree.kernels, "-o", project.base / "plain.so")
        return values_in(project.base / "plain.so", project.base)


@pytest.mark.timeout(10 * max(STEPS, 60))
@pytest.mark.parametrize("seed", SEEDS)
def test_every_build_equals_a_build_from_nothing(tmp_path, seed):
    model = Model(tmp_path, seed)
    for model.front in ("calls", "calls", "build"):
        model.change(define=model.tree.define + 1)
        assert model.build() == model.tree.values()
    model.count_kernels_with_a_prefix()
    for step in range(STEPS):
        model.step()
        where = f"step {step} of seed {seed}"
        assert model.build() == model.tree.values(), where
        if step % 10 == 0:
            model.count_kernels_with_a_prefix()
        if step % CONFIRM_EVERY == 0 or step == STEPS - 1:
            assert model.build_from_nothing() == model.tree.values(), f"the model errs at {where}"
    print(f"seed {seed}:", dict(model.seen))
    # So that a long run cannot pass on what its first steps did.
    for what in ("prefixes made by calls", "calls with a prefix", "kernels with a prefix"):
        assert model.seen[what] > STEPS // 100, model.seen
