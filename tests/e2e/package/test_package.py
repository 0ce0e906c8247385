"""kninja package, inspect and unpack."""

import hashlib
import io
import json
import os
import shutil
import tarfile
from pathlib import Path

import pytest

from harness import Project, need

INDEX = "kninja-package.json"
SUMS = "kninja-package.sha256"
USER = """
    #include <stdio.h>
    #include "{name}.h"
    int main(void) {{ printf("%d", {expression}); }}
"""
# For each library: what a program asks of it, and the answer.
ANSWERS = {
    "ops": ('scale_3(5) + table_start[1] + *(char*)ops_tensor("bias")->data', 15 + 2 + 7),
    "core": ("length(8) + cube_root(27)", 8 + 1 + 3),
    "part": ("one()", 1),
}


def write_project(project):
    project.write("scale.c", "int scale(int x) { return N * x; }")
    project.write("one.c", "int one(void) { return 1; }")
    project.write("root.c", "#include <math.h>\nint cube_root(int x) { return lround(cbrt(x)); }")
    project.write(
        "length.cpp",
        """
        extern "C" int one();
        extern "C" int length(int n) { try { throw n; } catch (int x) { return x + one(); } }
        """,
    )
    project.write("tool.c", "int scale_2(int); int main(void) { return scale_2(21); }")
    project.write("table.bin", b"\1\2\3")
    project.write("bias.bin", b"\7")
    project.libraries(
        ops={
            "kernels": [{"source": "scale.c", "entry": "scale", "variants": {"N": [2, 3]}}],
            "constants": [
                {"name": "table", "file": "table.bin"},
                {"name": "bias", "file": "bias.bin", "placement": "side"},
            ],
        },
        part={"kind": "object", "kernels": ["one.c"]},
        core={
            "kind": "static",
            "kernels": ["length.cpp", "root.c"],
            "link": ["part", "-Wl,-rpath,$ORIGIN/a b"],
        },
        tool={"kind": "executable", "kernels": ["tool.c"], "link": ["ops"]},
    )


def pack(project, *arguments, **options):
    metadata = ["--metadata", "version=1.2.3", "--metadata", "note=é=\x1b[0m"]
    project.kninja("package", "-o", "ops.tar", *metadata, *arguments, **options)
    return project.root / "ops.tar"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("packed"))
    write_project(project)
    return pack(project, "-j", 2)


def inspect(project, path, **options):
    return json.loads(project.kninja("inspect", path, "--json", **options).stdout)


