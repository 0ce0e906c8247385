"""kninja-cc: the caller gets what the plain call gives, from the compiler or from the cache."""

import os
import shutil

import pytest

from calls import KNINJA_CC, call, through, value
from harness import need, wait_until

compilers = pytest.mark.parametrize("compiler", ["gcc", "clang"])
COMPILE = ["-fPIC", "-Ifirst", "-Isecond", "-c", "k.c", "-o", "k.o"]
TWICE = ["compiled", "cached"]


@pytest.fixture
def sources(project):
    project.write("k.c", "#include <stddef.h>\n#include <v.h>\nint k(void) { return V; }\n")
    project.write("second/v.h", "#define V 1\n")
    return project


def twice(project, *argv, **options):
    return [call(project, *argv, **options) for _ in range(2)]


@compilers
def test_headers_count_by_content_and_by_where_they_are_found(sources, compiler):
    argv = [need(compiler), *COMPILE]
    assert twice(sources, *argv) == TWICE
    header = sources.root / "second/v.h"
    before = header.stat()
    header.write_text("#define V 2\n")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [call(sources, *argv), value(sources, "k.o")] == ["compiled", 2]
    shadow = sources.write("first/v.h", "#define V 3\n")
    assert [call(sources, *argv), value(sources, "k.o")] == ["compiled", 3]
    shadow.unlink()
    assert [call(sources, *argv), value(sources, "k.o")] == ["cached", 2]


@compilers
def test_one_result_serves_every_way_to_ask_for_a_depfile(sources, compiler):
    sources.write("second/a b$#.h", "")
    sources.write("second/v.h", '#include "a b$#.h"\n#define V 1\n')
    assert call(sources, need(compiler), *COMPILE) == "compiled"
    for options in (
        ["-MD"],
        ["-MMD", "-MP"],
        ["-MD", "-MF", "deps.d", "-MT", "one", "-MT", "two"],
        ["-MMD", "-MQ", "a $b.o", "-MFdeps.d"],
        ["-Wp,-MD,deps.d"],
        ["-Wp,-MMD,deps.d"],
    ):
        assert call(sources, compiler, *options, *COMPILE) == "cached", options


@compilers
def test_a_system_header_is_tracked_though_the_depfile_leaves_it_out(sources, compiler):
    argv = [need(compiler), "-MMD", "-fPIC", "-isystem", "second", "-c", "k.c"]
    assert twice(sources, *argv) == TWICE
    sources.write("second/v.h", "#define V 2\n")
    assert [call(sources, *argv), value(sources, "k.o")] == ["compiled", 2]


@pytest.mark.parametrize(
    ("compiler", "flags", "suffix"),
    [
        ("gcc", ["-g", "-gsplit-dwarf"], ".dwo"),
        ("clang", ["-g", "-gsplit-dwarf"], ".dwo"),
        ("gcc", ["--coverage", "-frandom-seed=1"], ".gcno"),
        ("clang", ["--coverage"], ".gcno"),
        ("gcc", ["-fstack-usage"], ".su"),
        ("clang", ["-fstack-usage"], ".su"),
        ("clang", ["-ftime-trace"], ".json"),
    ],
)
def test_side_files_come_from_the_cache_too(sources, compiler, flags, suffix):
    assert twice(sources, need(compiler), *flags, *COMPILE, varying=[".json"]) == TWICE
    assert (sources.root / f"k{suffix}").stat().st_size > 0


@compilers
def test_warnings_are_repeated_and_errors_are_never_stored(sources, compiler):
    argv = [need(compiler), "-Wall", "-MD", *COMPILE]
    sources.write("k.c", "int k(void) { int unused; return 1; }\n")
    assert twice(sources, *argv) == TWICE
    assert "unused" in through(sources, *argv)[0].err
    assert call(sources, *argv, "-fdiagnostics-color=always") == "compiled"
    sources.write("k.c", "int k(void) { return nothing; }\n")
    (sources.root / "k.o").unlink()
    assert twice(sources, *argv) == ["compiled, failed"] * 2


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["-Isecond", "-shared", "-fPIC", "k.c", "-o", "k.so"], "link"),
        (["-Isecond", "-E", "k.c"], "preprocess"),
        (["--version"], "query"),
        (["-x", "c", "-c", "-", "-o", "k.o"], "standard_stream"),
        (["-Isecond", "-c", "k.c", "-o", "/dev/null"], "standard_stream"),
        (["-Isecond", "-c", "k.c", "conftest.c"], "several_sources"),
        (["-c", "conftest.c"], "configure_probe"),
        (["-c", "plain.s"], "language"),
        (["-Isecond", "-save-temps", *COMPILE], "option"),
        (["-Isecond", "-x", "c++", "-fmodules-ts", "-c", "k.c"], "modules"),
    ],
)
def test_other_calls_run_unchanged(sources, arguments, reason):
    sources.write("conftest.c", "int probe;\n")
    sources.write("plain.s", ".data\n.byte 1\n")
    with open(os.devnull) as nothing:
        assert call(sources, "gcc", *arguments, stdin=nothing) == reason


