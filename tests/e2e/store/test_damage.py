"""Damaged files, failing compilers and failing disks cost time, never a wrong result."""

import errno
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from cache_tools import (
    Gate,
    Watch,
    entries,
    expect,
    flip_byte,
    forget_outputs,
    in_mount_namespace,
    kernel_text,
    quoted,
    rewrite_in_place,
    set_value,
    trio,
    values,
    write_kernels,
)
from harness import KNINJA, need, wait_until
from processes import is_running

DAMAGE = {
    "truncated": lambda path: rewrite_in_place(path, path.read_bytes()[:-1]),
    "emptied": lambda path: rewrite_in_place(path, b""),
    "flipped": flip_byte,
}
ALL_CALLS = "open list stat read write mkdir link rename"


@pytest.fixture(scope="session")
def shim(tmp_path_factory):
    path = tmp_path_factory.mktemp("shim") / "faults.so"
    source = Path(__file__).with_name("faults.c")
    subprocess.run([need("gcc"), "-shared", "-fPIC", source, "-o", path, "-ldl"], check=True)
    return path


@pytest.fixture
def faults(shim, either):
    """Makes the environment for a run with faults. See faults.c."""
    counter = either.base / "faults"

    def environment(calls, path, error, **more):
        counter.write_text("")
        return {
            "LD_PRELOAD": shim,
            "ASAN_OPTIONS": either.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
            "FAULT_CALLS": calls,
            "FAULT_PATH": path,
            "FAULT_ERRNO": error,
            "FAULT_COUNTER": counter,
            **{f"FAULT_{name.upper()}": value for name, value in more.items()},
        }

    environment.calls = lambda: counter.stat().st_size
    return environment


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_entries_are_rebuilt_and_replaced(project, damage):
    watch = Watch(project)
    set_value(project, 1)
    trio(project)
    expect(project, 1)
    good = project.library().read_bytes()
    for category in ("blobs", "records", "*"):
        for path in [*entries(project.cache, category), project.cache / "v1/usage"]:
            DAMAGE[damage](path)
        forget_outputs(project)
        watch.take()
        expect(project, 1)
        assert len(watch.take_kernels()) == 3
        assert project.library().read_bytes() == good
    forget_outputs(project)
    expect(project, 1)
    assert watch.take() == []


def test_each_blob_in_turn_is_damaged(either):
    set_value(either, 1)
    trio(either)
    expect(either, 1)
    good = either.library().read_bytes()
    for path in entries(either.cache, "blobs"):
        # Without the library, the objects are needed.
        for library in entries(either.cache, "blobs"):
            if library != path and library.read_bytes() == good:
                library.unlink()
        flip_byte(path)
        forget_outputs(either)
        either.make()
        assert either.library().read_bytes() == good


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_outputs_are_restored(either, damage):
    watch = Watch(either)
    set_value(either, 1)
    trio(either)
    expect(either, 1)
    outputs = [either.library(), either.out / "include/ops.h", either.out / "compile_commands.json"]
    good = [path.read_bytes() for path in outputs]
    watch.take()
    for path in [*outputs, either.out / ".kninja/digests"]:
        if path.exists():
            DAMAGE[damage](path)
        either.make()
        assert [path.read_bytes() for path in outputs] == good
    assert watch.take() == []


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("exit 0", "wrote no output"),
        ('for last; do :; done; echo junk > "$last"; exit 0', "output is unusable"),
        ("kill -KILL $$", "memory"),
        ("kill -ABRT $$", "signal 6"),
        ("echo 'k.c:1:1: error: a passing fault' >&2; exit 1", "a passing fault"),
    ],
    ids=["silent", "junk", "killed", "crashed", "error"],
)
def test_a_failure_is_named_and_never_cached(either, fault, message):
    Watch(either, before=f"if [ -e broken ]; then ulimit -c 0; {fault}; fi")
    broken = either.write("broken", "")
    set_value(either, 1)
    trio(either)
    output = either.make(status=1).output
    assert message in output
    assert ("memory" in output) == (message == "memory")
    assert entries(either.cache, "records") == []
    assert not either.library().exists()
    broken.unlink()
    expect(either, 1)


def test_an_object_from_a_compiler_that_then_fails_is_not_used(either):
    Watch(either, after="[ ! -e broken ]")
    either.write("broken", "")
    trio(either, head="", value="1")
    either.make(status=1)
    assert entries(either.cache, "records") == []


def test_warnings_are_replayed_on_hits(either):
    watch = Watch(either)
    set_value(either, 1)
    trio(either, flags="-Wall")
    for index in (1, 2):
        text = kernel_text(index).replace("return", f"int spare_{index}; return")
        either.write(f"src/k{index}.c", text)
    first = either.make().output
    watch.take()
    for _ in range(2):
        output = either.make().output
        for text in ("src/k1.c:2", "src/k2.c:2", "-Wunused-variable"):
            assert output.count(text) == first.count(text) > 0
        shutil.rmtree(either.out)
    assert watch.take() == []


