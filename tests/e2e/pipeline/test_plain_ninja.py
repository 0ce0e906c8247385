"""kninja gen once, then nothing but ninja."""

import json
import shutil

import pytest

from harness import KNINJA, Project, need

IDLE = "no work to do"


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, front="ninja")
    project.write("src/a.c", "int a(void) { return N; }")
    project.manifest("src/*.c", defines={"N": 1})
    return project


def test_gen_compiles_nothing_and_ninja_settles(project):
    project.kninja("gen")
    assert not project.library().exists()
    assert IDLE not in project.make().stdout
    assert project.value("a") == 1
    assert "int a(void);" in (project.out / "include/ops.h").read_text()
    for _ in range(2):
        assert IDLE in project.make().stdout
    assert project.compiled() == 0
    assert IDLE in project.make().stdout


def test_ninja_follows_the_manifest(project):
    project.make()
    project.manifest("src/*.c", defines={"N": 2})
    project.make()
    assert project.value("a") == 2
    assert "-DN=2" in (project.out / "compile_commands.json").read_text()

    project.libraries(renamed={"kernels": "src/a.c", "defines": {"N": 3}})
    project.make()
    assert project.value("a", name="renamed") == 3
    assert not project.library().exists()
    assert not (project.out / "include/ops.h").exists()
    assert IDLE in project.make().stdout


def test_ninja_follows_globs(project):
    project.manifest("src/**/*.c", defines={"N": 1})
    project.make()
    added = project.write("src/new/b.c", "int b(void) { return 5; }")
    project.make()
    assert (project.value("a"), project.value("b")) == (1, 5)

    added.unlink()
    project.make()
    assert not hasattr(project.load(), "b")
    assert " b(" not in (project.out / "include/ops.h").read_text()
    assert len(json.loads((project.out / "compile_commands.json").read_text())) == 1
    assert IDLE in project.make().stdout


def test_ninja_remembers_the_compiler_and_cache_that_gen_had(project):
    source = "int a(void) {{ return {}\n#ifdef __clang__\n+ 100\n#endif\n; }}"
    project.kninja("gen", env={"CC": need("clang"), "KNINJA_CACHE_DIR": "relative-cache"})
    for value in (1, 2):
        project.write("src/a.c", source.format(value))
        project.make(env={"KNINJA_CACHE_DIR": None})
        assert project.value("a") == 100 + value
    assert project.compiled(env={"CC": need("clang"), "KNINJA_CACHE_DIR": "relative-cache"}) == 0

    project.kninja("gen", env={"CC": need("gcc")})
    project.make()
    assert project.value("a") == 2


def test_a_bad_manifest_stops_ninja_until_it_is_mended(project):
    project.make()
    project.write("kninja.yaml", "libraries:\n  ops:\n    kernls: [src/a.c]\n")
    for _ in range(2):
        output = project.make(status=1).output
        assert "kninja.yaml:3:5" in output
        assert "'kernels'" in output
        assert project.value("a") == 1
    project.manifest("src/*.c", defines={"N": 2})
    project.make()
    assert project.value("a") == 2


def test_a_failed_compile_fails_every_time_until_it_is_mended(project):
    project.write("src/b.c", "\nint b(void) { return missing; }")
    for _ in range(2):
        output = project.make(status=1).output
        assert "src/b.c:2:" in output
        assert "\x1b" not in output
    project.write("src/b.c", "int b(void) { return 2; }")
    project.make()
    assert (project.value("a"), project.value("b")) == (1, 2)


def test_one_library_can_be_asked_for(project):
    project.write("broken.c", "#error not asked for")
    project.libraries(
        ops={"kernels": "src/a.c", "defines": {"N": 1}}, other={"kernels": "broken.c"}
    )
    for target in ("ops", "lib/libops.so", "include/ops.h"):
        project.run(*project.make_command(), target)
        assert project.value("a") == 1


def test_deleted_outputs_come_back(project):
    project.make()
    for name in ("lib", "include"):
        shutil.rmtree(project.out / name)
    (project.out / "compile_commands.json").unlink()
    project.make()
    assert project.value("a") == 1
    assert (project.out / "include/ops.h").exists()
    assert (project.out / "compile_commands.json").exists()

    project.run(*project.make_command(), "-t", "clean")
    project.make()
    assert project.value("a") == 1


def test_ninja_follows_a_moved_checkout(project):
    project.make()
    project.root = project.root.rename(project.base / "moved")
    project.out = project.root / "kninja-out"
    assert IDLE in project.make().stdout
    project.write("src/a.c", "int a(void) { return N + 1; }")
    project.make()
    assert project.value("a") == 2


def test_another_tools_graph_is_left_alone(project):
    graph = project.write("kninja-out/build.ninja", "# someone else's\n")
    for command in ("gen", "build"):
        assert "build.ninja" in project.kninja(command, status=2).stderr
    assert graph.read_text() == "# someone else's\n"


def test_builds_in_one_directory_take_turns(project):
    project.write("k.c", "int k(void) { return 0; }")
    project.manifest("k.c")
    project.kninja("gen")
    for value in (1, 2, 3):
        project.write("k.c", f"int k(void) {{ return {value}; }}")
        commands = 4 * [["ninja", "-C", project.out]] + [[KNINJA, "build"]]
        for process in [project.start(*command) for command in commands]:
            output = process.communicate()
            assert process.returncode == 0, output
        assert project.value("k") == value


def test_a_daemon_that_a_compiler_starts_does_not_hold_the_directory(project):
    held = project.base / "held"
    project.env["CC"] = str(project.wrapper("gcc", before=f"ls -l /proc/$$/fd > {held}"))
    project.write("k.c", "int k(void) { return 1; }")
    project.manifest("k.c")
    project.build()
    assert "/dev/null" in held.read_text()
    assert ".kninja/lock" not in held.read_text()
