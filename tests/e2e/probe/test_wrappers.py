"""Compilers that are scripts, or that a variable names along with a launcher or options."""

import sys

import pytest

from cache_tools import finish, quoted, script
from calls import KNINJA_CC, through, value
from fronts import fronts
from harness import KNINJA, need

ON_COMPILES = 'case " $* " in *" -c "*) %s ;; esac'


@pytest.fixture
def tools(project):
    project.write("k.c", "#ifndef V\n#define V 0\n#endif\nint k(void) { return V; }\n")
    folder = project.base / "tools"
    folder.mkdir()
    project.env["CC"] = folder / "cc"
    return folder


@fronts("manifest", "call", "library")
def test_the_last_of_a_chain_of_scripts_changes(front, tools):
    script(tools / "cc", f'exec {quoted(tools / "second")} "$@"')
    (tools / "second").write_text(f'#!{need("perl")}\nexec "sh", "{tools}/third", @ARGV;\n')
    (tools / "second").chmod(0o755)
    for number in (1, 2):
        script(tools / "third", f'exec gcc -DV={number} "$@"')
        front.expect(number)


@fronts("manifest", "call", "library")
def test_a_file_that_is_sourced_appears_and_changes(front, tools):
    script(tools / "cc", '[ -e local.sh ] && . ./local.sh\nexec gcc $more "$@"')
    front.expect(0)
    for number in (1, 2):
        front.project.write("local.sh", f"more=-DV={number}\n")
        front.expect(number)


@fronts()
def test_a_file_joins_a_folder_that_the_script_lists(front, tools):
    script(tools / "cc", f'for part in {quoted(tools)}/parts/*; do . "$part"; done\ngcc $more "$@"')
    for number in (1, 2):
        script(tools / f"parts/{number}", f"more=-DV={number}")
        front.expect(number)


@fronts()
def test_a_module_of_a_python_script_changes(front, tools):
    """Python reads only the byte code once it has written that."""
    (tools / "cc").write_text(
        f"#!{sys.executable} -S\nimport posix, sys, choice\n"
        f"posix.execv({need('gcc')!r}, [{need('gcc')!r}, choice.FLAG, *sys.argv[1:]])\n"
    )
    (tools / "cc").chmod(0o755)
    for number in (1, 22):
        (tools / "choice.py").write_text(f"FLAG = '-DV={number}'\n")
        front.expect(number)


@fronts()
def test_a_script_that_only_real_compiles_run_changes(front, tools):
    script(tools / "cc", ON_COMPILES % f'exec {quoted(tools / "inner")} "$@"' + '\nexec gcc "$@"')
    for number in (1, 2):
        script(tools / "inner", f'exec gcc -DV={number} "$@"')
        front.expect(number)


@fronts()
def test_a_compiled_wrapper_reads_its_flags_from_a_file(front, tools):
    source = front.project.write(
        "wrapper.c",
        """
        #include <stdio.h>
        #include <unistd.h>
        int main(int count, char** words) {
          char flag[64], *all[256] = {"gcc", flag};
          if (fscanf(fopen("flag.txt", "r"), "%63s", flag) != 1) return 1;
          for (int i = 1; i < count; ++i) all[i + 1] = words[i];
          return execvp("gcc", all);
        }
        """,
    )
    front.project.run("gcc", source, "-o", tools / "cc")
    for number in (1, 2):
        front.project.write("flag.txt", f"-DV={number}")
        front.expect(number)


@fronts()
def test_the_assembler_is_a_chain_of_scripts(front, tools):
    project = front.project
    project.env |= {"CC": "gcc", "PATH": f"{tools}:{project.env['PATH']}"}
    if "/" in project.run("gcc", "-print-prog-name=as").stdout:
        pytest.skip("this gcc does not look for its assembler on PATH")
    project.write(
        "k.c",
        'extern int n __attribute__((visibility("hidden")));\n'
        '__asm__(".data; n: .long N; .text");\nint k(void) { return n; }\n',
    )
    script(tools / "as", f'exec {quoted(tools / "inner")} "$@"')
    for number in (1, 2):
        script(tools / "inner", f'exec {need("as")} --defsym N={number} "$@"')
        front.expect(number)


def test_a_shared_prefix_has_the_flags_that_a_script_adds_to_compiles(project, tools):
    bulk = "".join(f"extern int {'x' * 4000}{i};\n" for i in range(400))
    project.write(
        "own.h", f"#pragma once\n{bulk}#ifndef V\n#define V 0\n#endif\nenum {{ v = V }};\n"
    )
    for i in range(6):
        project.write(f"k{i}.c", f'#include "own.h"\nint k{i}(void) {{ return v; }}\n')
    project.env |= {"KNINJA_PRECOMPILE": None, "MAX_JOBS": 1}
    project.manifest("k?.c", batch="off")
    script(tools / "cc", ON_COMPILES % 'set -- -DV=9 "$@"' + f'\nexec {need("clang")} "$@"')
    project.make()
    assert "with a shared prefix" in project.kninja("explain").stdout
    assert [project.value(f"k{i}") for i in range(6)] == [9] * 6


