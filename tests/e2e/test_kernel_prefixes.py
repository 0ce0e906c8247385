"""Automatic precompiled headers."""

import ctypes
import os

import pytest

from harness import need, wait_until

KERNEL = """
    #define SCALE 100
    #include <iostream>
    #include <map>
    #include "local.h"
    extern "C" int k() { return std::map<int, int>{{1, VALUE}}[1] * scale() + %d; }
    extern "C" const char* file() { return header_file(); }
    """
HEADER = """
    #include <value.h>
    static int scale() { return SCALE; }
    static const char* header_file() { return __FILE__; }
    """
USED = "with a precompiled header"


def large_blobs(project):
    return [path for path in project.cache.glob("v1/blobs/*/*") if path.stat().st_size > 1 << 20]


def settle(project):
    """Waits for what is in the background, which works in the project's build directory."""

    def is_busy():
        for pid in filter(str.isdigit, os.listdir("/proc")):
            try:
                if os.readlink(f"/proc/{pid}/cwd").startswith(str(project.base)):
                    return True
            except OSError:
                pass
        return False

    wait_until(lambda: not is_busy(), "the header to be precompiled")


def edit(project, number):
    """Builds a new version of the kernel, and returns whether that used a precompiled header."""
    project.write("src/k.cpp", KERNEL % number)
    project.make()
    settle(project)
    return USED in project.kninja("explain").stdout


def start(project, compiler):
    project.env |= {"KNINJA_PRECOMPILE": None, "CXX": need(compiler)}
    project.write("src/local.h", HEADER)
    project.write("second/value.h", "#define VALUE 3")
    project.manifest("src/k.cpp", include_dirs=["first", "second"], flags="-O1")
    assert [edit(project, number) for number in (1, 2, 3)] == [False, False, True]
    assert project.value("k") == 303


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_it_is_made_used_and_tracked(either, compiler):
    start(either, compiler)
    function = either.load().file
    function.restype = ctypes.c_char_p
    assert function() == b"src/local.h"
    assert list((either.base / "tmp").iterdir()) == []

    # Really used: the compiler does not open a header that the kernel has no need of.
    either.write("src/k.cpp", KERNEL % 4)
    log = either.base / "opened"
    either.run(
        need("strace"),
        "-f",
        "-Y",
        "-o",
        log,
        "-e",
        "trace=openat",
        *either.make_command(),
        env={"ASAN_OPTIONS": "detect_leaks=0"},
    )
    opens = [line for line in log.read_text().splitlines() if "bits/postypes.h" in line]
    assert [line for line in opens if "<kninja>" not in line] == []

    header = either.root / "second/value.h"
    before = header.stat()
    header.write_text("#define VALUE 5")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [edit(either, 4), either.value("k")] == [False, 504]
    assert [edit(either, 5), either.value("k")] == [True, 505]
    either.write("first/value.h", "#define VALUE 7")
    assert [edit(either, 5), either.value("k")] == [False, 705]


def test_damage_errors_and_the_size_cap(project):
    start(project, "g++")
    project.write("src/k.cpp", KERNEL % 1 + "\nint bad = nothing;")
    assert "src/k.cpp:9:" in project.kninja("build", status=1).stderr

    (blob,) = large_blobs(project)
    with blob.open("r+b") as file:
        file.seek(blob.stat().st_size // 2)
        file.write(b"damage")
    assert [edit(project, 6), project.value("k"), edit(project, 7)] == [False, 306, True]

    project.env["KNINJA_CACHE_MAX_SIZE"] = "4M"
    project.kninja("cache", "gc")
    assert [edit(project, 8), edit(project, 9), large_blobs(project)] == [False, False, []]


def test_reproducible_builds_use_none(project):
    start(project, "g++")
    project.build("--reproducible")
    assert USED not in project.kninja("explain", "--reproducible").stdout


def test_packing_that_a_header_leaves_in_force_holds(project):
    project.env["KNINJA_PRECOMPILE"] = None
    project.write("packed.h", "#include <iostream>\n#include <map>\n#pragma pack(1)\n")
    project.manifest("k.cpp")
    source = '#include "packed.h"\nstruct S { char c; int i; };\n'
    for turn in range(4):
        project.write("k.cpp", source + f'extern "C" int k() {{ return sizeof(S) + {turn}; }}')
        project.make()
        settle(project)
        assert project.value("k") == 5 + turn