def test_a_source_that_is_a_link_is_cached(project):
    for name, number in (("one.c", 1), ("two.c", 2)):
        project.write(name, f"int k(void) {{ return {number}; }}\n")
    link = project.root / "k.c"
    outcomes = []
    for target in ("one.c", "two.c", "one.c"):
        link.unlink(missing_ok=True)
        link.symlink_to(target)
        outcomes.append(call(project, "gcc", "-c", "k.c"))
    assert outcomes == ["compiled", "compiled", "cached"]


def test_a_response_file_counts_by_its_content(sources):
    sources.write("k.c", "int k(void) { return V; }\n")
    for number, outcome in ((1, "compiled"), (2, "compiled"), (1, "cached")):
        sources.write("flags.rsp", f"-DV={number}\r\n-c k.c")
        assert [call(sources, "gcc", "@flags.rsp"), value(sources, "k.o")] == [outcome, number]


@compilers
def test_assembly_with_the_files_that_it_pulls_in(project, compiler):
    project.write("k.S", '#include "name.h"\n.data\n.globl NAME\nNAME: .incbin "bytes"\n')
    project.write("name.h", "#define NAME table\n")
    for content in ("one", "two"):
        project.write("bytes", content)
        assert twice(project, need(compiler), "-MD", "-c", "k.S") == TWICE


def test_the_time_of_day_is_not_cached(project):
    project.write("k.c", "const char* day = __DATE__;\n")
    assert through(project, "gcc", "-c", "k.c")[1] == "compiled, not stored: inputs"
    assert twice(project, "gcc", "-c", "k.c", env={"SOURCE_DATE_EPOCH": 1}) == TWICE
    assert call(project, "gcc", "-c", "k.c", env={"SOURCE_DATE_EPOCH": 10**9}) == "compiled"


@pytest.mark.parametrize(
    ("compiler", "made", "use"),
    [
        ("gcc", "own.h.gch", ["-Winvalid-pch", "-include", "own.h"]),
        ("gcc", "own.h.gch", []),
        ("clang", "own.h.pch", ["-include-pch", "own.h.pch"]),
    ],
)
def test_the_projects_own_precompiled_header(project, compiler, made, use):
    project.write("own.h", "#ifndef OWN\n#define OWN\n#include <v.h>\nenum { v = V };\n#endif\n")
    project.write("k.c", '#include "own.h"\nint k(void) { return v; }\n')
    for number in (1, 2):
        project.write("v.h", f"#define V {number}\n")
        precompile = [need(compiler), "-I.", "-fPIC", "-x", "c-header", "own.h", "-o", made]
        assert through(project, *precompile)[0].status == 0
        assert twice(project, compiler, "-I.", "-fPIC", "-MD", *use, "-c", "k.c") == TWICE
        assert value(project, "k.o") == number


@pytest.mark.parametrize(
    "start",
    [
        "#include PCH",
        "#define NOTHING\nNOTHING\n#include <own.h>",
        "#include <stdc-predef.h>\n#include <own.h>",
        "#define TEXT(x) #x\n#include TEXT(own.h)",
    ],
)
def test_a_precompiled_header_that_is_named_in_a_roundabout_way(project, start):
    project.write("k.c", start + "\nint k(void) { return V; }\n")
    for number in (1, 2):
        project.write("own.h", f"#define V {number}\n")
        project.run("gcc", "own.h")
        call(project, "gcc", "-I.", '-DPCH="own.h"', "-c", "k.c")
        assert value(project, "k.o") == number


def test_making_a_precompiled_header_again_hits(project):
    header = project.write("own.h", "int f(void);\n")
    argv = ["gcc", "-x", "c-header", "-include", header, "-c", project.write("empty.c", "")]
    assert [through(project, *argv, "-o", "own.h.gch")[1] for _ in range(2)] == TWICE


def test_ccache_stays_if_its_settings_choose_the_compiler(sources):
    env = {"CCACHE_DIR": sources.base / "ccache", "CCACHE_COMPILER": need("clang")}
    assert call(sources, need("ccache"), "gcc", *COMPILE, env=env) == "variable"


def test_a_stopped_call_keeps_no_other_waiting(sources):
    started = sources.base / "started"
    slow = sources.base / "gcc"
    slow.write_text(
        f'#!/bin/sh\ncase " $* " in *" k.o "*) kill -STOP $PPID; touch {started} ;; esac\n'
        f'exec {need("gcc")} "$@"\n'
    )
    slow.chmod(0o755)
    # With so little memory, each job must run alone.
    sources.env["KNINJA_MEMORY_LIMIT"] = "1M"
    stopped = sources.start(KNINJA_CC, slow, *COMPILE)
    try:
        wait_until(started.exists, "the first call to stop")
        sources.run(KNINJA_CC, "gcc", "-Isecond", "-c", "k.c", "-o", "other.o")
    finally:
        stopped.kill()
        stopped.communicate()
    assert value(sources, "other.o") == 1


