"""Compiler calls keep within the machine's memory and their build's jobs."""

import json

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


def test_steps_keep_to_makes_jobs_and_show_in_the_trace(project):
    """With -j2 and another job under way, the call's steps must run one at a time."""
    project.write("k.cu", "__global__ void k(int* p) { *p = 1; }")
    archs = " ".join(f"-gencode=arch=compute_{number},code=sm_{number}" for number in (80, 90))
    rules = (
        "all: other k.o\n"
        "other:\n\twhile [ ! -e ended ]; do sleep 0.05; done\n"
        f"k.o:\n\t{need('nvcc', 'make')} {archs} -c k.cu -o k.o; touch ended\n"
    )
    project.write("Makefile", rules.encode())
    stages = wrap(project, "make", "-j2", switches=["--trace", "trace.json"]).report["stages"]
    assert stages["ptxas"] == {"run": 2, "cached": 0, "remote": 0}
    events = json.loads((project.root / "trace.json").read_text())["traceEvents"]
    assert {"compile k.cu", "cicc compute_80", "ptxas sm_90"} <= {event["name"] for event in events}
    steps = [event for event in events if event["name"].split()[0] in stages]
    assert len(steps) == sum(count["run"] for count in stages.values())
    assert len({event["tid"] for event in steps}) == 1

    (project.root / "k.o").unlink()
    stages = wrap(project, "make", "k.o").report["stages"]
    nothing = {"run": 0, "cached": 0, "remote": 0}
    assert stages == dict.fromkeys(("cudafe++", "cicc", "ptxas", "fatbinary"), nothing)
