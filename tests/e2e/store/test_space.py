"""The cache keeps within its caps, and the commands that look after it."""

import os
import random
import shutil

import pytest

from cache_tools import (
    Watch,
    entries,
    expect,
    flip_byte,
    forget_outputs,
    set_value,
    stats,
    trio,
    write_kernels,
)


def one_kernel(project):
    project.manifest(write_kernels(project, 1))


def build_version(project, value, **env):
    project.write("src/k0.c", f"int value_0(void) {{ return {value}; }}\n")
    return expect(project, value, count=1, env=env)


def usage(cache):
    sizes = [path.stat().st_size for path in entries(cache)]
    return {"bytes": sum(-(-size // 4096) * 4096 for size in sizes), "files": len(sizes)}


@pytest.mark.parametrize(
    ("variable", "measure", "cap"),
    [("KNINJA_CACHE_MAX_SIZE", "bytes", 200 * 1024), ("KNINJA_CACHE_MAX_FILES", "files", 40)],
    ids=["size", "files"],
)
def test_caps_hold_by_themselves_and_spare_what_is_used(either, variable, measure, cap):
    watch = Watch(either)
    either.env[variable] = str(cap)
    one_kernel(either)
    build_version(either, 0)
    for value in range(1, 11):
        build_version(either, value)
        assert usage(either.cache)[measure] <= cap
        watch.take()
        forget_outputs(either)
        build_version(either, 0)
        assert watch.take() == []
    build_version(either, 10)
    assert watch.take() == []
    build_version(either, 1)
    assert watch.take() == [["value_0"]]


def test_a_cap_smaller_than_one_build(either):
    either.env["KNINJA_CACHE_MAX_SIZE"] = "1K"
    trio(either)
    for value in (1, 2):
        set_value(either, value)
        expect(either, value)
    assert usage(either.cache)["bytes"] <= 1024


def test_a_library_larger_than_the_cache_does_not_empty_it(project):
    project.env["KNINJA_CACHE_MAX_SIZE"] = "1M"
    project.write("table.bin", random.Random(1).randbytes(2 << 20))
    trio(project, head="", value="1", constants=[{"name": "table", "file": "table.bin"}])
    assert project.compiled() == 3
    assert usage(project.cache)["bytes"] <= 1 << 20
    assert project.compiled() == 0


@pytest.mark.parametrize("count", [None, b"", b"\0" * 24, b"junk" * 9], ids=str)
def test_a_lost_count_does_not_lift_the_cap(project, count):
    one_kernel(project)
    build_version(project, 1)
    path = project.cache / "v1/usage"
    path.unlink()
    if count is not None:
        path.write_bytes(count)
    build_version(project, 1, KNINJA_CACHE_MAX_FILES=5)
    assert usage(project.cache)["files"] <= 5


@pytest.mark.parametrize("variable", ["KNINJA_CACHE_MAX_SIZE", "KNINJA_MEMORY_LIMIT"])
def test_a_size_that_makes_no_sense_is_refused(project, variable):
    one_kernel(project)
    assert variable in project.kninja("build", env={variable: "lots"}, status=2).stderr


def test_old_hashed_outputs_leave_the_build_directory(either):
    one_kernel(either)
    build_version(either, 0)
    foreign = [either.out / "lib" / name for name in ("libops-mine.so", "notes.txt")]
    for path in foreign:
        path.touch()
    for value in (1, 2, 3, 1):
        build_version(either, value)
        assert len(list(either.out.glob(f"lib/libops-{'?' * 16}.so"))) <= 2
    assert len(list(either.out.rglob("*.o"))) <= 1

    either.libraries(renamed={"kernels": ["src/k0.c"]})
    either.make()
    assert sorted(either.out.glob("lib/*ops*")) == foreign[:1]
    assert foreign[1].exists() and not (either.out / "include/ops.h").exists()


def test_stats_gc_and_clear(project):
    assert stats(project)["files"] == 0
    one_kernel(project)
    for value in range(3):
        build_version(project, value)
    full = usage(project.cache)
    reported = stats(project, env={"KNINJA_CACHE_MAX_SIZE": "1.5G"})
    assert {name: reported[name] for name in full} == full
    assert (reported["path"], reported["max_bytes"]) == (str(project.cache), 3 << 29)
    assert str(project.cache) in project.kninja("cache", "stats").stdout

    project.kninja("cache", "gc")
    assert usage(project.cache) == full
    project.kninja("cache", "gc", env={"KNINJA_CACHE_MAX_FILES": full["files"] - 1})
    assert 0 < usage(project.cache)["files"] < full["files"]
    assert project.compiled() == 0

    project.kninja("cache", "clear")
    assert entries(project.cache) == []
    assert project.compiled() == 1


@pytest.mark.parametrize("command", ["gc", "clear", "verify"])
def test_only_what_kninja_wrote_is_touched(project, command):
    one_kernel(project)
    build_version(project, 1)
    folder = entries(project.cache, "blobs")[0].parent
    like_an_entry = folder.name + "0" * 62
    outside = project.base / "outside"
    foreign = [
        project.cache / "thesis.tex",
        project.cache / "v1/notes.txt",
        project.cache / "v2/blobs" / folder.name / like_an_entry,
        project.cache / "v1/blobs/mine/file",
        folder / "notes.txt",
        folder / (folder.name + "1" * 62) / "file",
        outside / folder.name / like_an_entry,
    ]
    for path in foreign:
        os.utime(project.write(path, "mine"), (1, 1))
    (folder / like_an_entry).symlink_to(foreign[-1])
    shutil.rmtree(project.cache / "v1/history")
    (project.cache / "v1/history").symlink_to(outside)

    project.kninja("cache", command, env={"KNINJA_CACHE_MAX_FILES": 1})
    assert [path.read_text() for path in foreign] == ["mine"] * len(foreign)
    assert (folder / like_an_entry).is_symlink()


def test_gc_removes_what_killed_writers_left_long_ago(project):
    one_kernel(project)
    build_version(project, 1)
    folder = entries(project.cache, "blobs")[0].parent
    old, recent = (project.write(folder / f".kninja-tmp-{digit * 16}", "half") for digit in "01")
    os.utime(old, (1, 1))
    project.kninja("cache", "gc")
    assert recent.exists() and not old.exists()


def test_verify_names_and_removes_each_damaged_entry(project):
    trio(project, head="", value="1")
    project.build()
    project.kninja("cache", "verify")
    damaged = entries(project.cache)[::2]
    whole = entries(project.cache)[1::2]
    for path in damaged:
        flip_byte(path)
    output = project.kninja("cache", "verify", status=1).stdout
    assert all(str(path) in output for path in damaged)
    assert entries(project.cache) == whole
    project.kninja("cache", "verify")
    expect(project, 1)


@pytest.mark.parametrize("options", [[], ["--reproducible"]], ids=str)
def test_verify_rebuild_finds_what_a_compiler_hid(project, options):
    watch = Watch(project, before='set -- "-DV=$(date -r hidden +%s)" "$@"')
    # kninja sees what a wrapper opens or tests for, but not that it asks for a file's time.
    hidden = project.root / "hidden"
    hidden.touch()
    os.utime(hidden, (1, 1))
    trio(project, head="", flags="-g")
    project.build(*options)
    compiles = watch.take()
    library = project.library().resolve()
    assert "0 different" in project.kninja("cache", "verify", "--rebuild", *options).stdout
    assert watch.take() == compiles
    assert project.library().resolve() == library

    os.utime(hidden, (2, 2))
    output = project.kninja("cache", "verify", "--rebuild", *options, status=1).stdout
    assert all(f"k{index}.c" in output for index in range(3))
    assert project.compiled(*options) == 3
    assert project.value("value_1") == 2
