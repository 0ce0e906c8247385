"""Random changes and mishaps; after each, a build gives the values of a build from nothing.

KNINJA_MODEL_STEPS and KNINJA_MODEL_SEED choose the run. A failure prints the steps that led to it.
"""

import contextlib
import os
import random
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass, replace

from cache_tools import descendants, entries, flip_byte, rewrite_in_place
from harness import Project

STEPS = int(os.environ.get("KNINJA_MODEL_STEPS", "60"))
SEED = int(os.environ.get("KNINJA_MODEL_SEED", "1"))
CONFIRM_EVERY = 25

KERNELS = range(6)
HEADERS = ("a", "b")
# The order in which a quoted include in src/ is looked for. The last folder has every header.
SEARCH = ("src", "early", "late")


@dataclass(frozen=True)
class Kernel:
    index: int
    header: str
    digit: int

    def text(self):
        value = f"{self.digit} + 10 * HEADER + 100 * NESTED + 1000 * DEFINED + 10000 * PROBED"
        return f'#include "{self.header}.h"\nint value_{self.index}(void) {{ return {value}; }}\n'


@dataclass(frozen=True)
class Tree:
    """The sources. Values are single digits, so edits keep a file's size and often recur."""

    kernels: dict  # Path to Kernel.
    headers: dict  # Path to digit.
    define: int = 0
    batch: str = "auto"

    def files(self):
        files = {path: kernel.text() for path, kernel in self.kernels.items()}
        for path, digit in self.headers.items():
            if path.endswith("nested.h"):
                files[path] = (
                    f"#define NESTED {digit}\n#if __has_include(<probed.h>)\n"
                    "#define PROBED 1\n#else\n#define PROBED 0\n#endif\n"
                )
            else:
                files[path] = f"#include <nested.h>\n#define HEADER {digit}\n"
        files["kninja.yaml"] = (
            "libraries: {ops: {kernels: src/*.c, include_dirs: [early, late], "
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


def library_values(project):
    library = project.load()
    return {i: library[f"value_{i}"]() for i in KERNELS if hasattr(library, f"value_{i}")}


class Model:
    def __init__(self, base):
        self.chance = random.Random(SEED)
        self.project = Project(base)
        self.written = {}
        self.past = []
        kernels = {f"src/k{i}.c": Kernel(i, HEADERS[i // 3], 0) for i in range(4)}
        self.become(Tree(kernels, {f"late/{name}.h": 0 for name in (*HEADERS, "nested")}))

    def become(self, tree):
        self.tree = tree
        self.past.append(tree)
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
        self.change(define=self.digit(), batch=self.chance.choice(["auto", "auto", "off"]))

    def add_or_remove_kernel(self):
        index = self.pick(KERNELS)
        kernels = {path: k for path, k in self.tree.kernels.items() if k.index != index}
        if len(kernels) == len(self.tree.kernels) or not kernels:
            kernels[f"src/new{index}-{len(self.past)}.c"] = Kernel(index, "a", self.digit())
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
        self.become(self.chance.choice(self.past[-12:]))

    def scramble_mtimes(self):
        for path in [*(self.project.root / name for name in self.written), *self.stored()]:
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

    def start_a_long_build(self):
        self.change(headers={path: self.digit() for path in self.tree.headers})
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        build = self.project.start(*self.project.make_command(), **quiet)
        time.sleep(self.chance.uniform(0, 0.08))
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
        self.project.front = self.chance.choice(["build", "ninja"])
        self.project.env["MAX_JOBS"] = self.chance.choice([1, 1, 2, 3])
        print(action.__name__, "then", self.project.front)
        action()

    def build_from_nothing(self, base):
        fresh = Project(base)
        for name, text in self.tree.files().items():
            assert (self.project.root / name).read_text() == text
            fresh.write(name, text)
        fresh.make()
        values = library_values(fresh)
        shutil.rmtree(base)
        return values


def test_every_build_equals_a_build_from_nothing(tmp_path):
    model = Model(tmp_path)
    for step in range(STEPS):
        model.step()
        model.project.make()
        where = f"step {step} of seed {SEED}"
        assert library_values(model.project) == model.tree.values(), where
        if step % CONFIRM_EVERY == 0 or step == STEPS - 1:
            fresh = model.build_from_nothing(tmp_path / f"fresh{step}")
            assert fresh == model.tree.values(), f"the model is wrong at {where}"
