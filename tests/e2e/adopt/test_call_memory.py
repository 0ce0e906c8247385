"""Compiler calls keep within the memory that there is, whatever -j their build has."""

from cache_tools import Watch, quoted
from calls import KNINJA_CC, value
from foreign_builds import counts, wrap
from harness import need

KILLED = "echo 'gcc: fatal error: Killed signal terminated program cc1' >&2; exit 1"


def write_sources(project, number):
    for index in range(2):
        project.write(f"k{index}.c", f"int value_{index}(void) {{ return {number}; }}")


def test_a_killed_call_is_tried_again_and_then_gets_more_room(project):
    need("make")
    died = quoted(project.base / "died")
    watch = Watch(project, before=f"if mkdir {died}$kernels 2>/dev/null; then {KILLED}; fi")
    project.write("Makefile", b"all: k0.o k1.o\n%.o: %.c\n\t$(CC) -c -o $@ $<\n")
    # Room for the first guess of both, but not for twice that.
    project.env |= {"KNINJA_MEMORY_LIMIT": "600M", "MAX_JOBS": 64}
    write_sources(project, 1)
    run = wrap(project, "make", "-j64")
    assert run.compiles == counts(compiled=2) and run.report["failed"] == 0
    assert "2 killed for memory" in run.stderr and "Killed signal" not in run.stderr
    assert watch.take_kernels() == ["value_0", "value_0", "value_1", "value_1"]

    watch = Watch(project, before="sleep 0.15")
    write_sources(project, 2)
    wrap(project, "make", "-B", "-j64")
    assert watch.most_at_once() == 1
    assert value(project, "k1.o", symbol="value_1") == 2


def test_a_call_that_is_always_killed_fails_as_the_plain_one_does(project):
    watch = Watch(project, before=KILLED)
    write_sources(project, 1)
    run = project.run(KNINJA_CC, watch.path, "-c", "-o", "k0.o", "k0.c", status=1)
    assert run.stderr.count("Killed signal") == 1 and len(watch.take()) == 3
