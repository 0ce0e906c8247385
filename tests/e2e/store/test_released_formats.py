"""What a release stored opens whole in every later one. Never rewrite a file in tests/fixtures.

Version 1 of each holds the library "ops" of answer() and the constant "table", the guarded entry
"model" and one problem's timings. The remote's values are signed with the secret "fixture".
"""

import ctypes
import json
import platform
import tarfile
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[2] / "fixtures"
TIMINGS = """
    import kninja
    key = kninja.TuningKey("gemm", "tools", "device", {"m": 64}, "tf32", "tag")
    assert kninja.get_timings(key).timings == [
        kninja.Timing("fast", 0.25, {"TILE": 64}, "ok", 0.5, 7),
        kninja.Timing("broken", status="crashed", detail="why"),
    ]
"""
ENTRY = """
    found = kninja.find_entry("model", {"dtype": "f32", "sizes": (1, 2)}, {"n": 8})
    assert (found.payload, found.guard, found.timings[0].key) == (b"\\0payload", "n % 8 == 0", key)
    assert found.kernels[0].result().answer() == 42
"""


def unpack(project, name, folder):
    with tarfile.open(FIXTURES / name) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            project.write(folder / member.name, archive.extractfile(member).read())
    folder.chmod(0o700)


@pytest.mark.parametrize("name", ["store-1.tar.gz", "bundle-1.tar"])
def test_a_store_or_a_bundle(project, name):
    if name.startswith("store"):
        unpack(project, name, project.cache)
    else:
        project.kninja("cache", "import", FIXTURES / name)
    assert "all whole" in project.kninja("cache", "verify").stdout
    assert (
        "4 recipes, 1 tuned problem, 1 guarded key" in project.kninja("cache", "export", "b").stdout
    )
    project.python(TIMINGS + ENTRY)


def test_a_remote(project):
    unpack(project, "remote-1.tar.gz", project.base / "remote")
    remote = {"KNINJA_REMOTE": f"file://{project.base}/remote", "KNINJA_REMOTE_SECRET": "fixture"}
    assert project.python(TIMINGS + ENTRY, env=remote).stderr == ""


def test_a_file_of_timings(project):
    project.python(TIMINGS, env={"KNINJA_TIMINGS": FIXTURES / "timings-1.json"})


def test_a_package(project):
    package = FIXTURES / "package-1.tar"
    assert json.loads(project.kninja("inspect", "--json", package).stdout)["metadata"] == {
        "version": "1.0"
    }
    project.kninja("unpack", "--force", package, project.out)
    assert "answer" in project.header()
    if platform.machine() == "x86_64":
        library = project.load()
        assert (library.answer(), ctypes.c_char.in_dll(library, "table_start").value) == (42, b"T")
