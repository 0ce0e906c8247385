"""Coverage, profiles, split debug information and the like work on a manifest's kernels."""

import json
import re
import shutil
import sys

import pytest

from harness import Project, need

KERNEL = """\
    int other(int x);
    static __attribute__((noinline)) int twice(int x) {
      return 2 * x;
    }
    int k(int x) {
      if (x > 100)
        return other(x);
      return twice(x);
    }
"""
OTHER = "int other(int x) { return -x; }\n"
CALL = (
    "import ctypes, sys; k = ctypes.CDLL(sys.argv[1])[sys.argv[2]]; "
    "print(sum(map(k, eval(sys.argv[3]))))"
)


def start(project, compiler, flags, **options):
    project.env["CC"] = need(compiler)
    project.write("src/k.c", KERNEL)
    project.write("src/other.c", OTHER)
    project.manifest("src/*.c", flags=flags, **options)
    return project.out / "aux/ops/src_k.c"


def run(project, arguments, symbol="k", **options):
    """Calls the kernel in a process of its own, which writes its counts as it ends."""
    command = [sys.executable, "-Sc", CALL, project.library(), symbol, repr(arguments)]
    result = project.run(*command, **options)
    assert result.stderr == ""
    return int(result.stdout)


def build_from_cache(project):
    shutil.rmtree(project.out)
    assert project.compiled() == 0


def count_of(report, text):
    """The count on the one line of a gcov or llvm-cov listing that has `text`."""
    (line,) = (line for line in report.splitlines() if text in line)
    count = line.split("|")[1] if "|" in line else line.split(":")[0]
    return int(count.replace("#####", "0"))


@pytest.mark.parametrize(("compiler", "tool"), [("gcc", "gcov"), ("clang", "llvm-cov gcov")])
def test_gcov_counts_lines(project, compiler, tool):
    need(tool.split()[0])
    folder = start(project, compiler, "-O0 --coverage")

    def counts():
        report = project.run(*tool.split(), "-t", folder / "k.gcda").stdout
        return count_of(report, "return twice"), count_of(report, "return other")

    project.build()
    build_from_cache(project)
    assert run(project, [1, 2, 3]) == 12
    assert project.compiled() == 0
    assert run(project, [200]) == -200
    assert counts() == (3, 1)

    # Counts of other code go, whether the kernel is compiled or comes from the cache.
    for text, compiled in ((KERNEL.replace("x > 100", "x > 100 || x < -5"), 1), (KERNEL, 0)):
        project.write("src/k.c", text)
        assert project.compiled() == compiled
        run(project, [1])
        assert counts() == (1, 0)
    assert list((project.base / "tmp").iterdir()) == []


def test_each_checkout_counts_for_itself(tmp_path):
    need("gcov")
    for name, arguments in (("a", [1]), ("b c", [1, 2])):
        project = Project(tmp_path, name=name)
        project.env["CC"] = need("gcc")
        code = "int k(int x) {\n  return x * N;\n}\n"
        kernel = {"name": "scale", "language": "c", "code": code, "entry": "k"}
        project.manifest(
            [{**kernel, "variants": {"N": [2, 3]}}],
            flags="--coverage",
            constants=[{"name": "table", "file": "kninja.yaml"}],
        )
        project.build()
        assert run(project, arguments, "k_3") == 3 * sum(arguments)
        for variant, count in (("N_2", 0), ("N_3", len(arguments))):
            data = project.out / f"aux/ops/scale_{variant}/scale.gcda"
            assert count_of(project.run("gcov", "-t", data).stdout, "return x") == count
    assert list((tmp_path / "tmp").iterdir()) == []


def test_clangs_source_based_coverage(project):
    need("llvm-cov", "llvm-profdata")
    start(project, "clang", "-fprofile-instr-generate=run.profraw -fcoverage-mapping")
    project.build()
    build_from_cache(project)
    run(project, [1, 2, 300])
    assert project.compiled() == 0
    project.run("llvm-profdata", "merge", "run.profraw", "-o", "run.profdata")
    profile = f"-instr-profile={project.root}/run.profdata"
    report = project.run("llvm-cov", "show", project.library(), profile, cwd="/").stdout
    assert (count_of(report, "return twice"), count_of(report, "return other")) == (2, 1)


@pytest.mark.parametrize("where", ["", "=profiles"])
def test_gccs_profile_guided_cycle(project, where):
    folder = start(project, "gcc", f"-fprofile-generate{where}")
    for calls in (7, 5):
        project.manifest("src/*.c", flags=f"-fprofile-generate{where}")
        project.build()
        run(project, list(range(calls)))
        use = f"-fprofile-use{where} -Werror=missing-profile -fdump-ipa-profile"
        project.manifest("src/*.c", flags=use)
        assert project.compiled() == 2
        assert project.compiled() == 0
        assert project.value("k", 4) == 8
        (dump,) = folder.glob("*.profile")
        assert re.search(r"count:? ?(7|12)\b", dump.read_text())[1] == {7: "7", 5: "12"}[calls]


@pytest.mark.parametrize("profile", ["a.profdata", "folder", ""])
def test_clangs_profile_guided_cycle(project, profile):
    need("llvm-profdata")
    start(project, "clang", "")
    kernels = ["src/other.c", {"name": "k", "language": "c", "code": KERNEL}]
    merged = project.root / profile / ("" if "." in profile else "default.profdata")
    merged.parent.mkdir(exist_ok=True)
    use = [f"-fprofile-use={profile}".rstrip("="), "-Werror", "-save-temps"]
    for calls in (7, 12):
        project.manifest(kernels, flags="-fprofile-generate=raw")
        project.build()
        shutil.rmtree(project.root / "raw", ignore_errors=True)
        run(project, list(range(calls)))
        project.run("llvm-profdata", "merge", "raw", "-o", merged)
        project.manifest(kernels, flags=use)
        assert project.compiled() == 2
        assert project.compiled() == 0
        assert project.value("k", 4) == 8
        (assembly,) = project.out.glob("aux/ops/k/*.s")
        assert f".cg_profile k, twice, {calls}\n" in assembly.read_text()


