"""What does not matter compiles nothing."""

import ctypes
import os
import random
import shutil

import pytest

from cache_tools import Watch, entries, expect, kernel_text, set_value, trio, values
from harness import Project, need


@pytest.fixture
def watch(either):
    """After a first build."""
    watch = Watch(either)
    set_value(either, 1)
    trio(either)
    expect(either, 1)
    watch.take()
    return watch


def test_scrambled_mtimes_and_deleted_logs(either, watch):
    library = either.library().resolve()
    chance = random.Random(1)
    for path in sorted(either.base.rglob("*")):
        # Ninja itself refuses to settle on a graph from the future.
        latest = 1e9 if path.name == "build.ninja" else 4e9
        os.utime(path, (chance.uniform(1, latest),) * 2)
    expect(either, 1)
    for path in either.out.glob(".ninja_*"):
        path.unlink()
    expect(either, 1)
    assert watch.take() == []
    assert either.library().resolve() == library


def test_a_clean_tree_has_no_work_and_keeps_its_outputs(either, watch):
    outputs = [either.library(), either.out / "include/ops.h", either.out / "compile_commands.json"]
    times = [path.stat().st_mtime_ns for path in outputs]
    output = either.make().output
    assert either.front == "build" or "no work to do" in output
    assert [path.stat().st_mtime_ns for path in outputs] == times
    assert watch.take() == []


@pytest.mark.parametrize(("keep_build_dir", "flags"), [(False, "-g"), (True, "-g"), (False, "-O2")])
def test_checkout_build_directory_and_cache_all_move(either, keep_build_dir, flags):
    def set_up(project):
        trio(project, include_dirs=[str(project.root / "include")], flags=flags)

    watch = Watch(either)
    set_value(either, 1, "include/v.h")
    set_up(either)
    expect(either, 1)
    name = either.library().resolve().name
    watch.take()

    moved = Project(either.base / "somewhere/else", either.front, "renamed")
    moved.env["CC"] = either.env["CC"]
    either.root.replace(moved.root)
    either.cache.replace(moved.cache)
    set_up(moved)
    if not keep_build_dir:
        shutil.rmtree(moved.out)
        moved.out = moved.base / "output"
    expect(moved, 1)
    assert watch.take() == []
    # Debug information names the checkout.
    assert (moved.library().resolve().name == name) == (flags != "-g")
    assert not either.root.exists() and not either.cache.exists()

    set_value(moved, 2, "include/v.h")
    expect(moved, 2)


def test_settings_that_do_not_shape_the_output(either, watch):
    for env in (
        {"MAX_JOBS": 3},
        {"PATH": f"{either.base}/nowhere:{either.env['PATH']}", "HOME": either.base},
        {"TMPDIR": either.base, "LANG": "de_DE.UTF-8", "NO_COLOR": 1, "RANK": 7, "TZ": "UTC-9"},
        {"SOURCE_DATE_EPOCH": 1, "TORCH_CUDA_ARCH_LIST": "9.0", "CPLUS_INCLUDE_PATH": "/opt"},
        {"KNINJA_MEMORY_LIMIT": "9G", "KNINJA_TIME_LIMIT": 600, "KNINJA_CACHE_MAX_SIZE": "1G"},
    ):
        expect(either, 1, env=env)
        assert watch.take() == [], env


def test_an_edit_is_undone(either, watch):
    library = either.library().resolve()
    for value in (2, 3):
        set_value(either, value)
        expect(either, value)
    either.write("src/k0.c", kernel_text(0, value="9"))
    watch.take()
    either.make()
    assert watch.take() == [["value_0"]]

    either.write("src/k0.c", kernel_text(0))
    for value in (2, 3, 1):
        set_value(either, value)
        expect(either, value)
    assert watch.take() == []
    assert either.library().resolve() == library


def test_files_that_no_kernel_reads_come_and_go(either, watch):
    set_value(either, 2, "src/other.h")
    set_value(either, 2, "v.h")
    expect(either, 1)
    assert watch.take() == []


def test_the_library_is_renamed_reordered_and_cut_down(either, watch):
    either.libraries(other={"kernels": ["src/k2.c", "src/k1.c", "src/k0.c"]})
    either.make()
    assert values(either, name="other") == [1, 1, 1]
    either.manifest(["src/k0.c"], link=["m"])
    expect(either, 1, count=1)
    assert not hasattr(either.load(), "value_1")
    assert watch.take() == []


def test_one_byte_of_a_constant_changes(either, watch):
    trio(either, constants=[{"name": "table", "file": "table.bin"}])
    names = set()
    for byte in (1, 2):
        either.write("table.bin", bytes([byte, 0, 0]))
        expect(either, 1)
        assert ctypes.c_ubyte.in_dll(either.load(), "table_start").value == byte
        names.add(either.library().resolve().name)
    assert len(names) == 2
    assert watch.take() == []


def test_the_toolchain_is_probed_once(either):
    log = either.base / "calls"
    compiler = either.base / "tools/cc"
    either.write(compiler, f'#!/bin/sh\necho "$*" >> {log}\nexec gcc "$@"\n').chmod(0o755)
    either.env["CC"] = str(compiler)
    trio(either, head="", value="1")
    either.make()
    log.unlink()
    shutil.rmtree(either.out)
    expect(either, 1)
    assert not log.exists()


@pytest.mark.parametrize(
    ("tool", "source", "first", "second"),
    [
        (
            "nvcc",
            "k.cu",
            {"cuda_archs": ["8.0", "9.0"], "flags": "--threads 2"},
            {"cuda_archs": ["sm_90", "80"], "flags": "-t4"},
        ),
        (
            "hipcc",
            "k.hip",
            {"hip_archs": ["gfx90a", "gfx908"]},
            {"hip_archs": ["gfx908", "gfx90a"]},
        ),
    ],
    ids=["cuda", "hip"],
)
def test_archs_are_reordered_in_a_moved_checkout(project, tool, source, first, second):
    need(tool)
    set_value(project, 1, "v.h")
    project.write(source, '#include "v.h"\nextern "C" int value_0() { return V; }\n')
    project.manifest([source], **first)
    assert project.compiled() == 1
    blobs = entries(project.cache, "blobs")
    shutil.rmtree(project.out)
    for front in ("build", "ninja"):
        moved = Project(project.base, front, front)
        project.root.replace(moved.root)
        project = moved
        project.manifest([source], **second)
        assert "ompiling" not in expect(project, 1, count=1).output
        assert entries(project.cache, "blobs") == blobs
        shutil.rmtree(project.out)
