"""Whose cache it is: read-only layers, mounts, permissions and other users."""

import os
import shlex
import shutil
import stat
import tempfile
from pathlib import Path

import pytest

from cache_tools import (
    Watch,
    entries,
    expect,
    flip_byte,
    forget_outputs,
    in_mount_namespace,
    quoted,
    set_value,
    snapshot,
    stats,
    trio,
    values,
)
from harness import KNINJA, Project

DEFAULT = {"KNINJA_CACHE_DIR": None}
SHARED = {"KNINJA_CACHE_SHARED": "1"}
NOBODY = 65534


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture
def baked(either):
    """Fills the cache and makes it read-only. Gives the watch on the compiler."""
    watch = Watch(either)
    set_value(either, 1)
    trio(either)
    expect(either, 1)
    shutil.rmtree(either.out)
    watch.take()
    either.run("chmod", "-R", "a-w", either.cache)
    yield watch
    either.run("chmod", "-R", "u+w", either.cache)


@pytest.mark.parametrize("way", ["as-the-cache", "as-a-layer", "without-a-home"])
def test_a_read_only_cache_gives_hits_and_takes_no_writes(either, baked, way):
    if way == "as-a-layer":
        either.env["KNINJA_CACHE_LAYERS"] = f"{either.base}/missing:{either.cache}"
        either.env["KNINJA_CACHE_DIR"] = str(either.base / "upper")
    if way == "without-a-home":
        del either.env["HOME"]
    before = snapshot(either.cache)
    expect(either, 1)
    assert baked.take() == []
    set_value(either, 2)
    for compiles in (2, 0):
        forget_outputs(either)
        expect(either, 2)
        assert len(baked.take()) == compiles
    set_value(either, 1)
    expect(either, 1)
    assert baked.take() == []
    assert snapshot(either.cache) == before


def test_damage_in_a_layer_is_built_around(either, baked):
    either.run("chmod", "-R", "u+w", either.cache)
    for path in entries(either.cache, "blobs"):
        flip_byte(path)
    either.env["KNINJA_CACHE_LAYERS"] = str(either.cache)
    either.env["KNINJA_CACHE_DIR"] = str(either.base / "upper")
    before = snapshot(either.cache)
    for compiles in (2, 0):
        forget_outputs(either)
        expect(either, 1)
        assert len(baked.take()) == compiles
    for command in ("verify", "gc", "clear"):
        either.kninja("cache", command, env={"KNINJA_CACHE_MAX_FILES": 1}, status=None)
    assert snapshot(either.cache) == before


def test_maintenance_leaves_a_read_only_cache_alone(project):
    trio(project, head="", value="1")
    project.build()
    damaged = entries(project.cache, "blobs")[0]
    flip_byte(damaged)
    project.run("chmod", "-R", "a-w", project.cache)
    before = snapshot(project.cache)
    for command in ("gc", "clear"):
        assert "read-only" in project.kninja("cache", command, status=1).stderr
    assert stats(project)["files"] == len(entries(project.cache))
    assert str(damaged) in project.kninja("cache", "verify", status=1).stdout
    assert snapshot(project.cache) == before
    project.run("chmod", "-R", "u+w", project.cache)


def test_a_cache_on_a_noexec_mount_that_then_turns_read_only(either):
    watch = Watch(either)
    trio(either, head="", value="1")
    make = shlex.join(map(str, either.make_command()))
    in_mount_namespace(
        either,
        {either.cache: "noexec", either.base / "tmp": "noexec"},
        f"""
        {make}
        mount -o remount,ro {quoted(either.cache)}
        rm -r {quoted(either.out / "lib")}
        {make}
        """,
    )
    assert values(either) == [1, 1, 1]
    assert len(watch.take_kernels()) == 3


def test_a_build_directory_on_a_noexec_mount_is_pointed_out(either):
    trio(either, head="", value="1")
    mount = either.base / "mount"
    program, out = quoted(KNINJA), quoted(mount / "out")
    commands = {
        "build": f"{program} build -B {out}",
        "ninja": f"{program} gen -B {out}; ninja -C {out}",
    }
    output = in_mount_namespace(either, {mount: "noexec"}, commands[either.front]).output
    assert f"'{mount}' is mounted noexec" in output and "-B" in output