@pytest.mark.parametrize("way", ["script", "variable"])
def test_a_wrapper_hides_the_systems_headers_from_the_list(project, tools, way):
    script(tools / "cc", ON_COMPILES % 'set -- "$@" -MMD' + '\nexec gcc "$@"')
    if way == "variable":
        project.env["CC"] = "gcc -MMD"
    project.manifest(["k.c"], flags=["-isystem", "system"])
    project.write("k.c", "#include <v.h>\nint k(void) { return V; }\n")
    for number in (1, 2):
        project.write("system/v.h", f"#define V {number}\n")
        assert [project.compiled(), project.compiled(), project.value("k")] == [1, 0, number]


@pytest.mark.parametrize("command", ["sh %s", "env A=1 nice -n 1 %s", "gcc @%s.txt"])
def test_a_file_that_the_variable_names_changes(project, tools, command):
    project.env["CC"] = command % (tools / "cc")
    project.manifest(["k.c"])
    for number in (1, 2):
        script(tools / "cc", f'exec gcc -DV={number} "$@"')
        (tools / "cc.txt").write_text(f"-DV={number}")
        assert [project.compiled(), project.compiled(), project.value("k")] == [1, 0, number]


@fronts()
def test_what_a_script_keeps_for_itself_is_no_input(front, tools):
    count = quoted(tools / "count")
    (tools / "count").write_text("0\n")
    script(tools / "cc", f'read n < {count}; echo $((n + 1)) > {count}\nexec gcc -DV=3 "$@"')
    front.expect(3)


def test_a_server_that_a_script_starts_lives_on(project, tools):
    fifo = tools / "fifo"
    project.run("mkfifo", fifo)
    serve = f"(cat k.c > {quoted(fifo)}) >/dev/null 2>&1 &"
    script(tools / "cc", ON_COMPILES % f"{serve} :" + '\nexec gcc "$@"')
    project.run(KNINJA_CC, tools / "cc", "-c", "k.c")
    assert finish(project.start("cat", fifo)) == (project.root / "k.c").read_text()


def test_a_wrapper_that_cannot_be_watched_is_not_cached(project, tools):
    """A process can have only one tracer."""
    script(tools / "cc", 'exec gcc -DV=4 "$@"')
    project.manifest(["k.c"])
    project.env["ASAN_OPTIONS"] = "detect_leaks=0"
    traced = [need("strace"), "-f", "-o", "/dev/null", "-e", "trace=none"]
    for _ in range(2):
        said = project.run(*traced, KNINJA, "build").stderr
        assert "k.c is not cached: its compiler is a wrapper, and kninja cannot watch it" in said
    assert project.value("k") == 4
    _, outcome = through(project, tools / "cc", "-c", "k.c", launcher=(*traced, KNINJA_CC))
    assert [outcome, value(project, "k.o")] == ["compiled, not stored: inputs", 4]


def test_a_variable_that_a_script_wants_is_named_until_it_is_passed(either, tools):
    script(tools / "cc", f'CC=gcc\nexport CC\nexec {quoted(tools / "inner")} "$@"')
    script(tools / "inner", 'exec gcc -DV=${KNOB:-1} "$@"')
    either.manifest(["k.c"])
    either.env["CC"] = tools / "cc"
    assert "warning" not in either.make().output
    said = either.make(env={"KNOB": 5}).output
    assert "inner' mentions the variable KNOB" in said and "KNINJA_PASS_ENV" in said
    for number in (5, 6):
        said = either.make(env={"KNOB": number, "KNINJA_PASS_ENV": "KNOB"}).output
        assert ["warning" in said, either.value("k")] == [False, number]


@fronts("call")
def test_a_calls_script_gets_its_variable_and_the_key_has_it(front, tools):
    script(tools / "cc", ON_COMPILES % 'set -- -DV=$KNOB "$@"' + '\nexec gcc "$@"')
    for number in (1, 2):
        front.expect(number, env={"KNOB": number})
    assert [front.value(env={"KNOB": 2, "OTHER": 1}), front.compiled] == [2, False]


def test_another_cache_in_a_variable_is_left_out(project, tools):
    project.manifest(["k.c"])
    assert project.compiled(env={"CC": "gcc -DV=7"}) == 1
    assert [project.compiled(env={"CC": "ccache gcc -DV=7"}), project.value("k")] == [0, 7]


def cuda_project(project):
    need("nvcc")
    project.write("k.cu", '#include <omp.h>\nextern "C" int k() { return V; }\n')
    project.manifest(["k.cu"], cuda_archs="8.0")


def test_nvcc_behind_a_launcher_with_options_for_its_host_compiler(project):
    cuda_project(project)
    host = "ccache g++ -fopenmp '-DV=(omp_get_max_threads(), 5)'"
    project.env |= {"CUDACXX": "ccache nvcc", "CUDAHOSTCXX": host}
    assert [project.compiled(), project.value_elsewhere("k")] == [1, 5]
    project.env |= {"CUDACXX": "env A=1 nvcc", "CUDAHOSTCXX": "g++ -DV=6"}
    assert [project.compiled(), project.compiled(), project.value("k")] == [1, 0, 6]
    said = project.kninja("build", env={"CUDAHOSTCXX": "nice g++"}, status=1).stderr
    assert "CUDAHOSTCXX is 'nice g++', but nvcc takes one program" in said


def test_hipcc_behind_a_launcher(project):
    need("hipcc")
    project.write("k.hip", 'extern "C" int k() { return V; }\n')
    project.manifest(["k.hip"], flags=["-nogpuinc"])
    project.env["HIPCXX"] = "ccache env A=1 hipcc -DV=8"
    assert [project.compiled(), project.value("k")] == [1, 8]
