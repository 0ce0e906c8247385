"""A small library with the build files of other tools, for `kninja wrap` and databases."""

import json
import sys

from harness import need

CMAKE_LISTS = """
    cmake_minimum_required(VERSION 3.16)
    project(ops C)
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
    add_library(ops SHARED src/one.c src/two.c)
    target_include_directories(ops PRIVATE include)
"""


def write_sources(project):
    """The library's answer() is 42."""
    set_factor(project, 6)
    project.write("src/one.c", '#include "factor.h"\nint factor(void) { return FACTOR; }\n')
    project.write("src/two.c", "int factor(void);\nint answer(void) { return 7 * factor(); }\n")


def set_factor(project, factor):
    project.write("include/factor.h", f"#define FACTOR {factor}\n")


def cmake_command(project, generator):
    """Writes the project, and returns the command that configures it."""
    write_sources(project)
    project.write("CMakeLists.txt", CMAKE_LISTS)
    return [need("cmake", "make"), "-B", "build", "-G", generator]


def answer(project, library):
    code = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).answer())"
    return int(project.run(sys.executable, "-Sc", code, project.root / library).stdout)


def counts(cached=0, compiled=0, passed=0):
    total = cached + compiled + passed
    return {"total": total, "cached": cached, "compiled": compiled, "passed": passed}


def wrap(project, *command, switches=(), **options):
    """The result has `.report`, and that report's `.compiles`."""
    report = project.base / "report.json"
    report.unlink(missing_ok=True)
    run = project.kninja("wrap", "--report", report, *switches, "--", *command, **options)
    run.report = json.loads(report.read_text())
    run.compiles = run.report["compiles"]
    return run