@pytest.mark.parametrize("xdg", [False, True])
def test_the_default_cache_is_private_whatever_the_umask(project, xdg):
    del project.env["KNINJA_CACHE_DIR"]
    cache = project.base / ("xdg/kninja" if xdg else "home/.cache/kninja")
    if xdg:
        project.env["XDG_CACHE_HOME"] = str(cache.parent)
    trio(project, head="", value="1")
    expect(project, 1, umask=0)
    assert entries(cache, "records")
    assert [path for path in [cache, *cache.rglob("*")] if mode(path) & 0o077] == []
    assert not mode(cache.parent) & 0o002


@pytest.mark.parametrize("permissions", [0o777, 0o1777, 0o770], ids=oct)
def test_a_cache_that_others_can_write_is_refused_unless_shared(either, permissions):
    trio(either, head="", value="1")
    either.make_command()
    either.cache.mkdir(exist_ok=True)
    either.cache.chmod(permissions)
    refusal = either.make(status=None)
    assert refusal.returncode != 0 and not either.library().exists()
    assert str(either.cache) in refusal.output and "KNINJA_CACHE_SHARED" in refusal.output
    expect(either, 1, env=SHARED)


def test_layers_and_maintenance_are_held_to_the_same_rule(project):
    trio(project, head="", value="1")
    layer = project.base / "layer"
    layer.mkdir()
    layer.chmod(0o777)
    project.kninja("build", env={"KNINJA_CACHE_LAYERS": layer}, status=2)
    project.kninja("cache", "gc", env={"KNINJA_CACHE_DIR": layer}, status=2)
    project.kninja("build", env={"KNINJA_CACHE_LAYERS": layer, **SHARED})


def test_a_cache_that_was_shared_is_refused_while_others_can_write_inside_it(project):
    trio(project, head="", value="1")
    project.cache.mkdir()
    project.cache.chmod(0o777)
    project.build(env=SHARED)
    for folder in (project.cache, project.cache / "v1"):
        folder.chmod(0o755)
    assert mode(project.cache / "v1/records") & 0o002
    advice = project.kninja("build", status=2).stderr
    project.run("sh", "-c", advice[advice.index("chmod") :].splitlines()[0])
    assert project.compiled() == 0
    inside = project.cache.rglob("*")
    assert not mode(project.cache) & 0o011 or not any(mode(path) & 0o022 for path in inside)


class OtherUser(Project):
    """Runs everything as nobody, from a copy of the program which that user can reach."""

    def __init__(self, base):
        super().__init__(base, name="other")
        self.program = shutil.copy(KNINJA, base / "kninja")
        trio(self, head="", value="1")
        os.chown(self.root, NOBODY, NOBODY)

    def start(self, *argv, **options):
        argv = [self.program if word == KNINJA else word for word in argv]
        return super().start(*argv, user=NOBODY, group=NOBODY, extra_groups=[], **options)


@pytest.fixture
def users():
    """Two checkouts of one project, the first root's, with one HOME that both can write."""
    if os.geteuid() != 0:
        pytest.skip("only root can act as a second user")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        base = Path(folder)
        base.chmod(0o755)
        first = Project(base)
        trio(first, head="", value="1")
        (base / "home/.cache").mkdir()
        for name in ("tmp", "home", "home/.cache"):
            (base / name).chmod(0o1777)
        yield first, OtherUser(base)


@pytest.mark.parametrize("order", [1, -1], ids=["root-first", "root-last"])
def test_two_users_get_separate_private_caches(users, order):
    for compiled in (3, 0):
        for user in users[::order]:
            assert user.compiled(env=DEFAULT) == compiled
    caches = [Path(stats(user, env=DEFAULT)["path"]) for user in users]
    assert [(path.stat().st_uid, mode(path)) for path in caches] == [(0, 0o700), (NOBODY, 0o700)]


def test_the_cache_of_another_user_is_refused(users):
    first, second = users
    first.cache.mkdir(0o755)
    os.chown(first.cache, NOBODY, NOBODY)
    assert second.compiled() == 3
    assert "another user" in first.kninja("build", status=2).stderr


def test_two_users_share_a_cache_that_is_declared_shared(users):
    first, second = users
    first.cache.mkdir()
    os.chown(first.cache, 0, NOBODY)
    first.cache.chmod(0o2770)
    assert first.compiled(env=SHARED, umask=0o077) == 3
    assert second.compiled(env=SHARED) == 0
    for user, compiled in ((second, 3), (first, 0)):
        trio(user, head="", value="2")
        assert user.compiled(env=SHARED) == compiled
    assert values(first) == values(second) == [2, 2, 2]
    second.kninja("cache", "clear", env=SHARED)
    assert entries(first.cache) == []
