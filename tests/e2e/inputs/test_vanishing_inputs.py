"""A file that a compile has found goes away before the compile ends, and no list shows that."""

import contextlib
import ctypes
import json
import os
import signal
from pathlib import Path

import pytest

from cache_tools import finish, script
from calls import KNINJA_CC, through, value
from harness import need, wait_until
from heavy_header import HEAVY
from processes import running

ASK = "#if __has_include(<%s>)\n#define V 2\n#else\n#define V 1\n#endif\n"
BODY = "int k(void) { return V; }\n"
# For a script whose arguments match. A Gate's files would become inputs, and hide the fault.
PAUSE = 'case "$*" in %s) sleep 1000 || true ;; esac'
FRONTS = pytest.mark.parametrize("front", ["manifest", "call"])


class Stop:
    """Holds gcc at `text`, where it opens two pipes. A wrapper would have the compile watched."""

    def __init__(self, project):
        self.pipes = [project.base / f"stop/{name}" for name in ("reached", "passed")]
        self.pipes[0].parent.mkdir()
        for pipe in self.pipes:
            os.mkfifo(pipe)
        self.text = "".join(f'#if __has_include("{pipe}")\n#endif\n' for pipe in self.pipes)
        self.open_ends = []

    def is_reached(self):
        with contextlib.suppress(OSError):
            self.open_ends.append(os.open(self.pipes[0], os.O_WRONLY | os.O_NONBLOCK))
        return bool(self.open_ends)

    def lift(self):
        self.open_ends += [os.open(pipe, os.O_RDWR) for pipe in self.pipes]


@pytest.fixture
def stop(project):
    stop = Stop(project)
    yield stop
    stop.lift()
    for end in stop.open_ends:
        os.close(end)


def command_for(project, front, flags):
    project.manifest(["src/k.c"], flags=flags)
    call = [KNINJA_CC, "gcc", "-fPIC", *flags, "-c", "src/k.c", "-o", "k.o"]
    return call if front == "call" else project.make_command()


def value_of(project, front):
    return value(project, "k.o") if front == "call" else project.value("k")


def values_around(project, front, stop, flags, change):
    """Of the build during which the change is made, and of the next."""
    command = command_for(project, front, flags)
    build = project.start(*command)
    wait_until(stop.is_reached, "the compiler")
    project.run("sh", "-c", change)
    stop.lift()
    finish(build)
    first = value_of(project, front)
    project.run(*command)
    return [first, value_of(project, front)]


def is_pause(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/comm").read_text() == "sleep\n"


def run_with_pauses(project, command, change="true"):
    """Makes the change at the first PAUSE, and returns whether there was one."""
    build = project.start(*command)
    has_paused = False

    def has_ended():
        nonlocal has_paused
        for pid in filter(is_pause, running()):
            if not has_paused:
                project.run("sh", "-c", change)
            has_paused = True
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGINT)
        return not running()

    wait_until(has_ended, "the build and its background job")
    finish(build)
    return has_paused


@FRONTS
@pytest.mark.parametrize("asker", ["user", "vendor"])
@pytest.mark.parametrize(
    ("name", "setup", "change"),
    [
        ("t.h", "touch inc/t.h", "rm inc/t.h"),
        ("t.h", "touch inc/t.h", "rm -r inc"),
        ("t.h", "touch inc/t.h", "mv inc away"),
        ("a/b/t.h", "mkdir -p inc/a/b; touch inc/a/b/t.h", "rm -r inc/a"),
        ("t.h", "touch old/t.h; ln -s ../old/t.h inc", "rm old/t.h"),
        ("a/t.h", "touch old/t.h; ln -s ../old inc/a", "rm -r old"),
        ("t.h", "touch old/t.h; mv inc new; ln -s old inc", "ln -sfn new inc"),
        ("t.h", "touch inc/t.h", "mv inc away; mv old inc; touch inc/stamp"),
    ],
    ids=[
        "file",
        "folder",
        "moved",
        "subfolder",
        "linked-file",
        "linked-folder",
        "link-swapped",
        "swapped",
    ],
)
def test_one_that_was_asked_about(project, stop, front, asker, name, setup, change):
    project.run("sh", "-c", f"mkdir inc old; {setup}")
    project.write(project.base / asker / "include/ask.h", ASK % name)
    project.write("src/k.c", f"#include <ask.h>\n{stop.text}{BODY}")
    # -B makes its include folder one of the compiler's own.
    flag = f"-B{project.base}/vendor/" if asker == "vendor" else "-I../user/include"
    assert values_around(project, front, stop, ["-Iinc", flag], change) == [2, 1]


