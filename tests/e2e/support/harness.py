"""A project in a temporary folder, built by the real program, with a cache of its own."""

import ctypes
import functools
import itertools
import json
import os
import shlex
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

KNINJA = os.environ.get("KNINJA", str(Path(__file__).parents[3] / "build/bin/kninja"))
PREFIX = Path(KNINJA).resolve().parents[1]
INHERITED = ("PATH", "CUDA_HOME", "ROCM_PATH", "LD_LIBRARY_PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS")

_copies = itertools.count()


def missing(what):
    """Skips the test, or fails it in CI."""
    required = os.environ.get("KNINJA_TEST_REQUIRE_TOOLS") == "1"
    (pytest.fail if required else pytest.skip)(f"{what} is not installed")


@functools.cache
def _python_with(package):
    home = "ray-venv" if package == "ray" else "toolchains-venv"
    venv = Path(__file__).parents[3] / "build" / home / "bin/python"
    code = (
        f"import importlib.util as u; print(u.find_spec('{package}').submodule_search_locations[0])"
    )
    for python in (os.environ.get("KNINJA_PYTHON"), venv, "python3"):
        if python and shutil.which(python):
            found = subprocess.run([python, "-Ic", code], capture_output=True, text=True)
            if found.returncode == 0:
                return shutil.which(python), Path(found.stdout.strip())
    return None


def need_package(project, package):
    """Gives the project a Python that has this package, and returns the package's folder."""
    python, folder = _python_with(package) or missing(f"the Python package {package}")
    project.env["KNINJA_PYTHON"] = python
    return folder


def need(*tools):
    """Returns the first tool's path. A missing one skips the test, or fails it in CI."""
    for tool in tools:
        if shutil.which(tool) is None:
            missing(tool)
    return shutil.which(tools[0])


def wait_until(condition, what):
    """If the test's time limit ends the wait, the report shows `what`."""
    while not condition():
        time.sleep(0.01)


class Project:
    """`front` is how make() builds: "build" for kninja build, "ninja" for gen and plain ninja."""

    def __init__(self, base, front="build", name="project"):
        self.base = Path(base)
        self.front = front
        self.root = self.base / name
        self.out = self.root / "kninja-out"
        self.cache = self.base / "cache"
        self.env = {name: os.environ[name] for name in INHERITED if name in os.environ}
        for variable, folder in (("HOME", "home"), ("TMPDIR", "tmp")):
            (self.base / folder).mkdir(parents=True, exist_ok=True)
            self.env[variable] = str(self.base / folder)
        self.env["KNINJA_CACHE_DIR"] = str(self.cache)
        # It would go on in the background, after the test has ended.
        self.env["KNINJA_PRECOMPILE"] = "0"
        self.root.mkdir(parents=True, exist_ok=True)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            content if isinstance(content, bytes) else textwrap.dedent(content).encode()
        )
        return path

    def manifest(self, kernels, **options):
        """Writes a manifest with the one library "ops"."""
        self.libraries(ops={"kernels": kernels, **options})

    def libraries(self, **libraries):
        self.write(
            "kninja.yaml", json.dumps({"libraries": libraries}, ensure_ascii=False, indent=1)
        )

    def start(self, *argv, env=None, **options):
        """Starts any program in the project's root. A value of None in `env` unsets a variable."""
        merged = {k: str(v) for k, v in {**self.env, **(env or {})}.items() if v is not None}
        options = {
            "cwd": self.root,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            **options,
        }
        return subprocess.Popen(
            [str(word) for word in argv], env=merged, text=True, errors="replace", **options
        )

    def run(self, *argv, status=0, **options):
        """Checks the exit status, unless `status` is None. `.output` is both streams."""
        process = self.start(*argv, **options)
        try:
            stdout, stderr = process.communicate()
        finally:
            process.kill()
        result = subprocess.CompletedProcess(argv, process.returncode, stdout, stderr)
        result.output = (stdout or "") + (stderr or "")
        assert "Sanitizer" not in result.output, result.output
        assert ": runtime error: " not in result.output, result.output
        assert status in (None, result.returncode), f"{argv}: {result.returncode}\n{result.output}"
        return result

    def kninja(self, *arguments, **options):
        return self.run(KNINJA, *arguments, **options)

    def python(self, code, interpreter=sys.executable, env=None, **options):
        """Runs a script that can import the kninja package."""
        if not list(PREFIX.glob("python/kninja/_core*.so")):
            missing("the Python package")
        env = {"PYTHONPATH": PREFIX / "python", "PYTHONDONTWRITEBYTECODE": 1, **(env or {})}
        return self.run(interpreter, self.write("script.py", code), env=env, **options)

    def build(self, *arguments, **options):
        """Runs kninja build and returns what --json prints."""
        return json.loads(
            self.kninja("build", "--json", "-B", self.out, *arguments, **options).stdout
        )

    def compiled(self, *arguments, **options):
        return self.build(*arguments, **options)["kernels"]["compiled"]

    def inspect(self, path=None):
        """The description of the library at `path`, or of "ops"."""
        report = self.kninja("inspect", "--json", path or self.library())
        return json.loads(report.stdout)["libraries"][0]

    def header(self, name="ops"):
        return (self.out / "include" / f"{name}.h").read_text()

    def make_command(self, env=None):
        """The command for this project's front. For plain ninja, generates the graph once."""
        if self.front == "build":
            return [KNINJA, "build", "-B", self.out]
        if not (self.out / "build.ninja").exists():
            self.kninja("gen", "-B", self.out, env=env)
        return ["ninja", "-C", self.out]

    def make(self, env=None, **options):
        return self.run(*self.make_command(env), env=env, **options)

    def wrapper(self, tool, before="", after="", name=None):
        """A script around a real compiler. Its shell text runs only around real compiles."""
        real = shlex.quote(need(tool))
        path = self.base / "tools" / (name or tool)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            "#!/bin/sh\n"
            f'case " $* " in *" -c -o "*) ;; *) exec {real} "$@" ;; esac\n'
            f'{before}\n{real} "$@" || exit\n{after}\n'
        )
        path.chmod(0o755)
        return path

    def library(self, name="ops"):
        return self.out / "lib" / f"lib{name}.so"

    def load(self, name="ops"):
        """Loads a copy, so that each load starts with fresh variables."""
        copy = self.base / f"loaded-{next(_copies)}.so"
        shutil.copyfile(self.library(name), copy)
        return ctypes.CDLL(str(copy))

    def value(self, symbol, *arguments, name="ops"):
        """Calls a function of ints that returns an int."""
        return getattr(self.load(name), symbol)(*arguments)

    def value_elsewhere(self, symbol, name="ops", env=None):
        """As value(), in a new process: for a library whose dependencies change."""
        code = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1])[sys.argv[2]]())"
        return int(self.run(sys.executable, "-c", code, self.library(name), symbol, env=env).stdout)
