"""Waits on other processes: a long one says for whom, and none is without end."""

import os
import subprocess
from pathlib import Path

from harness import KNINJA, Project, need, wait_until
from tuning_tools import HARNESS, tunable
from weights_tools import need_module


def simple(project):
    project.write("k.c", "int k(void) { return 7; }")
    project.manifest("k.c")
    return project


def line_about(process, words):
    """Reads its output until a line says whom it waits for."""
    return next(line for line in process.stdout if "waiting for" in line and words in line)


def start(project, env=None):
    return project.start(*project.make_command(env), env=env, stderr=subprocess.STDOUT)


def test_a_blocked_harness_is_named_to_those_who_wait_and_then_stopped(tmp_path):
    tuned = Project(tmp_path / "tuned")
    tunable(tuned, speeds=[2], tune={"time_limit": 3})
    blocked = 'void kninja_setup(void) { creat("blocked", 0600); for (;;) sleep(1);'
    harness = HARNESS.replace("void kninja_setup(void) {", blocked)
    tuned.write("harness.c", "#include <fcntl.h>\n#include <unistd.h>\n" + harness)
    others = [simple(Project(tmp_path / front, front)) for front in ("build", "ninja")]
    others[1].make_command()
    with tuned.start(KNINJA, "tune") as tuner:
        wait_until((tuned.root / "blocked").exists, "the harness")
        builds = [start(other) for other in others]
        for other, build in zip(others, builds, strict=True):
            said = build.communicate()[0]
            assert f"waiting for process {tuner.pid} (kninja tune) in {tuned.root}: " in said
            assert (build.returncode, other.value("k")) == (0, 7)
        assert "its set-up was blocked for 6 s" in tuner.communicate()[1]
    assert tuner.returncode == 1


def test_those_who_hold_a_kernel_or_a_build_directory_are_named(project):
    hold, started = simple(project).write("hold", ""), project.root / "started"
    project.env["CC"] = project.wrapper(
        "gcc", before=f"touch {started}; while [ -e {hold} ]; do sleep 0.05; done"
    )
    first = start(project)
    try:
        wait_until(started.exists, "the compiler")
        same, other = (
            start(project),
            project.start(KNINJA, "build", "-B", "other", stderr=subprocess.STDOUT),
        )
        assert f"process {first.pid} (kninja build)" in line_about(same, "another build")
        assert f"(kninja run) in {project.out}: " in line_about(other, "the same kernels")
    finally:
        hold.unlink()
    for process in (first, same, other):
        process.communicate()
        assert process.returncode == 0
    assert project.value("k") == 7


def test_a_job_takes_one_token_under_a_ninja_that_takes_them_too(project):
    """With one token to spare two compilers can meet, and only if neither takes a second."""
    ninja = Path(need_module("ninja").BIN_DIR) / "ninja"
    for name in "ab":
        project.write(f"{name}.c", f"int {name}(void) {{ return {ord(name)}; }}")
    project.manifest("*.c", batch="off")
    met = project.base / "met"
    met.mkdir()
    both = f"[ $(ls {met} | wc -l) -ge 2 ]"
    meet = f"touch {met}/$$; for i in $(seq 600); do {both} && break; sleep 0.1; done"
    project.env["CC"] = project.wrapper(
        need("gcc"), name="gcc", before=f"{meet}; [ $i -lt 600 ] || exit 1"
    )
    os.mkfifo(fifo := project.base / "tokens")
    tokens = os.open(fifo, os.O_RDWR | os.O_NONBLOCK)
    try:
        os.write(tokens, b"+")
        project.kninja("gen", "-j", 2)
        project.run(
            ninja, "-C", project.out, env={"MAKEFLAGS": f" -j2 --jobserver-auth=fifo:{fifo}"}
        )
        assert os.read(tokens, 9) == b"+"
    finally:
        os.close(tokens)
    assert (project.value("a"), project.value("b")) == (97, 98)
