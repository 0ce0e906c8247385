"""`kninja build` and `kninja explain` on a compilation database."""

import json
import shlex

import pytest

from foreign_builds import answer, cmake_command, counts, set_factor, wrap, write_sources
from harness import KNINJA, need

DATABASE = "build/compile_commands.json"


def entry(source, output, *flags, compiler="cc"):
    arguments = [str(compiler), "-fPIC", "-Iinclude", *flags, "-c", "-o", output, source]
    return {"directory": ".", "file": source, "arguments": arguments}


def build(project, entries, *arguments, **options):
    project.write("calls.json", json.dumps(entries))
    return project.kninja("build", "calls.json", *arguments, **options)


def linked_answer(project, *objects):
    project.run("cc", "-shared", *objects, "-o", "libops.so")
    return answer(project, "libops.so")


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmakes_own_build_then_hits_and_learns_its_headers(project, generator):
    project.run(*cmake_command(project, generator))
    assert project.kninja("explain", DATABASE).stdout.count("would be compiled") == 2
    summary = project.build(DATABASE, "--trace", "trace.json")
    assert summary["compiles"] == counts(compiled=2)
    assert summary["kernels"] == {"total": 2, "cached": 0, "compiled": 2}
    events = json.loads((project.root / "trace.json").read_text())["traceEvents"]
    assert sorted(event["name"] for event in events) == ["compile", "compile", "plan"]
    assert linked_answer(project, *project.root.glob("build/CMakeFiles/ops.dir/src/*.o")) == 42
    assert project.kninja("explain", DATABASE).stdout == "src/one.c: cached\nsrc/two.c: cached\n"

    assert wrap(project, "cmake", "--build", "build").compiles == counts(cached=2)
    set_factor(project, 7)
    assert "factor.h" in project.kninja("explain", DATABASE).stdout
    project.run("cmake", "--build", "build")
    assert answer(project, "build/libops.so") == 49


def test_mesons_database(project):
    write_sources(project)
    project.write(
        "meson.build",
        """
        project('ops', 'c')
        shared_library('ops', 'src/one.c', 'src/two.c', include_directories: 'include')
        """,
    )
    # Left to choose, Meson would take sccache, whose server stays.
    project.run(need("meson"), "setup", "build", env={"CC": f"{need('ccache')} cc"})
    assert project.build(DATABASE)["compiles"] == counts(compiled=2)
    assert wrap(project, "ninja", "-C", "build").compiles == counts(cached=2)
    assert answer(project, "build/libops.so") == 42


def test_both_spellings_awkward_text_and_hits_without_ninja(project):
    write_sources(project)
    odd = "new $(folder)/it's; one.o"
    entries = [entry("src/one.c", odd), entry("src/two.c", "two.o", "-MD", "-MF", "deps/two.d")]
    entries[0]["command"] = shlex.join(entries[0].pop("arguments"))
    text = "\ufeff\n" + json.dumps(entries, indent=1)
    project.write("calls.json", text.replace("\n", "\r\n").encode())
    assert project.build("calls.json")["compiles"] == counts(compiled=2)
    assert "src/two.c" in (project.root / "deps/two.d").read_text()
    assert (project.root / odd).stat().st_mtime < 1000 < (project.root / "two.o").stat().st_mtime

    (project.root / odd).unlink()
    summary = project.build(project.root / "calls.json", env={"KNINJA_NINJA": "/bin/false"})
    assert summary["compiles"] == counts(cached=2)
    assert linked_answer(project, odd, "two.o") == 42


def test_the_slowest_goes_first(project):
    names = ["small.c", "large.c", "slow.c"]
    for name, size in zip(names, (1, 3000, 100), strict=True):
        project.write(name, '#include "h.h"\n' + "int x;\n" * size)
    compiler = project.wrapper("gcc", before='case "$*" in *slow.c*) sleep 1 ;; esac')
    entries = [entry(name, name + ".o", compiler=compiler) for name in names]

    def order(header):
        project.write("h.h", header)
        lines = build(project, entries, "-j1").stderr.splitlines()
        return [line.split()[-1] for line in lines if line.startswith("[")]

    assert order("int a;") == ["large.c", "slow.c", "small.c"]
    assert order("int b;")[0] == "slow.c"


