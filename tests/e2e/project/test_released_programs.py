"""Programs that were written against a release run unchanged, and check their own results.

tests/fixtures/programs-1 uses all that 0.1.0 offered but kninja.torch's enable() and disable(),
which test_torch.py calls. Never rewrite it: a later release adds a folder of its own.
"""

import shutil
from pathlib import Path

import pytest

from harness import PREFIX, need, need_package

PROGRAMS = Path(__file__).parents[2] / "fixtures/programs-1"
SANITIZE = ["-fsanitize=address,undefined"] if "sanitize" in PREFIX.name else []


@pytest.fixture
def user(project):
    shutil.copytree(PROGRAMS, project.root, dirs_exist_ok=True)
    project.env["PATH"] = f"{PREFIX}/bin:{project.env['PATH']}"
    return project


def test_the_command_line_and_the_manifest(user):
    user.run("bash", "commands.sh")


def test_the_manifest_for_gpus_and_generators(user):
    need("nvcc", "hipcc")
    need_package(user, "triton")
    need_package(user, "halide")
    user.run("bash", "devices.sh")


def test_python(user):
    user.python((PROGRAMS / "program.py").read_text())


def test_cpp_that_was_compiled_with_the_released_headers(user):
    shutil.unpack_archive(user.root / "headers.tar", user.root / "released")
    link = [f"-L{PREFIX}/lib", "-lkninja", f"-Wl,-rpath,{PREFIX}/lib"]
    user.run("c++", "-std=c++17", *SANITIZE, "-Ireleased", "program.cpp", "-o", "program", *link)
    user.run("./program")


def test_cmake_and_cpp_with_the_present_headers(user):
    options = [f"-DCMAKE_PREFIX_PATH={PREFIX}", f"-DCMAKE_EXE_LINKER_FLAGS={' '.join(SANITIZE)}"]
    user.run(need("cmake"), "-B", "build", "-G", "Ninja", *options)
    user.run("cmake", "--build", "build", "--target", "app", "program")
    assert (user.root / "build/first-was-built").exists()
    user.run("build/program")
    user.run("cmake", "--install", "build", "--prefix", "installed", "--component", "runtime")
    shutil.rmtree(user.root / "build")
    user.run("installed/bin/app")
    assert (user.root / "installed/lib/kernels/libops.so").exists()
    assert not list(user.root.glob("installed/**/libarchive*"))
