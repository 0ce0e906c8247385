"""A CMake project that uses kninja."""

import json
import shutil
from pathlib import Path

import pytest

from harness import PREFIX, Project, need

EXAMPLES = Path(__file__).parents[3] / "examples"
GENERATORS = {"ninja": "Ninja", "make": "Unix Makefiles"}

each_generator = pytest.mark.parametrize("generator", GENERATORS)

PRINT_VALUE = """
    #include <stdio.h>
    #include "ops.h"
    int main(void) { printf("%g", (double)value()); }
"""


class Parent(Project):
    """A CMake project whose program, app, prints what the kernel value() returns."""

    def __init__(self, base):
        need("cmake")
        super().__init__(base, name="parent project")
        self.tree = self.base / "build tree"
        self.write("main.c", PRINT_VALUE)
        self.kernel("int value(void) { return 1; }")
        self.manifest(["*.c"])

    def kernel(self, text):
        self.write("kernels/value.c", text)

    def libraries(self, **libraries):
        self.write("kernels/kninja.yaml", json.dumps({"libraries": libraries}))

    def lists_of(self, example):
        shutil.copy(EXAMPLES / example / "CMakeLists.txt", self.root)

    def lists(self, text, languages="C"):
        head = f"cmake_minimum_required(VERSION 3.22)\nproject(parent LANGUAGES {languages})\n"
        self.write("CMakeLists.txt", f"{head}find_package(kninja REQUIRED)\n{text}")

    def configure(self, generator="Ninja", status=0, **variables):
        if generator == "make":
            need("make")
        variables = {"CMAKE_PREFIX_PATH": PREFIX, "CMAKE_INSTALL_LIBDIR": "lib", **variables}
        options = [f"-D{name}={value}" for name, value in variables.items()]
        options += ["-G", GENERATORS.get(generator, generator), "-Werror=dev"]
        return self.run("cmake", "-S", ".", "-B", self.tree, *options, status=status)

    def cmake_build(self, *arguments, **options):
        return self.run("cmake", "--build", self.tree, "-j2", *arguments, **options)

    def result(self, program="app", *arguments):
        self.cmake_build(*arguments)
        return float(self.run(self.tree / program).stdout)

    def install_and_leave(self, *arguments):
        """Returns the prefix, moved, with nothing else left that it could depend on."""
        self.run("cmake", "--install", self.tree, "--prefix", self.base / "prefix", *arguments)
        for folder in (self.tree, self.cache, self.root / "kernels"):
            shutil.rmtree(folder)
        prefix = (self.base / "prefix").rename(self.base / "moved prefix")
        assert all(prefix in path.resolve(strict=True).parents for path in prefix.rglob("*"))
        return prefix

    def consumer(self, prefix, lists, main, name="main.c"):
        """Builds a second project's program `app` against the prefix, and returns its path."""
        head = "cmake_minimum_required(VERSION 3.22)\nproject(user LANGUAGES C CXX)\n"
        self.write("../user/CMakeLists.txt", f"{head}add_executable(app {name})\n{lists}")
        self.write(f"../user/{name}", main)
        tree = self.base / "user/build"
        self.run("cmake", "-S", tree.parent, "-B", tree, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.run("cmake", "--build", tree)
        return tree / "app"

    def stamps(self):
        made = [self.tree / "app", *self.tree.rglob("main.c.o"), *self.tree.rglob("libops.*")]
        return {path: path.stat().st_mtime_ns for path in made}


def files_in(prefix):
    return {str(path.relative_to(prefix)) for path in prefix.rglob("*") if path.is_file()}