def test_entries_with_one_output_take_turns_and_the_last_wins(project):
    project.write("a.c", "int answer(void) { return VALUE; }")
    compiler = project.wrapper("gcc", before="mkdir busy || exit; sleep 0.2", after="rmdir busy")
    for values in ([1, 2], [3, 2]):
        entries = [
            entry("a.c", f"{'./' * v}a.o", f"-DVALUE={v}", compiler=compiler) for v in values
        ]
        build(project, entries, "-j2")
        assert linked_answer(project, "a.o") == 2


def test_a_precompiled_header_is_made_before_its_users(project):
    project.write("all.h", "enum { kAnswer = 42 };")
    project.write("a.c", "int answer(void) { return kAnswer; }" + " " * 1000)
    clang = need("clang")
    user = entry("a.c", "a.o", "-include-pch", "all.pch", compiler=clang)
    build(project, [user, entry("all.h", "all.pch", "-xc-header", compiler=clang)], "-j2")
    assert linked_answer(project, "a.o") == 42


def test_a_failure_does_not_stop_the_other_entries(project):
    write_sources(project)
    project.write("bad.c", "int f(void) { return nowhere; }" + " " * 1000)
    entries = [entry("bad.c", "bad.o"), entry("src/two.c", "x.o", compiler="no-such-cc")]
    entries += [entry("src/one.c", "one.o"), entry("src/two.c", "two.o", "-save-temps")]
    run = build(project, entries, "-j1", "--json", status=1)
    assert "nowhere" in run.stderr and "error: cannot compile bad.c" in run.stderr
    assert "no-such-cc" in run.stderr and "1 passed through" in run.stderr and not run.stdout
    assert linked_answer(project, "one.o", "two.o") == 42


def test_under_wrap_each_call_counts_once(project):
    write_sources(project)
    project.write("calls.json", json.dumps([entry("src/one.c", "one.o")]))
    assert wrap(project, KNINJA, "build", "calls.json").compiles == counts(compiled=1)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"file": None}, "call 2: it has no 'file'"),
        ({"directory": 3}, "call 2 (b.c): 'directory' is not a string"),
        ({"directory": "gone"}, "there is no folder"),
        ({"arguments": None}, "neither 'arguments' nor 'command'"),
        ({"arguments": "cc"}, "'arguments' is not a list"),
        ({"arguments": []}, "it names no compiler"),
        ({"arguments": ["cc", "a\0b"]}, "holds a zero byte"),
        ({"arguments": None, "command": "cc 'b.c"}, "a quote that is not closed"),
        ({"arguments": None, "command": "cd x && cc -c b.c"}, "holds the shell's '&&'"),
    ],
)
def test_a_bad_entry_is_named_before_anything_runs(project, change, said):
    project.write("a.c", "int a;")
    bad = {key: value for key, value in (entry("b.c", "b.o") | change).items() if value is not None}
    assert said in build(project, [entry("a.c", "a.o"), bad], status=2).stderr
    assert not (project.root / "a.o").exists()


def test_files_that_are_not_databases(project):
    assert "CMAKE_EXPORT_COMPILE_COMMANDS" in project.kninja("build", DATABASE, status=2).stderr
    for text, said in (("[{", "damaged"), ("{}", "not a compilation database"), ("[1]", "call 1")):
        project.write(DATABASE, text)
        assert said in project.kninja("build", DATABASE, status=2).stderr
    assert "has no calls" in build(project, []).stderr
    assert "--shard is for a manifest" in build(project, [], "--shard", "1/2", status=2).stderr
    assert "only build and explain" in project.kninja("gen", "calls.json", status=2).stderr

    project.write("a.c", "int answer(void) { return 42; }")
    project.write("ops.json", json.dumps({"libraries": {"ops": {"kernels": ["a.c"]}}}))
    assert project.compiled("ops.json") == 1 and project.value("answer") == 42
