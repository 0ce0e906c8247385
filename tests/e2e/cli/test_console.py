"""What a person reads: progress, warnings, errors and exit statuses."""

import contextlib
import json
import os
import pty
import re

import pytest

from harness import KNINJA, need

COLOR = re.compile(r"\x1b\[[0-9;]*m")
SUMMARY = r"(\d+) compiled, (\d+) cached, in [\d.]+ s; the cache saved [\d.]+ s"
UNUSED = "\nint {0}(void) {{ int unused_in_{0}; return 1; }}\n"


def on_terminal(project, *argv, **env):
    ours, theirs = pty.openpty()
    process = project.start(*argv, env={"TERM": "xterm", **env}, stdout=theirs, stderr=theirs)
    os.close(theirs)
    output = b""
    with contextlib.suppress(OSError):  # Linux ends a terminal's output with EIO.
        while piece := os.read(ours, 65536):
            output += piece
    os.close(ours)
    assert process.wait() == 0, output
    return output.decode().replace("\r\n", "\n")


def summaries(output):
    return [line for line in output.splitlines() if line.startswith("kninja: error: ")]


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def three(project):
    for name in "abc":
        project.write(f"{name}.c", UNUSED.format(name))
    project.manifest("*.c", batch="off")
    return project


def test_a_log_gets_plain_lines_and_a_summary(three):
    result = three.kninja("build")
    assert result.stdout == ""
    assert re.findall(r"^\[(\d/\d)\] compiled", result.stderr, re.M) == ["1/3", "2/3", "3/3"]
    assert "\x1b" not in result.stderr
    assert re.search(SUMMARY + "\n$", result.stderr).groups() == ("3", "0")
    three.write("b.c", "int b;")
    assert re.search(SUMMARY, three.kninja("build").stderr).groups() == ("1", "2")
    assert re.search(SUMMARY, three.kninja("build").stderr).groups() == ("0", "3")


def test_a_terminal_gets_one_line_that_is_redrawn_and_then_erased(three):
    output = on_terminal(three, KNINJA, "build")
    assert {"0/3", "3/3"} <= set(re.findall(r"\r\[(\d/\d)\]", output))
    left_on_screen = [line.split("\r")[-1].replace("\x1b[K", "") for line in output.split("\n")]
    assert not any("/3]" in line for line in left_on_screen)
    assert re.search(SUMMARY, left_on_screen[-2])


def test_a_dumb_terminal_gets_the_log(three):
    three.manifest("*.c", flags="-Wall")
    assert not {"\r", "\x1b"} & set(on_terminal(three, KNINJA, "build", TERM="dumb"))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_colours_follow_the_reader_and_not_the_cache(either, compiler):
    either.env["CC"] = need(compiler)
    either.write("a.c", UNUSED.format("a"))
    either.manifest("a.c", flags="-Wall")
    command = either.make_command()
    outputs = [
        (False, on_terminal(either, *command, NO_COLOR="1")),
        (True, on_terminal(either, *command)),
        (False, either.make().output),
    ]
    for coloured, output in outputs:
        assert "unused_in_a" in output
        assert bool(COLOR.search(output)) == coloured


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_warnings_name_their_own_source_and_return_on_hits(either, compiler):
    either.env.update(CC=need(compiler), MAX_JOBS="1")
    for name in "abc":
        either.write(f"{name}.c", UNUSED.format(name))
    either.manifest("*.c", flags="-Wall")

    def warned():
        output = either.make().output
        assert not re.search(r"kninja[._]\w*(batch|member|unit)", output)
        # Plain Ninja runs in another folder, so the paths are whole.
        output = output.replace(f"{either.root}/", "") if either.front == "ninja" else output
        return sorted(re.findall(r"^(\w)\.c:2:\d+: warning: .*unused_in_(\w)", output, re.M))

    for _ in range(2):
        assert warned() == [("a", "a"), ("b", "b"), ("c", "c")]
    either.write("b.c", "int b(void) { return 1; }")
    assert warned() == [("a", "a"), ("c", "c")]
    either.manifest("a.c", flags="-Wall")
    assert warned() == [("a", "a")]


def test_a_linker_warning_is_shown_and_returns_on_hits(project):
    project.write("a.c", "int a;")
    project.manifest("a.c", link=["-fuse-ld=bfd", "-Wl,-z,no-such-keyword"])
    for _ in range(2):
        assert "no-such-keyword" in project.kninja("build").stderr


def test_bad_usage_exits_2(three):
    for arguments in (
        [],
        ["biuld"],
        ["build", "--jsn"],
        ["build", "-j", "0"],
        ["build", "-j", "many"],
        ["build", "-B", ""],
        ["build", "absent.yaml"],
        ["build", "a.c", "kninja.yaml"],
        ["cache"],
    ):
        result = three.kninja(*arguments, status=2)
        assert result.stdout == ""
        assert result.stderr != ""
    assert "MAX_JOBS" in three.kninja("build", status=2, env={"MAX_JOBS": "many"}).stderr
    assert not three.library().exists()
    for option in ("--help", "--version"):
        assert "kninja" in three.kninja(option).stdout


