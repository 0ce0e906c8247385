"""Building one library, keeping going, install and clean."""

import json

import pytest

from harness import need


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def test_one_library_is_built_with_what_it_links(project):
    project.write("base.c", "int base(void) { return 2; }")
    project.write("k.c", "int base(void);\nint k(void) { return base(); }")
    project.libraries(
        base={"kernels": "base.c"},
        ops={"kernels": "k.c", "link": "base"},
        other={"kernels": "other.c"},
    )
    assert set(project.build("--library", "ops")["libraries"]) == {"base", "ops"}
    assert project.value_elsewhere("k") == 2
    project.write("other.c", "int other(void) { return 3; }")
    project.run("ninja", "-C", project.out, "other")
    assert set(project.build("--library", "base")["libraries"]) == {"base"}
    assert project.value("other", name="other") == 3
    assert "other.c" in (project.out / "compile_commands.json").read_text()


def test_keep_going_reports_every_error_and_builds_the_rest(project):
    for name in "abc":
        project.write(f"bad/{name}.c", f"int {name}(void) {{ return oops_{name}; }}")
    project.write("k.c", "int k(void) { return 1; }")
    project.libraries(bad={"kernels": "bad/*.c"}, ops={"kernels": "k.c"})
    said = project.kninja("build", "-k", "-j", 1, status=1).stderr
    assert all(f"oops_{name}" in said for name in "abc")
    assert project.value("k") == 1
    assert not project.library("bad").exists()


@pytest.fixture
def versioned(project):
    project.write("include/my/api.h", "int k(void);")
    project.write("k.c", "int k(void) { return N; }")
    project.write("main.c", "#include <my/api.h>\nint main(void) { return k() + N + sizeof TEXT; }")
    defines = {"N": 2, "TEXT": '"a b>;"'}
    public = {"headers": "include/**/*.h", "include_dirs": "include", "defines": defines}
    project.manifest("k.c", version="1.2", soversion=1, public=public)
    return project


def check_users(project, prefix, target="find_package(ops 1.1 REQUIRED)"):
    project.write(
        "CMakeLists.txt",
        f"""
        cmake_minimum_required(VERSION 3.22)
        project(user C)
        {target}
        add_executable(app main.c)
        target_link_libraries(app ops::ops)
        """,
    )
    project.run(need("cmake"), "-B", "user", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    project.run("cmake", "--build", "user")
    project.run("user/app", status=10)


def test_install(versioned):
    project = versioned
    project.kninja("install", "--prefix", "/opt", env={"DESTDIR": project.base / "staged"})
    prefix = project.base / "staged/opt"
    names = {"include/my/api.h", "include/ops.h", "lib/libops.so", "lib/libops.so.1"}
    assert names < files_under(prefix)
    assert (prefix / "lib/libops.so").resolve() == prefix / "lib/libops.so.1.2"
    times = {path: path.lstat().st_mtime_ns for path in prefix.rglob("*")}
    project.kninja("install", "--prefix", prefix)
    assert times == {path: path.lstat().st_mtime_ns for path in prefix.rglob("*")}

    check_users(project, prefix)
    command = f'eval cc main.c "$({need("pkg-config")} --cflags --libs ops)" && ./a.out'
    places = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig", "LD_LIBRARY_PATH": prefix / "lib"}
    project.run("sh", "-c", command, env=places, status=10)


def test_a_package_of_a_versioned_library(versioned):
    versioned.kninja("package", "-o", "ops.tar")
    versioned.kninja("unpack", "ops.tar", "../prefix")
    check_users(versioned, versioned.base / "prefix")


def test_an_exported_tree_of_a_versioned_library(versioned):
    versioned.kninja("package", "--sources", "-o", "tree")
    check_users(versioned, "", "add_subdirectory(tree)")
    assert (versioned.root / "user/tree/lib/libops.so.1.2").is_file()


@pytest.mark.parametrize("flags", ["-O2", "-g"])
def test_a_package_uses_what_a_build_compiled_alone(project, flags):
    # The planner pairs the first two, and then their headers turn out to forbid it.
    project.write("h.h", "static int counter;")
    for name in "ab":
        project.write(f"{name}.c", f'#include "h.h"\nint {name}(void) {{ return ++counter; }}')
    project.write("c.cpp", "int c() { return 1; }")
    project.manifest(["*.c", "*.cpp"], flags=flags)
    project.kninja("package", "-o", "cold.tar", env={"KNINJA_CACHE_DIR": project.base / "other"})
    project.build("-j", 1)
    assert " 0 compiled" in project.kninja("package", "-o", "warm.tar").stderr
    assert (project.root / "warm.tar").read_bytes() == (project.root / "cold.tar").read_bytes()


def test_clean_removes_outputs_and_nothing_else(versioned):
    project = versioned
    project.write("w.bin", b"1")
    side = [{"name": "w", "file": "w.bin", "placement": "side"}]
    project.libraries(
        ops={"kernels": "k.c", "defines": "N=1", "version": 1, "header": "my/k.h"},
        ar={"kernels": "k.c", "defines": "N=1", "kind": "static", "constants": side},
    )
    project.build()
    project.write("kninja-out/lib/libmine.so", "mine")
    project.kninja("clean")
    left = {name for name in files_under(project.out) if not name.startswith(".")}
    assert left == {"lib/libmine.so", "build.ninja", "compile_commands.json"}
    project.run("ninja", "-C", project.out)
    assert project.value("k") == 1
    assert "no library" in project.kninja("clean", "-B", "absent").stderr


def test_the_users_files_among_the_auxiliary_ones_stay(project):
    sources = [
        project.write("aux/ops/a.c", "int a(void) { return 1; }"),
        project.write("aux/ops/more/b.c", "int b(void) { return 2; }"),
    ]
    project.manifest("aux/**/*.c", flags="-fstack-usage")
    project.kninja("build", "-B", ".")
    assert len(list(project.root.rglob("*.su"))) == 2
    project.kninja("clean", "-B", ".")
    assert {path for path in (project.root / "aux").rglob("*") if path.is_file()} == set(sources)


def test_building_one_library_updates_its_part_of_the_database(project):
    project.write("a.c", "int a;")
    project.write("b.c", "int b;")
    project.libraries(a={"kernels": "a.c"}, b={"kernels": "b*.c"})
    project.build()
    project.write("b2.c", "int b2;")
    project.build("--library", "b", "--flags", "c=-DMORE")
    calls = json.loads((project.out / "compile_commands.json").read_text())
    found = [(call["file"].split("/")[-1], "-DMORE" in call["arguments"]) for call in calls]
    assert sorted(found) == [("a.c", False), ("b.c", True), ("b2.c", True)]
