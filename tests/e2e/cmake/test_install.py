"""kninja itself, installed or unpacked away from the checkout."""

import shutil
from pathlib import Path

import pytest

from harness import KNINJA, need

CHECKOUT = Path(__file__).resolve().parents[3]
BUILD_DIR = Path(KNINJA).resolve().parents[1]


@pytest.fixture(autouse=True)
def _need_a_build_tree():
    need("cmake")
    if not (BUILD_DIR / "CMakeCache.txt").is_file():
        pytest.skip(f"{KNINJA} is not in its build tree")


def cpack(project, generator, suffix):
    folder = project.base / "packages"
    config = BUILD_DIR / "CPackConfig.cmake"
    project.run(need("cpack"), "--config", config, "-G", generator, "-B", folder)
    (package,) = folder.glob(f"kninja*{suffix}")
    return package.rename(project.base / package.name)


def from_tarball(project):
    project.run(need("tar"), "-xf", cpack(project, "TGZ", ".tar.gz"))
    (prefix,) = project.root.iterdir()
    return prefix


def from_deb(project):
    need("dpkg-deb", "dpkg-shlibdeps", "file")
    package = cpack(project, "DEB", ".deb")
    depends = project.run("dpkg-deb", "--field", package, "Depends").stdout
    assert {"ninja-build", "g++", "libc6"} <= {entry.split()[0] for entry in depends.split(",")}
    project.run("dpkg-deb", "-x", package, project.root)
    return project.root / "usr"


def snapshot(prefix):
    return {path: path.lstat().st_mtime_ns for path in [prefix, *prefix.rglob("*")]}


@pytest.mark.parametrize("unpack", [from_tarball, from_deb])
def test_package_stands_alone(project, unpack):
    prefix = unpack(project).rename(project.base / "moved prefix")
    shutil.rmtree(project.base / "packages")
    assert (prefix / "share/doc/kninja/docs/cmake.md").is_file()
    assert not list(prefix.rglob("kninja-out"))
    for path in prefix.rglob("*"):
        if path.is_file() and path.parent != prefix / "bin":
            for origin in (CHECKOUT, BUILD_DIR):
                assert f"{origin}/".encode() not in path.read_bytes(), path

    before = snapshot(prefix)
    examples = prefix / "share/kninja/examples"
    assert "Nothing was compiled" in project.run("./run.sh", cwd=examples / "quickstart").stdout

    project.write("a.c", "int a;")
    assert "1 compiled" in project.run(prefix / "bin/kninja", "wrap", "cc", "-c", "a.c").stderr

    project.run(examples / "cmake/run.sh", env={"KNINJA_EXAMPLE_OUT": project.out})
    assert f"={prefix}/lib/cmake/kninja\n" in (project.out / "build/CMakeCache.txt").read_text()
    assert f"{prefix}/bin/kninja" in (project.out / "build/kninja-out/ops/kninja.sh").read_text()
    assert snapshot(prefix) == before