def test_a_variant_writes_clangs_profile_where_it_is_told(project):
    project.env["CC"] = need("clang", "llvm-profdata")
    project.write("v.h", "enum { kFactor = N };")
    project.write("k.c", '#include "v.h"\nint k(int x) { return kFactor * x; }')
    kernel = {"source": "k.c", "entry": "k", "variants": {"N": [3]}}
    project.manifest([kernel], flags="-fprofile-generate=raw")
    project.build()
    assert run(project, [1, 2], "k_3") == 9
    (raw,) = (project.root / "raw").iterdir()
    assert "Instrumentation level: IR" in project.run("llvm-profdata", "show", raw).stdout


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_debugger_finds_split_debug_information(project, compiler):
    need("gdb")
    folder = start(project, compiler, "-O0 -g -gsplit-dwarf")
    project.build(env={"KNINJA_VERIFY": 1})
    build_from_cache(project)
    gdb = ["gdb", "-nx", "-batch", "-ex", "ptype twice", "-ex", "list twice", project.library()]
    said = project.run(*gdb, cwd="/").stdout
    assert "type = int (int)" in said and "return 2 * x;" in said

    # A failed build leaves the last good library, and what it needs.
    project.write("src/k.c", "broken")
    project.kninja("build", status=1)
    assert (folder / "k.dwo").exists()


@pytest.mark.parametrize(
    ("compiler", "flag", "name", "text"),
    [
        ("gcc", "-fstack-usage", "k.su", "twice"),
        ("clang", "-fstack-usage", "k.su", "twice"),
        ("gcc", "-save-temps", "k.i", "return twice(x);"),
        ("clang", "-save-temps", "k.s", "twice:"),
        ("clang", "-ftime-trace", "k.json", "traceEvents"),
        ("gcc", "-fdump-tree-original", "k.c.*.original", "Function twice"),
    ],
)
def test_files_beside_the_object_are_cached_with_it(tmp_path, compiler, flag, name, text):
    for front in ("build", "ninja"):
        project = Project(tmp_path, front, name=front)
        folder = start(project, compiler, flag)
        project.make()
        (path,) = folder.glob(name)
        assert text in path.read_text()
        assert sorted(p.name for p in project.root.iterdir()) == [
            "kninja-out",
            "kninja.yaml",
            "src",
        ]
    build_from_cache(project)
    path.write_text("damaged")
    assert project.compiled() == 0
    assert text in path.read_text()
    assert project.value("k", 2) == 4


def test_a_time_trace_is_no_difference_and_goes_with_its_flag(project):
    folder = start(project, "clang", "-ftime-trace")
    project.build()
    assert json.loads((folder / "k.json").read_text())["traceEvents"]
    assert "2 kernels again: 0 different" in project.kninja("cache", "verify", "--rebuild").stdout
    project.manifest("src/*.c")
    project.build()
    assert not folder.exists()


def test_files_are_made_again_when_only_the_library_is_cached(project):
    folder = start(project, "gcc", "-fstack-usage")
    project.build()
    for blob in project.cache.glob("*/blobs/**/*"):
        if blob.is_file() and b"k.su" in blob.read_bytes():
            blob.unlink()
    shutil.rmtree(project.out)
    assert project.compiled() == 1
    assert "twice" in (folder / "k.su").read_text()


@pytest.mark.parametrize(
    ("flags", "text"),
    [
        ("-aux-info out.txt", "int other"),
        ("-Wa,-al=out.txt", "other:"),
        ("-MD -MF out.txt", "other.c"),
    ],
)
def test_a_named_file_is_an_output(project, flags, text):
    start(project, "gcc", flags)
    project.build()
    assert project.compiled() == 0
    (project.root / "out.txt").unlink()
    assert project.compiled() == 0
    assert text in (project.root / "out.txt").read_text()


def test_nvcc_keeps_its_files_and_counts_host_lines(project):
    need("nvcc", "gcov")
    project.write("v.h", "#define V 2")
    project.write("k.cu", '#include "v.h"\nextern "C" int k(int x) {\n  return V * x;\n}\n')
    project.manifest("k.cu", flags="--keep -Xcompiler --coverage -MD --dependency-output k.d")
    project.build()
    (project.root / "k.d").unlink()
    build_from_cache(project)
    assert project.compiled() == 0
    assert "v.h" in (project.root / "k.d").read_text()
    folder = project.out / "aux/ops/k.cu"
    assert ".target" in (folder / "k.ptx").read_text()
    assert run(project, [1, 2]) == 6
    assert count_of(project.run("gcov", "-t", folder / "k.gcda").stdout, "return V * x") == 2
    project.write("v.h", "#define V 3")
    assert "v.h changed" in project.kninja("explain").stdout


def test_inline_code_from_python_builds_with_these_flags(project):
    need("g++")
    script = """
        import kninja
        for flags in (["--coverage"], ["-g", "-gsplit-dwarf"], *[["-fstack-usage"]] * 2):
            print(kninja.load_inline('extern "C" int k() { return 4; }', flags=flags).k())
    """
    assert project.python(script).stdout.split() == ["4"] * 4