def test_links_named_after_compilers_and_ccache_on_either_side(sources):
    ccache = need("ccache")
    links = sources.base / "links"
    links.mkdir()
    (links / "gcc").symlink_to(KNINJA_CC)
    sources.env["CCACHE_DIR"] = str(sources.base / "ccache")
    on_path = {"PATH": f"{links}:{sources.env['PATH']}"}
    assert through(sources, "gcc", *COMPILE, launcher=(), env=on_path)[1] == "compiled"
    assert call(sources, "gcc", *COMPILE, launcher=(KNINJA_CC, ccache)) == "cached"
    assert through(sources, "gcc", *COMPILE, env=on_path)[1] == "cached"
    for number, launcher in enumerate([(ccache,), (ccache, KNINJA_CC)], 2):
        sources.write("second/v.h", f"#define V {number}\n")
        given, _ = through(sources, "gcc", *COMPILE, launcher=launcher, env=on_path)
        assert [given.status, value(sources, "k.o")] == [0, number]


def test_a_compiler_that_is_not_there(project):
    run = project.run(KNINJA_CC, "no-such-cc", "-c", "k.c", status=127)
    assert "no compiler named 'no-such-cc'" in run.stderr


@pytest.mark.parametrize(
    "env",
    [
        {"KNINJA_CACHE_DIR": "/proc/no-cache", "HOME": "/proc/no-home"},
        {"KNINJA_CACHE_MAX_SIZE": "1K"},
        {"KNINJA_CACHE_MAX_SIZE": "lots"},
        {"KNINJA_REMOTE": "nonsense"},
    ],
)
def test_trouble_with_the_cache_never_fails_a_call(sources, env):
    twice(sources, "gcc", "-MD", *COMPILE, env=env)
    assert value(sources, "k.o") == 1


def test_a_damaged_result_is_compiled_again(sources):
    call(sources, "gcc", *COMPILE)
    for blob in sources.cache.glob("v1/blobs/*/*"):
        blob.write_bytes(blob.read_bytes()[:-1] + b"?")
    assert twice(sources, "gcc", *COMPILE) == TWICE


def test_a_header_that_changes_meanwhile_is_not_credited(sources):
    compiler = sources.base / "gcc"
    compiler.write_text(
        f'#!/bin/sh\n{need("gcc")} "$@" || exit\n'
        'case " $* " in *" k.o "*) echo "#define V 2" >second/v.h ;; esac\n'
    )
    compiler.chmod(0o755)
    assert through(sources, compiler, *COMPILE)[1] == "compiled, not stored: inputs"
    through(sources, compiler, *COMPILE)
    assert value(sources, "k.o") == 2


def test_another_machine_hits_through_the_remote(sources):
    (sources.base / "remote").mkdir()
    sources.env |= {"KNINJA_REMOTE": f"file://{sources.base}/remote", "KNINJA_REMOTE_WRITE": "1"}
    assert call(sources, "gcc", "-MD", *COMPILE) == "compiled"
    shutil.rmtree(sources.cache)
    assert call(sources, "gcc", "-MD", *COMPILE) == "cached"


def test_verifying_catches_an_input_that_no_cache_could_know(sources):
    compiler = sources.base / "gcc"
    extra = sources.base / "extra"
    compiler.write_text(
        f'#!/bin/sh\ncase " $* " in *" k.o "*) set -- "$@" -O$(date -r {extra} +%s) ;; esac\n'
        f'exec {need("gcc")} "$@"\n'
    )
    compiler.chmod(0o755)
    extra.touch()
    os.utime(extra, (0, 0))
    verify = {"KNINJA_VERIFY": "1"}
    assert twice(sources, compiler, *COMPILE, env=verify) == TWICE
    os.utime(extra, (2, 2))
    given, _ = through(sources, compiler, *COMPILE, env=verify)
    assert (given.status, "differs from the plain call in: k.o" in given.err) == (1, True)
    assert call(sources, compiler, *COMPILE) == "compiled"


GPU_SOURCE = """
    #ifdef __HIP__
    #include <hip/hip_runtime.h>
    #endif
    #if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
    #include "device.h"
    #else
    #define ON_DEVICE 0
    #endif
    __global__ void fill(int* out) { *out = ON_DEVICE; }
    extern "C" int k() { return 7; }
    """


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [("nvcc", ["-arch=sm_80", "-x", "cu"]), ("hipcc", ["--offload-arch=gfx90a", "-x", "hip"])],
)
def test_a_header_that_only_the_device_reads(project, compiler, flags):
    project.write("k.cu", GPU_SOURCE)
    argv = [need(compiler), *flags, "-MD", "-MF", "k.d", "-c", "k.cu", "-o", "k.o"]
    # nvcc puts the name of a temporary file in each object.
    varying = [".o"] if compiler == "nvcc" else []
    objects = set()
    for number in (1, 2):
        project.write("device.h", f"#define ON_DEVICE {number}\n")
        assert twice(project, *argv, varying=varying) == TWICE
        objects.add((project.root / "k.o").read_bytes())
    assert len(objects) == 2
    assert through(project, *argv, env={"KNINJA_VERIFY": "1"})[0].status == 0