def listing(folder):
    return {str(p.relative_to(folder)): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


def entries_of(path):
    with tarfile.open(path) as archive:
        return [(entry, archive.extractfile(entry).read()) for entry in archive]


def write_archive(path, entries):
    with tarfile.open(path, "w") as archive:
        for entry, data in entries:
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return path


def with_index(entries, change):
    """Changes the index, and keeps the sums in step with it."""
    index = json.loads(entries[0][1])
    change(index)
    text = json.dumps(index).encode()
    sums = hashlib.sha256(text).hexdigest().encode() + entries[-1][1][64:]
    return [(entries[0][0], text), *entries[1:-1], (entries[-1][0], sums)]


def test_the_bytes_do_not_depend_on_folder_cache_jobs_or_umask(tmp_path, package):
    project = Project(tmp_path, name="else where")
    write_project(project)
    again = pack(project, "-j", 1, "-B", tmp_path / "out", umask=0o077)
    assert again.read_bytes() == package.read_bytes()
    assert pack(project).read_bytes() == package.read_bytes()


def test_it_is_a_plain_tar_that_sha256sum_can_check(project, package):
    entries = entries_of(package)
    assert all(e.isreg() and (e.uid, e.gid, e.mtime) == (0, 0, 0) for e, _ in entries)
    names = {entry.name for entry, _ in entries}
    assert {"lib/libops.so", "lib/libops.weights", "lib/libcore.a", "lib/part.o"} < names
    project.run("tar", "xf", package)
    assert project.run("sha256sum", "-c", SUMS).stdout.count("OK") == len(names) - 1
    project.run(project.root / "bin/tool", status=42)


def test_cmake_finds_it_wherever_it_is_unpacked(project, package):
    need("cmake")
    prefix = project.base / "a prefix"
    project.kninja("unpack", package, prefix)
    project.run(prefix / "bin/tool", status=42)
    lines = ["cmake_minimum_required(VERSION 3.16)", "project(user C)"]
    for name, (expression, _) in ANSWERS.items():
        project.write(f"{name}.c", USER.format(name=name, expression=expression))
        lines += [
            f"find_package({name} 1.1 REQUIRED)",
            f"add_executable(use_{name} {name}.c)",
            f"target_link_libraries(use_{name} {name}::{name})",
        ]
    lines += [
        "find_package(tool 2 QUIET)",
        'if(tool_FOUND OR NOT EXISTS "${ops_WEIGHTS}")\nmessage(FATAL_ERROR wrong)\nendif()',
        "find_package(tool 1.2.3 EXACT REQUIRED)",
    ]
    project.write("CMakeLists.txt", "\n".join(lines))
    project.run("cmake", "-B", "build", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    project.run("cmake", "--build", "build")
    for name, (_, answer) in ANSWERS.items():
        assert project.run(f"build/use_{name}").stdout == str(answer)
    assert b"$ORIGIN/a b" in (project.root / "build/use_core").read_bytes()


def test_pkg_config_finds_it_wherever_it_is_unpacked(project, package):
    need("pkg-config")
    prefix = project.base / "prefix"
    project.kninja("unpack", package, prefix)
    env = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig", "LD_LIBRARY_PATH": prefix / "lib"}
    for name, (expression, answer) in ANSWERS.items():
        project.write("user.c", USER.format(name=name, expression=expression))
        flags = project.run("pkg-config", "--cflags", "--libs", f"{name} = 1.2.3", env=env).stdout
        project.run("cc", "user.c", "-o", "user", *flags.split())
        assert project.run("./user", env=env).stdout == str(answer)


def test_inspect_reads_packages_and_every_kind_of_library(project, package):
    report = inspect(project, package)
    assert (report["type"], report["runnable"], report["obstacles"]) == ("package", True, [])
    assert report["metadata"] == {"version": "1.2.3", "note": "é=\x1b[0m"}
    libraries = {library["name"]: library for library in report["libraries"]}
    assert libraries["ops"]["exports"] == ["scale_2", "scale_3"]
    text = project.kninja("inspect", package).stdout
    assert "bias: U8 [1], 1 byte, in the side file" in text
    assert "\x1b" not in text
    assert text.endswith("This machine can run it.\n")

    project.kninja("unpack", package, "here")
    project.run("strip", "here/lib/libops.so")
    paths = {
        "ops": "lib/libops.so",
        "core": "lib/libcore.a",
        "part": "lib/part.o",
        "tool": "bin/tool",
    }
    for name, path in paths.items():
        assert inspect(project, f"here/{path}")["libraries"] == [libraries[name]]


def test_foreign_and_truncated_files_get_clear_errors(project, package):
    library = {entry.name: data for entry, data in entries_of(package)}["lib/libops.so"]
    write_archive(project.root / "other.tar", [(tarfile.TarInfo("readme"), b"hello")])
    for path, message in (
        (project.write("empty", b""), "not a package"),
        (project.write("text", "hello\n" * 200), "not a package"),
        ("other.tar", f"does not start with {INDEX}"),
        (project.write("cut.tar", package.read_bytes()[:20000]), "cut short"),
        (project.write("cut.so", library[:-100]), "cut short"),
        (shutil.which("sh"), "kninja did not build it"),
        ("missing", "No such file"),
        (".", "not a file"),
    ):
        assert message in project.kninja("inspect", path, status=1).stderr
        project.kninja("unpack", path, "new/folder", status=1)
        assert not (project.root / "new").exists()


def test_a_bad_archive_writes_nothing(project, package):
    outside = project.base / "outside"
    outside.mkdir()
    kept = project.write("dir/lib/libops.so", "old").parents[1]
    before = listing(kept)

    def extra(name, listed=False):
        entries = entries_of(package)
        entries.insert(1, (tarfile.TarInfo(name), b"x"))
        file = {
            "path": name,
            "size": 1,
            "sha256": hashlib.sha256(b"x").hexdigest(),
            "executable": False,
        }
        return with_index(entries, lambda index: index["files"].extend([file] if listed else []))

    def link(kind):
        entries = entries_of(package)
        entries[1][0].type, entries[1][0].linkname = kind, str(outside / "target")
        return [entries[0], (entries[1][0], b""), *entries[2:]]

    def edited(position, change):
        entries = entries_of(package)
        entries[position] = (entries[position][0], change(entries[position][1]))
        return entries

    good = entries_of(package)
    for entries, message in (
        (extra("../../outside/file", listed=True), "not a plain path"),
        (extra(str(outside / "file"), listed=True), "not a plain path"),
        (extra("lib/libops.so/file", listed=True), "both a file and a folder"),
        (extra("../../outside/file"), "not in the index"),
        (extra("lib/unlisted"), "not in the index"),
        ([*good, good[1]], "twice"),
        (good[:2] + good[3:], "is missing"),
        (link(tarfile.SYMTYPE), "not a plain file"),
        (link(tarfile.LNKTYPE), "not a plain file"),
        (edited(-2, lambda data: data.upper()), "does not have the digest"),
        (edited(-2, lambda data: data + b"\n"), "does not have the size"),
        (edited(0, lambda data: data.replace(b"1.2.3", b"1.2.4")), "does not agree"),
        (with_index(good, lambda index: index.update(version=2)), "use a newer kninja"),
    ):
        bad = write_archive(project.root / "bad.tar", entries)
        assert message in project.kninja("inspect", bad, status=1).stderr
        assert message in project.kninja("unpack", bad, kept, "--force", status=1).stderr
        assert listing(kept) == before
        assert listing(outside) == {}


def test_unpacking_merges_and_never_writes_through_a_link(project, package):
    outside = project.base / "outside"
    outside.mkdir()
    folder = project.write("dir/lib/mine", "mine").parents[1]
    (folder / "lib/libops.so").symlink_to(outside / "file")
    (folder / "lib/pkgconfig").symlink_to(outside)
    before = listing(folder)
    assert "it is a link" in project.kninja("unpack", package, folder, status=1).stderr
    assert listing(folder) == before

    (folder / "lib/pkgconfig").unlink()
    project.kninja("unpack", package, folder)
    assert not (folder / "lib/libops.so").is_symlink()
    assert set(listing(folder)) > {"lib/mine", "lib/libops.so", INDEX}
    assert not any(name.startswith(".") for name in os.listdir(folder))
    assert listing(outside) == {}


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs x86-64")
@pytest.mark.parametrize(("isa", "feature"), [("avx512", "avx512vl"), ("native", "sse2")])
def test_a_package_for_another_cpu_is_refused_before_its_code_runs(project, isa, feature):
    project.write(
        "k.c", "__attribute__((constructor)) static void start(void) { __builtin_trap(); }"
    )
    project.manifest("k.c", isa=isa)
    package = pack(project)
    runs = feature in Path("/proc/cpuinfo").read_text().split()
    for path in (package, project.library()):
        report = inspect(project, path)
        assert (report["runnable"], report["caveats"]) == (runs, [])
    result = project.kninja("unpack", package, "dir", status=0 if runs else 1)
    if not runs:
        assert feature in result.stderr
        assert not (project.root / "dir").exists()
        assert feature in project.kninja("unpack", package, "dir", "--force").stderr
    assert (project.root / "dir/lib/libops.so").is_file()


def test_a_package_for_another_gpu_is_refused(project, package):
    entries = with_index(
        entries_of(package), lambda index: index["libraries"][0].update(cuda_archs=["sm_80"])
    )
    path = write_archive(project.root / "gpu.tar", entries)
    smi = project.write("tools/nvidia-smi", '#!/bin/sh\necho "$CAPABILITY"\n')
    smi.chmod(0o755)
    env = {"PATH": smi.parent}
    refusal = project.kninja("unpack", path, "dir", status=1, env={**env, "CAPABILITY": "9.0"})
    assert "for sm_80, which this machine's sm_90 GPU cannot run" in refusal.stderr
    assert (
        "warning"
        not in project.kninja("unpack", path, "dir", env={**env, "CAPABILITY": "8.6"}).stderr
    )
    if not any(Path("/dev", name).exists() for name in ("nvidiactl", "kfd", "dxg")):
        assert "has no GPU" in project.kninja("unpack", path, "dir", env=env).stderr


def test_bad_usage_and_a_failed_build_keep_the_last_package(project):
    project.write("k.c", "not C")
    project.manifest("k.c")
    last = project.write("ops.tar", "last")
    project.kninja("package", "-o", "ops.tar.gz", status=2)
    project.kninja("package", "-o", ".", status=2)
    project.kninja("package", "-o", last, "--metadata", "bare", status=2)
    project.kninja("package", "-o", last, "--metadata", "a=1", "--metadata", "a=2", status=2)
    project.kninja("package", "-o", last, "--metadata", "a=1", "kninja.yaml", status=1)
    assert last.read_text() == "last"