@FRONTS
@pytest.mark.parametrize(
    ("flags", "setup", "change"),
    [
        ("-Itwo", "true", "mv two away; mv one two; touch two/stamp"),
        ("-isystem @/current", "ln -s two current", "ln -sfn one current"),
        ("-isystem @/links", "ln -s ../two/v.h links", "ln -sfn ../one/v.h links/v.h"),
        ("-isystem @/links -isystem @/one", "ln -s ../two/v.h links", "rm links/v.h"),
    ],
    ids=["folder-swapped", "linked-folder", "linked-file", "link-removed"],
)
def test_the_way_to_a_header_that_was_read(project, stop, front, flags, setup, change):
    """gcc lists a system header by its real path, if that is shorter."""
    project.write("one/v.h", "#define V 1\n")
    project.write("two/v.h", "#define V 2\n")
    project.run("sh", "-c", f"mkdir links; {setup}")
    project.write("src/k.c", f"#include <v.h>\n{stop.text}{BODY}")
    words = [word.replace("@", str(project.root)) for word in flags.split()]
    assert values_around(project, front, stop, words, change) == [2, 1]


@FRONTS
@pytest.mark.parametrize("change", ["rm b/two.h", "cp c/two.h b"])
def test_a_header_that_was_skipped_as_a_copy(project, stop, front, change):
    for path in ("a/one.h", "b/two.h"):
        os.utime(project.write(path, "#pragma once\n#define V 2\n"), (1e9, 1e9))
    project.write("c/two.h", "#undef V\n#define V 1\n")
    project.write("src/k.c", f"#include <one.h>\n#include <two.h>\n{stop.text}{BODY}")
    assert values_around(project, front, stop, ["-Ia", "-Ib", "-Ic"], change) == [2, 1]


@FRONTS
@pytest.mark.parametrize(
    ("folder", "flags"), [("src", []), ("inc", ["-iprefix", "./", "-iwithprefixbefore", "inc"])]
)
def test_a_precompiled_header(project, stop, front, folder, flags):
    header = project.write(f"{folder}/v.h", "#define V 2\n")
    project.run("gcc", "-fPIC", "-x", "c-header", header)
    project.write(header, "#define V 1\n")
    project.write("src/k.c", f'#include "v.h"\n{stop.text}{BODY}')
    assert values_around(project, front, stop, ["-O0", *flags], f"rm {folder}/v.h.gch") == [2, 1]


@FRONTS
def test_a_file_of_the_assembler_that_hid_another(project, front):
    script(project.base / "tools/as", f'{need("as")} "$@" || exit\n{PAUSE % "*-I*inc*"}')
    project.write("inc/v.bin", "\1")
    project.write("v.bin", "\2")
    project.write(
        "src/k.c",
        r'asm(".pushsection .rodata\nv: .incbin \"v.bin\"\n.popsection");'
        '\nextern const char v __attribute__((visibility("hidden")));\nint k(void) { return v; }\n',
    )
    command = command_for(project, front, ["-Iinc", f"-B{project.base}/tools"])
    for expected in (2, 1):
        run_with_pauses(project, command, "rm -f v.bin")
        assert value_of(project, front) == expected


def test_one_that_only_the_watch_saw(project):
    script(project.base / "tools/as", f'{need("as")} "$@" || exit\n{PAUSE % "*more.s*"}')
    project.write(
        "src/k.c", 'extern int n __attribute__((visibility("hidden")));\nint k(void) { return n; }'
    )
    command = command_for(project, "manifest", ["-Wa,more.s", f"-B{project.base}/tools"])
    project.write("more.s", '.include "inner.s"\n')
    for number in (1, 2):
        project.write("inner.s", f".data\n.globl n\nn: .long {number}\n.text\n")
        run_with_pauses(project, command, "rm inner.s")
        assert project.value("k") == number


