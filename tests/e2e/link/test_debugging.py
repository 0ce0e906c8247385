"""Debuggers and profilers see the user's own names and files."""

import shutil

import pytest

from binaries import in_gdb
from harness import Project, need

KERNEL = """\
#include "h.h"
static __attribute__((noinline)) int helper(int x) {{
  return twice(x) + {number};
}}
extern "C" int f{number}(int x) {{
  return helper(x);
}}
"""


def write_kernels(project, suffix="cpp", **options):
    project.write("src/h.h", "template <class T> T twice(T x) {\n  return x + x;\n}\n")
    for number in (1, 2):
        project.write(f"src/k{number}.{suffix}", KERNEL.format(number=number))
    project.manifest(f"src/*.{suffix}", **options)


def program(project, call="f1(7) + f2(7)"):
    project.write("main.c", f'#include "ops.h"\nint main(void) {{ return {call}; }}')
    folders = [f"-I{project.out}/include", f"-Wl,-rpath,{project.out}/lib"]
    project.run("cc", "main.c", project.library(), *folders, "-o", "app")
    return project.root / "app"


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("g++", "-g"),
        ("g++", "-gdwarf-4 -gz"),
        ("g++", "-g -flto"),
        ("clang++", "-g"),
        ("clang++", "-gdwarf-4"),
        ("nvcc", "-g"),
    ],
)
def test_gdb_finds_the_source_of_a_cached_object_from_any_folder(tmp_path, compiler, flags):
    suffix = "cu" if compiler == "nvcc" else "cpp"
    for name in ("first", "second checkout"):
        project = Project(tmp_path, name=name)
        project.env["CUDACXX" if compiler == "nvcc" else "CXX"] = need(compiler)
        write_kernels(project, suffix, flags=f"-O0 {flags}")
        compiled = project.compiled("-j", 1)
    assert compiled == (2 if "lto" in flags else 0)
    shutil.rmtree(tmp_path / "first")
    source = project.root / f"src/k2.{suffix}"
    commands = ["break f1", f"break '{source}':3", "run", "continue", "step"]
    said = in_gdb(project, program(project), *commands)
    assert "f1 (x=7)" in said
    assert "helper (x=7)" in said
    assert "return twice(x) + 2;" in said
    assert "return x + x;" in said


def test_gdb_lists_inline_code(project):
    code = "int half(int x) {\n  return x / 2;\n}"
    project.manifest([{"name": "half", "language": "c", "code": code}], flags="-O0 -g")
    project.build()
    assert "return x / 2;" in in_gdb(project, program(project, "half(4)"), "break half.c:2", "run")


def test_a_batched_static_function_keeps_its_name_and_file(project):
    write_kernels(project)
    assert "and 1 more" in project.kninja("build", "-j", 1).stderr
    table = project.run(need("readelf"), "-sWC", project.library()).stdout
    assert "kninja_m" not in table
    assert "kninja.batch" not in table
    file, files = None, []
    for line in table.splitlines():
        file = line.split()[-1] if " FILE " in line else file
        files += [file] if " helper(int)" in line else []
    assert files == ["k1.cpp", "k2.cpp"]
    said = in_gdb(project, program(project), "break helper", "run", "continue")
    assert said.count("in helper(int)") == 2
