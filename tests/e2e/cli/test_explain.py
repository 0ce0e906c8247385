"""kninja explain, kninja doctor and --trace."""

import json
import re

import pytest

from harness import need


def explained(project, *arguments, **options):
    """What explain says of each kernel, by the kernel's name."""
    text = project.kninja("explain", *arguments, **options).stdout
    return dict(re.findall(r"^  (\S.*?): (.*(?:\n    .*)*)", text, re.M))


@pytest.fixture
def built(project):
    project.write("second/nested.h", "#define NESTED 1")
    project.write("second/outer.h", "#include <nested.h>")
    project.write("first/other.h", "")
    project.write("a.c", "#include <outer.h>\nint a(void) { return NESTED; }")
    project.write("b.c", "int b(void) { return 2; }")
    project.manifest("*.c", include_dirs=["first", "second"])
    project.build()
    return project


def test_explain_builds_nothing(project):
    project.env["CC"] = project.wrapper("gcc", before="touch compiled")
    for name in "ab":
        project.write(f"{name}.c", f"int {name}(void) {{ return 1; }}")
    project.manifest("*.c")
    assert [text.split("\n")[0] for text in explained(project, "-j", 1).values()] == [
        "would be compiled, in a batch of 2"
    ] * 2
    assert not (project.root / "compiled").exists()
    assert not project.out.exists()
    assert project.compiled("-j", 1) == 2
    assert list(explained(project).values()) == ["cached, in a batch of 2"] * 2


@pytest.mark.parametrize("file", ["a.c", "second/nested.h", "first/nested.h"])
def test_explain_names_the_file(built, file):
    built.write(file, "#define NESTED 2\nint added;")
    kernels = explained(built)
    status, reason = kernels["a.c"].split("\n")[:2]
    assert status == "would be compiled"
    assert file in reason
    assert "outer.h" not in kernels["a.c"]
    assert kernels["b.c"].startswith("cached")
    assert built.compiled() == 1


def test_explain_names_the_option_or_variable(built):
    for options, env, named in (
        ({"flags": ["-fno-math-errno"]}, {}, "added -fno-math-errno"),
        ({"flags": ["-O1"]}, {}, "added -O1, removed -O3"),
        ({"defines": {"UNROLL": 4}}, {}, "UNROLL=4"),
        ({"include_dirs": ["second", "first"]}, {}, "order"),
        ({}, {"CPATH": "first"}, "CPATH"),
        ({}, {"CC": need("clang")}, "clang"),
    ):
        built.manifest("*.c", **{"include_dirs": ["first", "second"], **options})
        assert named in explained(built, env=env)["b.c"]


def test_explain_names_a_tool_that_changed_in_place(built):
    built.env["CC"] = built.wrapper("gcc", name="my-cc")
    built.build()
    built.wrapper("gcc", name="my-cc", before="true")
    assert "my-cc changed" in explained(built)["b.c"]


def test_explain_compares_with_the_nearest_entry(built):
    for flags in (["-O1", "-g"], ["-O2", "-Wall"]):
        built.manifest("b.c", flags=flags, defines={"LEVEL": flags[0][2]})
        built.build()
    built.manifest("b.c", flags=["-O1", "-g", "-fwrapv"], defines={"LEVEL": 1})
    assert explained(built)["b.c"].split("\n")[1].strip() == "flags changed: added -fwrapv"


def test_explain_names_what_needs_only_a_link(project):
    project.write("k.c", "int k;")
    project.write("weights.bin", b"1")
    constants = [{"name": "weights", "file": "weights.bin"}]
    project.manifest("k.c", constants=constants)
    project.build()
    project.manifest("k.c", constants=constants, link=["-Wl,-z,now"])
    assert "-Wl,-z,now" in project.kninja("explain").stdout
    project.manifest("k.c", constants=constants)
    project.write("weights.bin", b"2")
    assert "weights" in project.kninja("explain").stdout


def test_explain_says_why_a_kernel_is_not_batched_or_not_cached(project):
    for name in ("a", "b", "off"):
        project.write(f"{name}.c", f"int {name}(void) {{ return 1; }}")
    project.write("counter.c", "int counter(void) { return __COUNTER__; }")
    project.write("time.c", "const char* when(void) { return __TIME__; }")
    project.manifest([{"source": "off.c", "batch": "off"}, "*.c"])
    before = explained(project, "-j", 1)
    project.build("-j", 1)
    for kernels in (before, explained(project, "-j", 1)):
        assert "not batched" not in kernels["a.c"]
        assert "not batched: batch is off" in kernels["off.c"]
        assert re.search("not batched: .*__COUNTER__", kernels["counter.c"])
        assert re.search("not cached: .*__TIME__", kernels["time.c"])


def doctor(project, **options):
    text = project.kninja("doctor", **options).stdout
    return dict(re.findall(r"^(\w+) +(.*(?:\n +.*)*)", text, re.M))


def test_doctor_lists_toolchains_and_targets(project):
    need("nvcc", "hipcc")
    rows = doctor(project, env={"CC": need("clang")})
    assert "clang" in rows["c"]
    assert "80" in rows["cuda"].split()
    assert "gfx90a" in rows["hip"].split()
    assert "baseline" in rows["cpu"]
    assert rows["cache"] == str(project.cache)
    assert list(project.root.iterdir()) == []


def test_doctor_says_what_to_install(project):
    rows = doctor(project, env={"PATH": project.root}, status=1)
    for name in ("ninja", "c", "cpp"):
        assert re.match("missing: .*install", rows[name], re.S)


def test_trace_is_a_timeline_of_the_build(project):
    for name in ("a", 'b "é"'):
        project.write(f"{name}.c", f"int {name[0]};")
    project.manifest("*.c", batch="off")

    def trace(status=0):
        project.kninja("build", "--trace", "trace.json", status=status)
        return json.loads((project.root / "trace.json").read_text())["traceEvents"]

    events = trace()
    ends = {}
    for event in sorted(events, key=lambda event: event["ts"]):
        assert event["ph"] == "X"
        assert event["ts"] >= ends.get(event["tid"], 0)
        ends[event["tid"]] = event["ts"] + event["dur"]
    labels = [f"{event['name']} {event['args']['kernels']}" for event in events]
    for part in ("plan", "a.c", 'b "é".c', "link"):
        assert any(part in label for label in labels)

    assert [event["name"] for event in trace()] == ["plan"]
    project.write("a.c", "#error")
    assert "a.c" in str(trace(status=1))
