"""One source, built by a manifest, by the Python library or by kninja-cc, for the same test."""

import json
import subprocess
import sys

import pytest

from calls import KNINJA_CC, value
from harness import PREFIX, missing

SERVER = """
    import sys, kninja
    for line in sys.stdin:
        source, *flags = line.split()
        print(kninja.load([source], flags=flags).k(), flush=True)
    """


class Front:
    """Builds a source whose function k() returns an int. CC names the compiler."""

    def __init__(self, project, name):
        self.project = project
        self.name = name
        self.server = None
        self.output = ""
        self.compiled = None  # Whether the last build compiled. The library does not say.

    def value(self, *flags, source="k.c", env=None):
        project = self.project
        if self.name == "library":
            return self._ask_the_library(source, flags)
        if self.name == "manifest":
            project.manifest([source], flags=list(flags))
            run = project.kninja("build", "--json", env=env)
            self.output = run.stderr
            self.compiled = json.loads(run.stdout)["kernels"]["compiled"] > 0
            return project.value("k")
        compiler = str(project.env.get("CC", "gcc")).split()
        argv = [*compiler, "-O3", "-fPIC", *flags, "-c", source, "-o", "k.o"]
        report = project.base / "report.json"
        run = project.kninja("wrap", "--report", report, "--", KNINJA_CC, *argv, env=env)
        self.output = run.stderr
        self.compiled = json.loads(report.read_text())["compiles"]["cached"] == 0
        return value(project, "k.o", linker="ld")

    def expect(self, number, *flags, **options):
        """It gives the number, and does so from the cache the second time."""
        assert self.value(*flags, **options) == number, self.output
        assert self.value(*flags, **options) == number, self.output
        assert not self.compiled, self.output

    def _ask_the_library(self, source, flags):
        """One process serves the whole test, as a program that builds while it runs."""
        if self.server is None:
            if not list(PREFIX.glob("python/kninja/_core*.so")):
                missing("the Python package")
            env = {"PYTHONPATH": PREFIX / "python", "PYTHONDONTWRITEBYTECODE": 1}
            server = self.project.write("../server.py", SERVER)
            self.server = self.project.start(
                sys.executable, server, env=env, stdin=subprocess.PIPE, stderr=None
            )
        print(source, *flags, file=self.server.stdin, flush=True)
        return int(self.server.stdout.readline())

    def close(self):
        if self.server is not None:
            self.server.communicate()


def fronts(*names):
    """Runs a test that takes `front` once for each of these."""
    return pytest.mark.parametrize("front", names or ["manifest", "call"], indirect=True)
