"""Builds the same kernels batched and unbatched, and reads what came of it."""

import json
import re
import sys

from harness import Project, need

SUFFIX = {"c": ".c", "cpp": ".cpp", "cuda": ".cu", "hip": ".hip"}
COMPILERS = {"gcc": ("gcc", "g++"), "clang": ("clang", "clang++")}
CALLER = """
import ctypes, json, sys
library = ctypes.CDLL(sys.argv[1])
rounds = [[library[name]() for name in sys.argv[2:]] for _ in range(2)]
print(json.dumps(dict(zip(sys.argv[2:], zip(*rounds)))))
"""


def use_compiler(project, compiler):
    if compiler in COMPILERS:
        project.env["CC"], project.env["CXX"] = map(need, COMPILERS[compiler])
    else:
        need(compiler)


def head(language, name):
    """The start of a function that a test can call."""
    return ("" if language == "c" else 'extern "C" ') + f"int {name}(void)"


def values(project, symbols, name="ops"):
    """Calls all symbols in order, then all again, in a new process. Gives both results of each."""
    result = project.run(sys.executable, "-c", CALLER, project.library(name), *symbols)
    return json.loads(result.stdout)


def reasons(project):
    """For each cached kernel, why it went alone, or "" if it is in a batch."""
    text = project.kninja("explain", "-j1").stdout
    return dict(re.findall(r"^  (\S.*): cached.*(?:\n    not batched: (.*))?", text, re.MULTILINE))


def alone(project):
    return {kernel: reason for kernel, reason in reasons(project).items() if reason}


def symbol_names(project, path):
    listing = project.run(need("nm"), path).stdout
    return {line.split()[-1] for line in listing.splitlines() if line.strip()}


class Twins:
    """Two projects with equal files and separate caches. Only one of them batches."""

    def __init__(self, base, compiler):
        self.batched = Project(base / "batched")
        self.unbatched = Project(base / "unbatched")
        self.both = (self.batched, self.unbatched)
        for project in self.both:
            use_compiler(project, compiler)

    def write(self, name, text):
        for project in self.both:
            project.write(name, text.encode())

    def manifest(self, kernels, **options):
        self.batched.manifest(kernels, **options)
        self.unbatched.manifest(kernels, batch="off", **options)

    def values(self, symbols):
        """Builds both. Gives the batched values, then the unbatched."""
        self.unbatched.build()
        unbatched = values(self.unbatched, symbols)
        self.batched.build("-j1")
        return values(self.batched, symbols), unbatched
