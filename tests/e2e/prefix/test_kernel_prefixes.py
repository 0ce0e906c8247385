"""Shared prefixes for the kernels of a manifest."""

import os

import pytest

from harness import need
from heavy_header import HEAVY
from processes import settle

COUNT = 6
KERNEL = """
    #define SCALE 100
    #include <heavy.h>
    #include <utility>
    #include "local.h"
    extern "C" int k%d() { return std::pair<int, int>(1, VALUE).second * scale() + %d; }
    """
HEADER = """
    #pragma once
    #include <value.h>
    inline int scale() { return SCALE; }
    """
USED = "with a shared prefix"


def large_blobs(project):
    return [path for path in project.cache.glob("v1/blobs/*/*") if path.stat().st_size > 1 << 20]


def edit(project, number):
    """Builds a new version of the first kernel, and returns whether that used a prefix."""
    project.write("src/k0.cpp", KERNEL % (0, number))
    project.make()
    settle()
    return any(USED in line for line in explained(project) if "k0" in line)


def explained(project, *arguments):
    return project.kninja("explain", *arguments).stdout.splitlines()


def write_heavy(project, text=HEAVY):
    """Returns its folder. That is not the project's, since clang++ needs an absolute path to it."""
    return str(project.write(project.base / "library/heavy.h", f"#pragma once\n{text}").parent)


def start(project, compiler, heavy=HEAVY, **options):
    project.env |= {"KNINJA_PRECOMPILE": None, "CXX": need(compiler), "MAX_JOBS": 1}
    project.write("src/local.h", HEADER)
    project.write("second/value.h", "#pragma once\n#define VALUE 3")
    for i in range(COUNT):
        project.write(f"src/k{i}.cpp", KERNEL % (i, i))
    folders = ["first", "second", write_heavy(project, heavy)]
    options = {"include_dirs": folders, "flags": "-O1", "batch": "off", **options}
    project.manifest("src/*.cpp", **options)
    project.make()
    settle()
    assert [project.value(f"k{i}") for i in range(COUNT)] == list(range(300, 300 + COUNT))


@pytest.mark.parametrize(
    ("either", "compiler"), [("build", "g++"), ("ninja", "clang++")], indirect=["either"]
)
def test_it_is_made_used_and_tracked(either, compiler):
    start(either, compiler)
    assert sum(USED in line for line in explained(either)) == COUNT
    assert list((either.base / "tmp").iterdir()) == []

    # Really used: the compiler does not open a header that the kernel has no need of.
    either.write("src/k0.cpp", KERNEL % (0, 4))
    log = either.base / "opened"
    trace = [need("strace"), "-f", "-Y", "-o", log, "-e", "trace=openat"]
    either.run(*trace, *either.make_command(), env={"ASAN_OPTIONS": "detect_leaks=0"})
    opens = [line for line in log.read_text().splitlines() if "bits/stl_pair.h" in line]
    assert [line for line in opens if "<kninja>" not in line] == []

    header = either.root / "second/value.h"
    before = header.stat()
    header.write_text("#pragma once\n#define VALUE 5")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [edit(either, 4), either.value("k0")] == [True, 504]
    either.write("first/value.h", "#pragma once\n#define VALUE 7")
    assert [edit(either, 5), either.value("k0")] == [True, 705]


def test_the_first_edit_after_a_batch_has_one(project):
    start(project, "g++", batch="auto")
    assert f"in a batch of {COUNT}" in "".join(explained(project))
    assert [edit(project, 9), project.value("k0")] == [True, 309]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_the_library_is_the_one_made_without(project, compiler):
    start(project, compiler, heavy="#include <iostream>\n#include <map>\n#include <regex>\n")
    shared = project.library().read_bytes()
    assert project.compiled(env={"KNINJA_PRECOMPILE": "0"}) == COUNT
    assert project.library().read_bytes() == shared


@pytest.mark.parametrize("flags", ["-O1", "-g"])
def test_both_checks_compile_again_and_agree(project, flags):
    start(project, "g++", flags=flags)
    verified = project.kninja("cache", "verify", "--rebuild").stdout
    assert f"compiled {COUNT} kernels again: 0 different" in verified
    assert project.compiled(env={"KNINJA_VERIFY": "1"}) == COUNT


def test_errors_damage_and_reproducible_builds(project):
    start(project, "g++")
    project.write("src/k0.cpp", KERNEL % (0, 1) + "\nint bad = nothing;")
    assert "src/k0.cpp:8:" in project.kninja("build", status=1).stderr

    (blob,) = large_blobs(project)
    with blob.open("r+b") as file:
        file.seek(blob.stat().st_size // 2)
        file.write(b"damage")
    assert [edit(project, 6), project.value("k0")] == [False, 306]

    project.build("--reproducible")
    on_prefix = project.library().read_bytes()
    project.env["KNINJA_CACHE_DIR"] = str(project.base / "empty cache")
    project.build("--reproducible")
    assert not any(USED in line for line in explained(project, "--reproducible"))
    assert project.library().read_bytes() == on_prefix


@pytest.mark.parametrize(
    ("compiler", "before", "header", "result", "right"),
    [
        ("g++", '#pragma GCC target("avx2,fma")', "#include <immintrin.h>", "sizeof(__m256)", 32),
        ("g++", "", "#pragma GCC visibility push(default)", "1", 1),
        ("g++", "", "#pragma pack(1)", "sizeof(S)", 5),
        ("clang++", "", "enum { first = __COUNTER__ };", "__COUNTER__", 1),
    ],
)
def test_what_a_precompiled_header_would_change(project, compiler, before, header, result, right):
    project.env |= {"KNINJA_PRECOMPILE": None, "CXX": need(compiler), "MAX_JOBS": 1}
    project.write("own.h", f"#pragma once\n#include <heavy.h>\n{header}\n")
    source = f'{before}\n#include "own.h"\nstruct S {{ char c; int i; }};\n'
    for i in range(COUNT):
        project.write(f"k{i}.cpp", source + f'extern "C" int k{i}() {{ return {result}; }}')
    hidden = ["-fvisibility=hidden"] if "visibility" in header else []
    project.manifest("k*.cpp", batch="off", flags=hidden, include_dirs=write_heavy(project))
    project.make()
    shared = project.library().read_bytes()
    assert [project.value(f"k{i}") for i in range(COUNT)] == [right] * COUNT
    project.make(env={"KNINJA_PRECOMPILE": "0"})
    assert project.library().read_bytes() == shared
