"""Whose definition the loader takes. The measure is the same source under g++ -shared."""

import sys

import pytest

from binaries import exported, soname
from harness import need

SHARED = """
    template <class T> __attribute__((noinline)) int count() { static int n; return ++n; }
    __attribute__((noinline)) inline int shared() { return 1; }
    extern "C" { int hook(); int probe(int (*)()); extern int data; }
"""
LIBRARY = """
    #include "shared.h"
    __attribute__((weak)) int hook() { return 1; }
    int data = 1;
    int probe(int (*theirs)()) {
      return hook() * 1000 + (theirs == shared) * 100 + count<int>() * 10 + data;
    }
"""
PROGRAM = """
    #include <cstdio>
    #include "shared.h"
    int hook() { return 2; }
    int main() { count<int>(); data = 3; std::printf("%d", probe(shared)); }
"""


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"link": "-fuse-ld=bfd"},
        {"link": "-fuse-ld=mold"},
        {"flags": "-flto"},
        {"isa": "native"},
        {"kind": "static"},
    ],
    ids=lambda options: "-".join(options.values()),
)
def test_the_programs_weak_and_inline_definitions_prevail(project, options):
    need("mold")
    project.write("shared.h", SHARED)
    project.write("k.cpp", LIBRARY)
    project.write("main.cpp", PROGRAM)
    if "kind" in options:
        whole = ["-Wl,-u,probe", "part"]
        project.write("empty.c", "")
        project.libraries(
            part={"kernels": "k.cpp", **options}, ops={"kernels": "empty.c", "link": whole}
        )
    else:
        project.manifest("k.cpp", **options)
    project.build()
    project.run(
        "g++", options.get("flags", "-w"), "-O3", "-fPIC", "-shared", "k.cpp", "-o", "libplain.so"
    )
    for library in (project.root / "libplain.so", project.library()):
        project.run("g++", "main.cpp", library, f"-Wl,-rpath,{library.parent}")
        assert project.run("./a.out").stdout == "2123"
    assert exported(project, project.library()) == exported(project, "libplain.so")


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_a_new_build_runs_its_own_code_beside_a_global_old_one(project, linker):
    project.write(
        "k.cpp",
        '#include "h.h"\nint other();\nextern "C" int k() { return other() + in_header(); }',
    )
    project.manifest(["k.cpp", "other.cpp"], link=f"-fuse-ld={linker}", flags="-O0")
    paths = []
    for number in (1, 2):
        project.write("h.h", f"inline int in_header() {{ return {number}; }}")
        project.write("other.cpp", f"int other() {{ return {number}0; }}")
        paths.append(project.build()["libraries"]["ops"]["path"])
    old = f"import ctypes\nold = ctypes.CDLL({paths[0]!r}, ctypes.RTLD_GLOBAL)\n"
    plainly = project.run(sys.executable, "-c", f"{old}print(ctypes.CDLL({paths[1]!r}).k())")
    assert plainly.stdout == "21\n"
    by_kninja = project.python(f"{old}import kninja\nprint(kninja.open_library({paths[1]!r}).k())")
    assert by_kninja.stdout == "22\n"


def test_a_flag_lets_the_program_replace_any_function(project):
    project.write("k.c", "int inner(void) { return 1; }\nint k(void) { return inner(); }")
    project.write(
        "main.c", "int k(void);\nint inner(void) { return 2; }\nint main() { return k(); }"
    )
    for link, status in (([], 1), (["-Wl,-Bno-symbolic"], 2)):
        project.manifest("k.c", link=link)
        project.build()
        project.run("cc", "main.c", project.library(), f"-Wl,-rpath,{project.out}/lib")
        project.run("./a.out", status=status)


def test_versions_give_the_usual_links(project):
    project.write("k.c", "int k(void) { return 7; }")
    project.write("main.c", "int k(void);\nint main(void) { return k(); }")
    for options, names in (
        ({"version": "1.2.3", "soversion": 1}, ["libops.so.1", "libops.so.1.2.3"]),
        ({"version": 1.5}, ["libops.so.1.5"]),
        ({"link": "-Wl,-soname,libops.so.2"}, ["libops.so.2"]),
        ({"flags": "-Xlinker -h -Xlinker libother.so"}, ["libother.so"]),
        ({}, []),
    ):
        app = {"kind": "executable", "kernels": "main.c", "link": "ops"}
        project.libraries(ops={"kernels": "k.c", **options}, app=app)
        project.build()
        assert soname(project, project.library()) == [*names, "libops.so"][0]
        links = [path.name for path in (project.out / "lib").iterdir() if path.is_symlink()]
        assert sorted(links) == sorted(["libops.so", *names])
        project.run(project.out / "bin/app", status=7)


def test_a_new_version_runs_its_own_code_and_reads_its_own_constants(project):
    project.write("k.cpp", '#include "h.h"\nextern "C" int k() { return g(1); }')
    paths = []
    for n in (1, 2):
        code = f"static const int t[] = {{0, {n}}}; return t[i] + {n}0;"
        project.write("h.h", f"inline int g(int i) {{ {code} }}")
        project.manifest("k.cpp", flags="-O0", version=f"1.0.{n}")
        paths.append(project.build()["libraries"]["ops"]["path"])
    old = f"import ctypes, kninja\nold = ctypes.CDLL({paths[0]!r}, ctypes.RTLD_GLOBAL)\n"
    assert project.python(f"{old}print(kninja.open_library({paths[1]!r}).k())").stdout == "22\n"


def test_a_change_of_kind_leaves_no_link_for_a_version(project):
    project.write("k.c", "int k(void) { return 7; }")
    for options in ({"version": "1.2.3", "soversion": 1}, {"kind": "static"}):
        project.manifest("k.c", **options)
        project.build()
    assert not list((project.out / "lib").glob("*.so*"))