def test_a_manifest_error_is_located_and_leaves_the_outputs(three):
    three.write("kernel.c", "int k;")
    three.build()
    before = files_under(three.out)
    for line, wrong, suggestion in (
        ("    defnes: {A: 1}", "defnes", "defines"),
        ("    kind: sharde", "sharde", "shared"),
        ("    isa: avx-2", "avx-2", "avx2"),
        ("    flags: {cuad: [-O3]}", "cuad", "cuda"),
        ("      - kernal.c", "kernal.c", "kernel.c"),
        ("      - {source: b.c, entry: b, variants: {TILE: [1]}, where: TLIE > 0}", "TLIE", "TILE"),
    ):
        three.write("kninja.yaml", f"libraries:\n  ops:\n    kernels:\n      - a.c\n{line}\n")
        column = line.index(wrong)
        for command in ("build", "gen", "explain"):
            errors = three.kninja(command, status=2).stderr
            assert errors.startswith(f"kninja.yaml:5:{column + 1}: error: ")
            assert f"\n{line}\n{' ' * column}^" in errors
            assert f"'{suggestion}'" in errors
    assert files_under(three.out) == before


def test_manifests_past_a_limit_are_refused(project):
    project.write("k.c", "int k(void) { return 0; }")
    laughs = "".join(f"x-{i + 1}: &a{i + 1} [{f'*a{i}, ' * 10}]\n" for i in range(12))
    variants = {f"M{i}": list(range(10)) for i in range(30)}
    kernel = {"source": "k.c", "entry": "k", "variants": variants}
    for text, limit in (
        ("#" * (17 << 20), "16 MiB"),
        ("libraries: " + "[" * 100_000 + "]" * 100_000, "32"),
        (f"x-0: &a0 k.c\n{laughs}libraries: {{ops: {{kernels: *a12}}}}", "2,?000,?000"),
        ("libraries: &self {ops: *self}", "alias"),
        (json.dumps({"libraries": {"ops": {"kernels": [kernel]}}}), "100,?000"),
    ):
        project.write("kninja.yaml", text.encode())
        errors = project.kninja("build", status=2).stderr
        assert re.search(limit, errors)
        assert len(errors) < 2000
    assert not project.out.exists()


@pytest.mark.parametrize(
    ("compiler", "linker"), [("gcc", "bfd"), ("clang", "lld"), ("gcc", "mold")]
)
def test_three_failures_have_three_summaries(project, compiler, linker):
    need({"bfd": "ld.bfd", "lld": "ld.lld"}.get(linker, linker))
    project.env["CC"] = need(compiler)
    project.write("k.c", '#include "absent.h"\nint k;')
    project.manifest("k.c", link=["nowhere", f"-fuse-ld={linker}"])
    (header,) = summaries(project.kninja("build", status=1).stderr)
    assert re.search(r"k\.c.*header 'absent\.h'", header)

    project.write("k.c", "int k;")
    killed = project.wrapper(compiler, before="kill -KILL $$")
    (memory,) = summaries(project.kninja("build", status=1, env={"CC": killed}).stderr)
    assert re.search(r"k\.c.*killed", memory)

    (library,) = summaries(project.kninja("build", status=1).stderr)
    assert re.search(r"ops.*library 'nowhere'", library)


def test_a_missing_compiler_is_named(three):
    assert "no-such-cc" in three.kninja("build", status=1, env={"CC": "no-such-cc"}).stderr


def test_the_first_error_comes_first_and_the_last_good_library_stays(three):
    three.manifest("*.c")
    three.build()
    three.write("a.c", "int a(void) { return 2; }")
    three.write("b.c", '#include "absent.h"\nint b(void) { return later; }')
    three.write("c.c", "int c(void) { return 2; }")
    result = three.kninja("build", "--json", "-j", 1, status=1)
    assert result.stdout == ""
    assert re.search(r".*error.*", result.stderr)[0].startswith("b.c:1:")
    assert three.value("a") == 1


def test_an_entry_that_the_source_lacks_is_an_error(project):
    project.write("k.cpp", "int k() { return N; }")
    project.manifest([{"source": "k.cpp", "entry": "k", "variants": {"N": [1, 2]}}])
    for jobs in (1, 2):
        errors = project.kninja("build", "-j", jobs, status=1).stderr
        assert "k.cpp" in errors
        assert 'extern "C"' in errors


@pytest.mark.parametrize(
    ("tool", "kernel"),
    [
        ("cc", {"source": "it's $here/k.c"}),
        ("c++", {"name": "inline"}),
        ("nvcc", {"source": "src/k.cu"}),
        ("hipcc", {"source": "src/k.hip"}),
    ],
)
def test_the_printed_command_reproduces_a_failure(project, tool, kernel):
    need(tool)
    code = "#include <limit.h>\n#if N > LIMIT + MORE\n#error too_large\n#endif\nint k(void);\n"
    if "source" in kernel:
        project.write(kernel["source"], code)
    else:
        kernel = kernel | {"code": code}
    limit = project.write("from environment/limit.h", "#define LIMIT 1")
    project.manifest([kernel | {"variants": {"N": [3]}}], defines={"MORE": "(2 - 1)"})
    errors = project.kninja("build", status=1, env={"CPATH": limit.parent}).stderr
    assert re.search(r"(k\.\w+|inline\S*):3:\d+: error: (#error )?too_large", errors)
    (command,) = re.findall(r"^kninja: to reproduce: (.*)", errors, re.M)
    assert "too_large" in project.run("sh", "-c", command, cwd=project.base, status=1).stderr
    if tool in ("cc", "c++"):
        limit.write_text("#define LIMIT 2")
        project.run("sh", "-c", command, cwd=project.base)
