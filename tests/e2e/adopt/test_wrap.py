"""`kninja wrap` around real build systems, and what `explain` and `cache stats` then say."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys

import pytest

from foreign_builds import answer, cmake_command, counts, set_factor, wrap, write_sources
from harness import KNINJA, PREFIX, Project, need, wait_until

MAKEFILE = """\
libops.so: one.o two.o
\t/usr/bin/gcc -shared $^ -o $@
%.o: src/%.c include/factor.h
\tgcc -fPIC -Iinclude $(CFLAGS) -c $< -o $@
"""
COMPILE_TWO = ("cc", "-c", "src/two.c", "-o", "two.o")


@pytest.fixture
def sources(project):
    need("make", "gcc")
    write_sources(project)
    project.write("Makefile", MAKEFILE.encode())
    return project


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_configured_cmake_folder(project, generator):
    project.run(*cmake_command(project, generator))
    settings = (project.root / "build/CMakeCache.txt").read_bytes()
    assert wrap(project, "cmake", "--build", "build").compiles == counts(compiled=2)
    assert answer(project, "build/libops.so") == 42
    again = wrap(project, "cmake", "--build", "build", "--clean-first")
    assert again.compiles == counts(cached=2) and "2 cached, 0 compiled" in again.stderr

    assert (project.root / "build/CMakeCache.txt").read_bytes() == settings
    assert "Building" not in project.run("cmake", "--build", "build").stdout
    set_factor(project, 7)
    assert project.run("cmake", "--build", "build").stdout.count("Building") == 1
    assert answer(project, "build/libops.so") == 49


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake_configured_under_wrap_in_two_folders(tmp_path, generator):
    for name, outcome in (("first", "compiled"), ("second", "cached")):
        project = Project(tmp_path, name=name)
        script = '"$@" && cmake --build build'
        run = wrap(project, "sh", "-c", script, "sh", *cmake_command(project, generator))
        assert run.compiles[outcome] == 2
        assert answer(project, "build/libops.so") == 42
        assert "kninja-cc" not in (project.root / "build/CMakeCache.txt").read_text()
        assert "Building" not in project.run("cmake", "--build", "build").stdout


def test_from_within_cmakes_build_folder(tmp_path):
    for name, expected in (("one", counts(compiled=2)), ("two", counts(cached=2))):
        project = Project(tmp_path, name=name)
        project.run(*cmake_command(project, "Ninja"))
        assert wrap(project, "ninja", cwd=project.root / "build").compiles == expected


def test_meson(sources):
    sources.write(
        "meson.build",
        """
        project('ops', 'c')
        shared_library('ops', 'src/one.c', 'src/two.c', include_directories: 'include')
        """,
    )
    # Meson puts ccache or sccache in front of the compiler if one is installed.
    wrap(sources, need("meson"), "setup", "build")
    assert wrap(sources, "meson", "compile", "-C", "build").compiles == counts(compiled=2)
    sources.run("ninja", "-C", "build", "clean")
    assert wrap(sources, "ninja", "-C", "build").compiles == counts(cached=2)
    assert answer(sources, "build/libops.so") == 42
    assert "no work to do" in sources.run("ninja", "-C", "build").stdout


def test_make_with_its_compiler_written_in(sources):
    sources.run("make")
    plain = (sources.root / "one.o").read_bytes()
    for expected in (counts(compiled=2), counts(cached=2)):
        run = wrap(sources, "make", "-B", "-j2")
        assert run.compiles == expected and run.report["reasons"]["other_calls"] == {"link": 1}
        assert (sources.root / "one.o").read_bytes() == plain
    assert run.report["stages"] == {} and run.report["prefixes"] == {"made": 0, "used": 0}
    assert answer(sources, "libops.so") == 42


def test_the_trace_has_every_call(sources):
    def trace():
        wrap(sources, "make", "-B", "-j2", switches=["--trace", "trace.json"])
        events = json.loads((sources.root / "trace.json").read_text())["traceEvents"]
        assert all(0 <= each["ts"] <= events[0]["dur"] - each["dur"] for each in events)
        return sorted(event["name"] for event in events)

    assert trace() == ["build", "compile src/one.c", "compile src/two.c", "pass through: linking"]
    assert trace() == ["build", "copy src/one.c", "copy src/two.c", "pass through: linking"]
    assert "a/b" in sources.kninja("wrap", "--trace", "a/b", "true", status=1).stderr


def write_setup_py(project):
    write_sources(project)
    project.write(
        "setup.py",
        """
        from setuptools import Extension, setup

        ops = Extension("ops", ["src/one.c", "src/two.c"], include_dirs=["include"])
        setup(name="ops", version="1", ext_modules=[ops], py_modules=[])
        """,
    )


def test_setuptools(project):
    write_setup_py(project)
    for expected in (counts(compiled=2), counts(cached=2)):
        assert wrap(project, sys.executable, "setup.py", "build_ext", "-if").compiles == expected
        assert answer(project, next(project.root.glob("ops*.so"))) == 42


def test_pip_hits_from_a_new_temporary_folder(project):
    write_setup_py(project)
    archive = shutil.make_archive(project.base / "ops-1", "gztar", project.base, "project")
    pip = [sys.executable, "-m", "pip", "install", "--no-build-isolation", "--no-index"]
    for target, expected in (("first", counts(compiled=2)), ("second", counts(cached=2))):
        run = wrap(project, *pip, "--no-cache-dir", "-t", target, archive, switches=["--map-paths"])
        assert run.compiles == expected
        assert answer(project, next(project.root.glob(f"{target}/ops*.so"))) == 42
    explained = project.kninja("explain").stdout
    assert "latest anywhere" in explained and "src/two.c: cached" in explained


def test_the_summary_names_the_switch_for_results_that_hold_their_folder(tmp_path):
    def compile_in(name, *switches):
        project = Project(tmp_path, name=name)
        write_sources(project)
        return wrap(project, *COMPILE_TWO, "-g", switches=switches)

    assert "--map-paths" in compile_in("a").stderr
    elsewhere = compile_in("b")
    assert elsewhere.compiles == counts(compiled=1) and "missed only because" in elsewhere.stderr
    assert "--map-paths" not in compile_in("c", "--map-paths").stderr
    assert compile_in("d", "--map-paths").compiles == counts(cached=1)


def test_failures_and_reasons_are_counted(sources):
    sources.write("bad.c", "int f(void) { return nowhere; }")
    script = "cc -c -Iinclude src/one.c src/two.c; cc -E src/two.c; cc -c bad.c || exit 7"
    run = wrap(sources, "sh", "-c", script, status=7)
    assert run.compiles == counts(compiled=1, passed=1) and run.report["failed"] == 1
    assert run.report["reasons"]["passed"] == {"several_sources": 1}
    assert "nowhere" in run.stderr and "1 passed through: several sources" in run.stderr
    assert "int answer" in run.stdout


def test_every_way_to_start_a_compiler(sources):
    sources.write(
        "start.c",
        """
        #define _GNU_SOURCE
        #include <spawn.h>
        #include <stdlib.h>
        #include <sys/wait.h>
        #include <unistd.h>
        #define WORDS "gcc", "-c", "src/two.c", NULL
        #define AWAIT wait(&status); failed |= status;
        #define TRY(call) if (vfork() == 0) { call; _exit(1); } AWAIT
        #define SPAWN(call, file) failed |= call(NULL, file, NULL, NULL, argv, environ); AWAIT
        int main(void) {
          char *path = GCC, *argv[] = {WORDS};
          int status, failed = system("gcc -c src/two.c");
          TRY(execve(path, argv, environ)) TRY(execv(path, argv))
          TRY(execvpe("gcc", argv, environ)) TRY(execvp("gcc", argv))
          TRY(execl(path, WORDS)) TRY(execle(path, WORDS, environ)) TRY(execlp("gcc", WORDS))
          SPAWN(posix_spawn, path) SPAWN(posix_spawnp, "gcc")
          return failed || execv("gcc", argv) != -1 || execv("/nowhere/gcc", argv) != -1;
        }
        """,
    )
    gcc = need("gcc")
    sources.run("cc", f'-DGCC="{gcc}"', "start.c", "-o", "start")
    assert wrap(sources, "./start").compiles == counts(compiled=1, cached=9)


def test_which_names_are_compilers(project):
    compilers = ["cc", "c++", "g++-12", "x86_64-linux-gnu-gcc-12.2", "clang++-19", "nvcc", "hipcc"]
    compilers += ["amdclang", "x86_64-w64-mingw32-g++-posix", "ccache gcc", "sccache /bin/clang"]
    others = ["gcc-ar", "gcc-nm-12", "clang-format", "clang-tidy-14", "c++filt", "cc1", "protoc"]
    others += ["ccache -s", "ccache", "sccache rustc", "kninja-cc gcc", "gcc-", "12"]
    for call in compilers + others:
        project.write(f"bin/{call.split()[0]}", "#!/bin/sh\necho itself\n").chmod(0o755)
    project.write("bin/no-first-line-gcc", "echo itself\n").chmod(0o755)
    others += ["no-first-line-gcc", "KNINJA_NESTED=1 cc"]
    project.write("early/cc", "#!/bin/sh\necho not executable\n")
    script = "export KNINJA_WRAP_LAUNCHER=/bin/echo PATH=early:bin\n"
    script += "".join(f"/usr/bin/env {call}\n" for call in compilers + others)
    said = wrap(project, "sh", "-c", script).stdout.splitlines()
    assert said == [f"bin/{call}" for call in compilers] + ["itself"] * len(others)


def test_the_command_gets_its_words_streams_and_files(project):
    reading, writing = os.pipe()
    words = ["--", "--report", "", "[a,b]", "++", "two words"]
    script = f'printf "<%s>" "$@"; cat; echo token >/dev/fd/{writing}'
    with project.write("input", "typed").open() as typed:
        run = wrap(project, "sh", "-c", script, "sh", *words, stdin=typed, pass_fds=[writing])
    assert run.stdout == "".join(f"<{word}>" for word in words) + "typed"
    assert os.read(reading, 100) == b"token\n"
    assert run.stderr == "kninja: saw no compiler call\n" and run.compiles == counts()
    signals = ("grep", "^Sig[BI]", "/proc/self/status")
    assert project.kninja("wrap", *signals).stdout == project.run(*signals).stdout


def test_a_command_that_cannot_run(project):
    assert "'nowhere': it is not on PATH" in wrap(project, "nowhere", status=127).stderr
    assert "Permission denied" in wrap(project, project.write("text", ""), status=126).stderr
    assert "needs a command" in project.kninja("wrap", "--", status=2).stderr
    assert wrap(project, "sh", "-c", "kill -KILL $$", status=137).compiles == counts()
    assert "cannot write" in project.kninja("wrap", "--report", "a/b", "true", status=1).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reaches_the_command(sources, number):
    script = "cc -c src/two.c; touch ready; exec sleep 600"
    process = sources.start(KNINJA, "wrap", "--", "sh", "-c", script)
    wait_until((sources.root / "ready").exists, "the build")
    process.send_signal(number)
    assert "1 compiled" in process.communicate()[1]
    assert process.returncode == -number
    assert not list((sources.base / "tmp").glob("kninja-scratch-*"))


def test_ctrl_c_arrives_once_and_the_command_may_clean_up(project):
    code = """if True:
        import signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        open("ready", "w")
        signal.sigwait([signal.SIGINT])
        exit(4 if signal.sigtimedwait([signal.SIGINT], 0.3) else 3)
    """
    keyboard, terminal = pty.openpty()
    command = (need("setsid"), "--ctty", KNINJA, "wrap", "--", sys.executable, "-c", code)
    process = project.start(*command, stdin=terminal, stderr=subprocess.DEVNULL)
    wait_until((project.root / "ready").exists, "the command")
    os.write(keyboard, b"\x03")
    assert process.wait() == 3


def test_settings_are_checked_first(sources):
    for name, value in (("KNINJA_CACHE_MAX_SIZE", "lots"), ("KNINJA_REMOTE", "nonsense")):
        run = sources.kninja("wrap", "--", "touch", "ran", env={name: value}, status=2)
        assert name in run.stderr and not (sources.root / "ran").exists()


def test_a_cache_that_cannot_be_written_is_a_warning(sources):
    run = wrap(sources, "make", env={"KNINJA_CACHE_DIR": sources.root / "Makefile/cache"})
    assert run.stderr.count("warning") == 1 and run.compiles == counts(passed=2)
    assert answer(sources, "libops.so") == 42


def test_a_relative_cache_stays_where_it_is(sources):
    wrap(sources, "sh", "-c", "cd src && cc -c two.c", env={"KNINJA_CACHE_DIR": "near"})
    assert (sources.root / "near/v1/blobs").is_dir() and not (sources.root / "src/near").exists()


def test_both_of_two_nested_wraps_count_a_call(sources):
    run = wrap(sources, KNINJA, "wrap", "--", "make")
    assert run.compiles == counts(compiled=2) and run.stderr.count("0 cached, 2 compiled") == 2


def test_from_an_awkward_path_with_the_users_own_preload(sources):
    moved = sources.base / "odd: place"
    for part in ("bin/kninja", "bin/kninja-cc", "lib/kninja/libkninja-intercept.so"):
        (moved / part).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(PREFIX / part, moved / part)
    script = "LD_PRELOAD=libm.so.6 \"$0\" wrap -- sh -c 'make && cat /proc/self/maps'"
    env = {"ASAN_OPTIONS": "verify_asan_link_order=0"}
    run = sources.run("sh", "-c", script, moved / "bin/kninja", env=env)
    assert "libm.so.6" in run.stdout and "2 compiled" in run.stderr and "ld.so" not in run.stderr


def test_the_build_can_run_a_program_with_address_sanitizer(project):
    project.write("tool.c", "int main(void) { return 5; }")
    project.run(need("gcc"), "-fsanitize=address", "tool.c", "-o", "tool")
    run = wrap(project, "env", "ASAN_OPTIONS=detect_leaks=0", "./tool", status=5)
    assert "ASan" not in run.stderr


def test_explain_says_why_a_call_misses(sources):
    assert "there is no manifest" in sources.kninja("explain", status=2).stderr
    call = ("explain", "--", "gcc", "-fPIC", "-Iinclude", "-c", "src/one.c", "-o", "one.o")
    assert sources.kninja(*call).stdout.startswith("src/one.c: would be compiled\n")
    assert not (sources.root / "one.o").exists()
    wrap(sources, "make")
    assert sources.kninja(*call).stdout == "src/one.c: cached\n"
    assert "-O1" in sources.kninja(*call, "-O1").stdout
    assert "only preprocessing" in sources.kninja("explain", "--", "cc", "-E", "src/two.c").stdout
    set_factor(sources, 7)
    assert "factor.h" in sources.kninja(*call).stdout

    wrap(sources, "make")
    other = Project(sources.base, name="other")
    other.write("three.c", "int three;")
    wrap(other, "cc", "-c", "three.c")
    first, reason, second = sources.kninja("explain").stdout.splitlines()
    assert (first, second) == ("src/one.c: compiled", "src/two.c: cached") and "factor.h" in reason
    assert sources.kninja("explain", cwd=sources.root / "src").stdout.startswith("one.c: compiled")


def recent_calls(project, **options):
    return json.loads(project.kninja("cache", "stats", "--json", **options).stdout)["calls"]


def test_stats_count_recent_calls_and_survive_damage(sources):
    wrap(sources, "sh", "-c", "make && make -B")
    assert recent_calls(sources)["compiles"] == counts(cached=2, compiled=2)
    assert recent_calls(sources)["reasons"]["other_calls"] == {"link": 2}
    assert "recent   2 cached, 2 compiled" in sources.kninja("cache", "stats").stdout

    (log,) = sources.cache.glob("v1/calls-*")
    assert log.stat().st_mode & 0o777 == 0o600
    log.write_bytes(log.read_bytes().replace(b"src/one.c", b"one.c", 1))
    assert recent_calls(sources)["compiles"] == counts(cached=2, compiled=1)
    sources.kninja("cache", "clear")
    assert recent_calls(sources)["compiles"] == counts() and not log.exists()


def test_the_log_of_calls_is_bounded(sources):
    script = f"for i in $(seq 100); do {' '.join(COMPILE_TWO)}; done"
    run = wrap(sources, "sh", "-c", script, env={"KNINJA_CACHE_MAX_SIZE": "100K"})
    assert run.compiles["total"] == 100
    assert 0 < recent_calls(sources)["compiles"]["total"] < 100
    assert sum(log.stat().st_size for log in sources.cache.glob("v1/calls-*")) < 5000