@pytest.mark.parametrize("redirect", ["", "exec >/dev/null 2>&1"], ids=["plain", "redirected"])
def test_a_compile_is_stopped_at_the_time_limit(either, redirect):
    gate = Gate(either)
    Watch(
        either, before=f"if [ -e {quoted(gate.closed)} ]; then {redirect or ':'}; fi\n{gate.hook}"
    )
    either.manifest(write_kernels(either, 1, head="", value="1"))
    with gate:
        build = either.start(*either.make_command(), env={"KNINJA_TIME_LIMIT": "0.3"})
        try:
            output = "".join(build.communicate(timeout=60))
        finally:
            build.terminate()
        assert build.returncode == 1 and "time limit of 0.3 s" in output
        if gate.held.is_symlink():
            wait_until(lambda: not is_running(gate.wait(build)), "the compiler to stop")
    assert entries(either.cache, "records") == []
    expect(either, 1, count=1)


def test_the_time_limit_flag_beats_the_environment(project):
    trio(project, head="", value="1")
    assert project.compiled("--time-limit", 600, env={"KNINJA_TIME_LIMIT": "0.001"}) == 3
    assert project.compiled("--time-limit", 0.001) == 0
    for limit in ("0", "soon"):
        assert "--time-limit" in project.kninja("build", "--time-limit", limit, status=2).stderr


@pytest.mark.parametrize(
    ("place", "error"),
    [("cache", errno.ESTALE), ("cache", errno.EBUSY), ("project/kninja-out", errno.ESTALE)],
)
def test_a_passing_refusal_is_retried(either, faults, place, error):
    watch = Watch(either)
    set_value(either, 1)
    trio(either)
    either.make_command()
    result = expect(either, 1, env=faults(ALL_CALLS, either.base / place, error, flaky=1))
    assert faults.calls() > 0 and "not cached" not in result.output
    watch.take()
    forget_outputs(either)
    expect(either, 1)
    assert watch.take() == []


@pytest.mark.parametrize(
    ("place", "calls"),
    [
        *(("cache/v1", calls) for calls in ("open", "read", "write", "rename")),
        ("project/src/v.h", "open stat"),
    ],
)
def test_a_lasting_refusal_gives_a_build_or_a_clear_error(either, faults, place, calls):
    either.manifest(write_kernels(either, 1))
    set_value(either, 1)
    either.make()
    set_value(either, 2)
    result = either.make(env=faults(calls, either.base / place, errno.ESTALE), status=None)
    assert faults.calls() > 0
    if result.returncode == 0:
        assert values(either, 1) == [2]
    else:
        assert "Stale file handle" in result.output
    either.kninja("cache", "verify")
    expect(either, 2, count=1)


def test_a_header_that_cannot_be_examined_is_not_taken_for_absent(either, faults):
    set_value(either, 1, "late/v.h")
    trio(either, include_dirs=["early", "late"])
    expect(either, 1)
    set_value(either, 2, "early/v.h")
    result = either.make(env=faults("stat", "/early", errno.ESTALE), status=None)
    assert result.returncode != 0 or values(either) == [2, 2, 2]
    (either.root / "early/v.h").unlink()
    expect(either, 1)


def test_a_folder_that_cannot_be_listed_is_not_taken_for_empty(either, faults):
    write_kernels(either, 1, head="", value="1")
    either.write("more/k1.c", kernel_text(1, "", "1"))
    either.manifest(["src/k0.c", "more/*.c"])
    expect(either, 1, count=2)
    result = either.make(env=faults("list", "more", errno.ESTALE), status=None)
    assert faults.calls() > 0
    assert result.returncode != 0 or hasattr(either.load(), "value_1")


@pytest.mark.parametrize("error", [errno.ENOSPC, 0], ids=["full-disk", "kill"])
def test_a_build_stopped_at_any_write_leaves_a_valid_store(either, faults, error):
    calls = "write link rename"
    trio(either)
    set_value(either, 1000)
    either.make()
    set_value(either, 1001)
    either.make(env=faults(calls, either.base, error, after=10**6))
    # The two fronts stop at different writes, and the stride visits each kind of call.
    for after in range(0 if either.front == "build" else 4, faults.calls(), 8):
        set_value(either, after)
        result = either.make(env=faults(calls, either.base, error, after=after), status=None)
        if result.returncode == 0:
            assert values(either) == [after] * 3
        elif error:
            assert "No space left" in result.output or "disk is full" in result.output
        either.kninja("cache", "verify")
        expect(either, after)


def test_a_cache_on_a_disk_that_really_fills(either):
    trio(either, head="", value="1")
    make = shlex.join(map(str, either.make_command()))
    filler = quoted(either.cache / "filler")
    result = in_mount_namespace(
        either,
        {either.cache: "size=1m"},
        f"""
        cat /dev/zero > {filler} 2>/dev/null || :
        {make}
        cp {quoted(either.library())} while-full.so
        rm {filler}
        {make}
        {quoted(KNINJA)} cache verify
        """,
    )
    assert "No space left" in result.output
    assert (either.root / "while-full.so").read_bytes() == either.library().read_bytes()
    assert values(either) == [1, 1, 1]