@FRONTS
@pytest.mark.parametrize(
    ("before", "after"),
    [("", PAUSE % "*c++-header*"), (PAUSE % "*-include*/kninja.prefix*", "")],
    ids=["as-it-is-made", "as-it-is-used"],
)
def test_a_folder_that_a_shared_prefix_asked_about(project, front, before, after):
    compiler = script(project.base / "tools/cxx", f'{before}\n{need("g++")} "$@" || exit\n{after}')
    project.env |= {"KNINJA_PRECOMPILE": None, "CXX": compiler, "MAX_JOBS": 1}
    project.write("early/t.h", "")
    project.write("late/heavy.h", f"#pragma once\n{HEAVY}\n{ASK % 't.h'}")
    names = [f"k{i}" for i in range(8)]
    for name in names:
        text = f'#include <heavy.h>\nextern "C" int {name}() {{ return V; }}\n'
        project.write(f"src/{name}.cpp", text)
    project.manifest("src/*.cpp", include_dirs=["early", "late"], flags="-O0", batch="off")
    (project.root / "out").mkdir()
    call = f"{KNINJA_CC} {compiler} -fPIC -Iearly -Ilate -c src/$k.cpp -o out/$k.o"
    calls = ["sh", "-ec", f"for k in {' '.join(names)}; do {call}; done"]
    command = calls if front == "call" else project.make_command()
    assert run_with_pauses(project, command, "rm -r early")
    run_with_pauses(project, command)
    if front == "call":
        project.run("g++", "-shared", *project.root.glob("out/*.o"), "-o", "all.so")
    library = ctypes.CDLL(project.root / "all.so") if front == "call" else project.load()
    assert [library[name]() for name in names] == [1] * len(names)


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("#include <memory>", "g++ -xc++ -I. -Igone/include -o k.o"),
        ("#include <memory>", "g++ -xc++ -I. -o sys/k.o"),
        ("#include <memory>", "./adds-a-folder -xc++ -o sys/k.o"),
        (ASK % "t.h", "gcc -Igone/include -o k.o"),
        (ASK % "sub/t.h", "gcc -I. -o k.o"),
        (r'asm(".incbin \"sys/v.bin\"");', "gcc -Idata -o sys/k.o"),
    ],
)
def test_a_call_is_cached_though_it_writes_where_a_file_was_sought(project, text, command):
    (project.root / "sys").mkdir()
    project.write("data/sys/v.bin", "1")
    project.write("k.c", f"{text}\n")
    script(project.root / "adds-a-folder", 'exec g++ -Isys "$@"')
    argv = [*command.split(), "-c", "k.c"]
    assert [through(project, *argv)[1] for _ in range(2)] == ["compiled", "cached"]


def test_files_that_it_does_not_read_may_be_written_meanwhile(project, stop):
    (project.root / "gen").mkdir()
    head = (
        '#include <stddef.h>\n#if 0\n#include "parser.h"\n#include <queue>\n#endif\n#define V 1\n'
    )
    project.write("src/k.c", head + stop.text + BODY)
    project.write("src/queue", "")
    change = "touch gen/parser.h src/queue src/other.o"
    assert values_around(project, "call", stop, ["-Igen"], change) == [1, 1]
    stats = json.loads(project.kninja("cache", "stats", "--json").stdout)
    assert stats["calls"]["compiles"]["cached"] == 1


def test_a_batch_is_cached_though_its_folder_gets_a_file(project):
    project.env |= {"CC": project.wrapper("gcc", after=PAUSE % "*"), "MAX_JOBS": 1}
    for i in range(4):
        project.write(f"src/k{i}.h", f"#pragma once\nenum {{ v{i} = {i} }};\n")
        project.write(f"src/k{i}.c", f'#include "k{i}.h"\nint k{i}(void) {{ return v{i}; }}\n')
    project.manifest("src/*.c")
    assert run_with_pauses(project, project.make_command(), "touch src/notes.txt")
    assert project.kninja("explain").stdout.count("in a batch of 4") == 4
