"""The same call in another folder: it hits unless the folder is part of its result."""

import pytest

from calls import call, through, value
from harness import Project, need

compilers = pytest.mark.parametrize("compiler", ["gcc", "clang"])
PLAIN = "#include <v.h>\nint k(void) { int unused; return V; }\n"
NAMES_ITSELF = "const char* k(void) { return __FILE__; }\n"
ASSERTS = "#include <assert.h>\nint k(int x) { assert(x); return x; }\n"
UNUSED_MACRO = "#define WHERE __FILE__\nint k(void) { return 1; }\n"


def checkouts(tmp_path, source):
    """Two, with one cache. Each comes with the arguments that CMake would give."""
    for name in ("one", "deeper/two"):
        project = Project(tmp_path, name=name)
        project.env["KNINJA_BASE_DIR"] = str(project.root)
        project.write("include/v.h", "#define V 1\n")
        path = project.write("src/k.c", source)
        yield project, [f"-I{project.root}/include", "-fPIC", "-MD", "-o", "k.o", "-c", path]


@compilers
@pytest.mark.parametrize(
    ("source", "flags", "second"),
    [
        (PLAIN, ["-Wall"], "cached"),
        (UNUSED_MACRO, [], "cached"),
        (ASSERTS, ["-DNDEBUG"], "cached"),
        (ASSERTS, [], "compiled"),
        (NAMES_ITSELF, [], "compiled"),
        ("const char* k(void) { return __BASE_FILE__; }\n", [], "compiled"),
        (PLAIN, ["-g"], "compiled"),
        (PLAIN, ["-fsanitize=address"], "compiled"),
        (PLAIN, ["--coverage", "-frandom-seed=1"], "compiled"),
    ],
)
def test_by_default_every_byte_is_the_plain_calls(tmp_path, compiler, source, flags, second):
    outcomes = [
        call(project, need(compiler), *flags, *arguments)
        for project, arguments in checkouts(tmp_path, source)
    ]
    assert outcomes == ["compiled", second]


@compilers
def test_the_builds_own_prefix_map_is_enough(tmp_path, compiler):
    outcomes = [
        call(project, need(compiler), "-g", f"-ffile-prefix-map={project.root}=/src", *arguments)
        for project, arguments in checkouts(tmp_path, NAMES_ITSELF)
    ]
    assert outcomes == ["compiled", "cached"]


@compilers
def test_mapped_paths_hit_and_equal_the_compilers_own_mapping(tmp_path, compiler):
    outcomes = []
    for project, arguments in checkouts(tmp_path, NAMES_ITSELF):
        argv = [need(compiler), "-g", *arguments]
        project.run(*argv, f"-ffile-prefix-map={project.root}=.")
        plain = (project.root / "k.o").read_bytes()
        given, outcome = through(project, *argv, env={"KNINJA_MAP_PATHS": "1"})
        assert given.files["k.o"] == plain
        outcomes.append(outcome)
        assert call(project, *argv) == "compiled"
    assert outcomes == ["compiled", "cached"]


def test_each_checkout_is_checked_against_its_own_headers(tmp_path):
    (one, first), (two, second) = checkouts(tmp_path, PLAIN)
    two.write("include/v.h", "#define V 2\n")
    assert [call(one, "gcc", *first), call(two, "gcc", *second)] == ["compiled"] * 2
    assert [value(one, "k.o"), value(two, "k.o")] == [1, 2]


def test_a_path_in_a_macro_stays_exact(tmp_path):
    outcomes = [
        call(project, "gcc", f'-DDATA="{project.root}/data"', *arguments)
        for project, arguments in checkouts(tmp_path, "const char* data = DATA;\n")
    ]
    assert outcomes == ["compiled"] * 2


@compilers
@pytest.mark.parametrize(
    ("source", "second"), [(PLAIN, "cached"), (NAMES_ITSELF, "compiled")], ids=["plain", "file"]
)
def test_a_unity_source_names_each_checkouts_own_files(tmp_path, compiler, source, second):
    outcomes = []
    for project, (*arguments, path) in checkouts(tmp_path, source):
        unity = project.write("build/unity.c", f'/* generated */\n#include "{path}"\n')
        outcomes.append(call(project, need(compiler), "-Wall", *arguments, unity))
    assert outcomes == ["compiled", second]
    path.write_text("int k(void) { return 2; }\n")
    assert call(project, need(compiler), "-Wall", *arguments, unity) == "compiled"
    assert value(project, "k.o") == 2


def test_an_include_of_another_checkout_stays_exact(tmp_path):
    (one, (*first, path)), (two, (*second, _)) = checkouts(tmp_path, PLAIN)
    for project, arguments in ((one, first), (two, second)):
        unity = project.write("build/unity.c", f'#include "{path}"\n')
        assert call(project, "gcc", *arguments, unity) == "compiled"
    path.write_text("int k(void) { return 2; }\n")
    assert call(two, "gcc", *second, unity) == "compiled"
    assert value(two, "k.o") == 2


def test_another_python_environment_hits_if_its_headers_are_the_same(project):
    project.env["TMPDIR"] = str(project.write("temp/file", "").parent)
    project.write("src/k.c", PLAIN + ASSERTS.replace("k(", "checked("))
    outcomes = []
    for name, number in (("one", 1), ("deeper/two", 1), ("three", 3)):
        home = project.write(f"../environments/{name}/pyvenv.cfg", "").parent.resolve()
        headers = "lib/python3.11/site-packages/library/include"
        project.write(f"../environments/{name}/{headers}/v.h", f"#define V {number}\n")
        argv = ["gcc", "-g", f"-I{home}/include", f"-I{home}/{headers}", "-c", "src/k.c", "-fPIC"]
        outcomes.append(through(project, *argv, env={"KNINJA_MAP_PATHS": "1"})[1])
        assert value(project, "k.o") == number
    assert outcomes == ["compiled", "cached", "compiled"]


@pytest.mark.parametrize(("flag", "second"), [("-lineinfo", "cached"), ("-G", "compiled")])
def test_mapped_paths_in_device_code(tmp_path, flag, second):
    outcomes = []
    for project, _ in checkouts(tmp_path, ""):
        path = project.write("src/k.cu", "__global__ void k(int* p) { *p = 1; }\n")
        argv = [need("nvcc"), flag, "-arch=sm_80", "--no-compress", "-c", path, "-o", "k.o"]
        outcomes.append(through(project, *argv, env={"KNINJA_MAP_PATHS": "1"})[1])
        made = (project.root / "k.o").read_bytes()
        assert (bytes(tmp_path) in made) == (flag == "-G")
        assert flag == "-G" or b'"./src/k.cu"' in made
    assert outcomes == ["compiled", second]
