"""Many processes on one machine: work is done once, limits hold, and nobody waits on the dead.

Other tests take job slots too, so only upper bounds on concurrency are checked.
"""

import contextlib
import os
import shlex
import signal
import subprocess

import pytest

from cache_tools import (
    Gate,
    Watch,
    entries,
    expect,
    finish,
    quoted,
    script,
    set_value,
    trio,
    values,
    write_kernels,
)
from harness import Project, need, wait_until
from processes import descendants, is_running

CORES = os.cpu_count()
# Long enough that compiles which are allowed to overlap do.
LINGER = "sleep 0.15"


def rank(project, number, **env):
    """The same checkout and cache, with a build directory of its own."""
    other = Project(project.base, project.front, project.root.name)
    other.out = project.base / f"out{number}"
    other.env = {**project.env, **env}
    return other


def make_together(projects):
    commands = [project.make_command() for project in projects]
    for process in [p.start(*command) for p, command in zip(projects, commands, strict=True)]:
        finish(process)


def names(count):
    return sorted(f"value_{index}" for index in range(count))


@pytest.mark.parametrize("batch", ["auto", "off"])
def test_sixteen_cold_processes_compile_each_kernel_once(either, batch):
    watch = Watch(either, before=LINGER)
    set_value(either, 1)
    either.manifest(write_kernels(either, 6), batch=batch)
    ranks = [rank(either, number, MAX_JOBS=1 + number % 3) for number in range(16)]
    make_together(ranks)
    assert watch.take_kernels() == names(6)
    for project in ranks:
        assert values(project, 6) == [1] * 6


def test_sixteen_processes_in_one_build_directory(project):
    watch = Watch(project)
    set_value(project, 1)
    trio(project)
    make_together([project] * 16)
    assert watch.take_kernels() == names(3)
    assert values(project) == [1, 1, 1]


def test_processes_whose_batches_differ_compile_each_kernel_once(either):
    watch = Watch(either, before=LINGER)
    projects = []
    for number in range(5):
        project = Project(either.base, either.front, f"checkout{number}")
        project.env = {**either.env, "MAX_JOBS": 1 + number % 2}
        set_value(project, 1)
        wanted = write_kernels(project, 8)[number : number + 4]
        project.manifest(wanted[:: (-1) ** number])
        projects.append(project)
    make_together(projects)
    assert watch.take_kernels() == names(8)
    for number, project in enumerate(projects):
        library = project.load()
        found = {i: library[f"value_{i}"]() for i in range(8) if hasattr(library, f"value_{i}")}
        assert found == dict.fromkeys(range(number, number + 4), 1)


def is_waiting_for_a_claim(process):
    for pid in descendants(process.pid):
        with contextlib.suppress(OSError):
            links = [os.readlink(entry) for entry in os.scandir(f"/proc/{pid}/fd")]
            if any(link.endswith("v1/locks") for link in links):
                return True
    return False


@pytest.mark.parametrize("victim", ["runner", "everything"])
def test_a_waiter_finishes_when_the_holder_is_killed(either, victim):
    gate = Gate(either)
    Watch(either, before=gate.hook)
    set_value(either, 1)
    trio(either)
    waiter = rank(either, 1)
    with gate:
        holder = either.start(*either.make_command())
        compiler = gate.wait(holder)
        waiting = waiter.start(*waiter.make_command())
        wait_until(lambda: is_waiting_for_a_claim(waiting), "the waiter")
        family = [holder.pid, *descendants(holder.pid)]
        above = family[: family.index(compiler)]
        for pid in above[-1:] if victim == "runner" else above:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not is_running(compiler), "the orphaned compiler to stop")
        finish(waiting)
    finish(holder, None)
    assert holder.returncode != 0
    assert values(waiter) == [1, 1, 1]
    expect(either, 1)
    either.kninja("cache", "gc")
    # One that was killed while making or removing its folder leaves it unmarked, for a day.
    temporary = either.base / "tmp"
    assert not any(lock.read_bytes() for lock in temporary.glob("*/kninja.lock"))
    (temporary / "kninja-scratch-unmarked").mkdir()
    for folder in temporary.iterdir():
        os.utime(folder, (0, 0))
    either.kninja("cache", "gc")
    assert list(temporary.iterdir()) == []


def test_what_outlives_a_killed_build_cannot_undo_the_next(either):
    gate = Gate(either)
    linking = f'case " $* " in *" -shared "*) {gate.hook} ;; esac'
    compiler = script(either.base / "tools/cc", f'gcc "$@" || exit\n{linking}')
    either.env["CC"] = str(compiler)
    trio(either)
    set_value(either, 1)
    expect(either, 1)
    set_value(either, 2)
    with gate:
        first = either.start(*either.make_command(), stdout=None, stderr=None)
        gate.wait(first)
        orphans = descendants(first.pid)
        first.kill()
        first.wait()
        # All hits, so it needs no job slot. It may also wait for the orphans to end.
        set_value(either, 1)
        second = either.start(*either.make_command())
        with contextlib.suppress(subprocess.TimeoutExpired):
            second.wait(timeout=2)
    finish(second)
    wait_until(lambda: not any(map(is_running, orphans)), "the orphans to end")
    assert values(either) == [1, 1, 1]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "term"])
def test_an_interrupt_keeps_finished_kernels_and_leaves_nothing_behind(either, number):
    gate = Gate(either)
    watch = Watch(either, before=f"if [ -e second ]; then {gate.hook}; fi; touch second")
    set_value(either, 1)
    trio(either)
    with gate:
        build = either.start(*either.make_command(), start_new_session=True)
        gate.wait(build)
        family = descendants(build.pid)
        os.killpg(build.pid, number)
        finish(build, None)
        assert build.returncode != 0
        wait_until(lambda: not any(map(is_running, family)), "the compilers to stop")
    assert list((either.base / "tmp").iterdir()) == []
    assert list(either.base.rglob(".kninja-tmp-*")) == []
    finished = len(entries(either.cache, "records"))
    assert finished > 0
    watch.take()
    expect(either, 1)
    assert len(watch.take_kernels()) == 3 - finished


def test_clearing_the_cache_during_a_build(either):
    gate = Gate(either)
    Watch(either, before=f"case $kernels in *value_2*) {gate.hook} ;; esac")
    set_value(either, 1)
    either.manifest(write_kernels(either, 2))
    either.make()
    trio(either)
    with gate:
        build = either.start(*either.make_command())
        gate.wait(build)
        either.kninja("cache", "clear")
        either.kninja("cache", "gc")
    finish(build)
    assert values(either) == [1, 1, 1]


def separate_builds(project, builds, kernels, **env):
    """Projects that share the cache and the compiler, and no kernel."""
    projects = []
    for number in range(builds):
        other = Project(project.base, project.front, f"checkout{number}")
        other.env = {**project.env, **env}
        other.manifest(write_kernels(other, kernels, head="", value=number), batch="off")
        projects.append(other)
    return projects


def test_job_slots_hold_across_processes(either):
    watch = Watch(either, before=LINGER)
    make_together(separate_builds(either, 3, CORES, MAX_JOBS=CORES))
    assert watch.most_at_once() <= CORES


def test_a_build_keeps_to_its_own_jobs(either):
    watch = Watch(either, before=LINGER)
    make_together(separate_builds(either, 1, 3, MAX_JOBS=1))
    assert watch.most_at_once() == 1


def test_the_memory_budget_learns_from_recorded_peaks(either):
    """Before it has seen them, kninja would run three of these at once."""
    hog = "dd if=/dev/zero of=/dev/null bs=340M count=1 2>/dev/null"
    watch = Watch(either, before=f"if [ -e hungry ]; then {hog}; else {LINGER}; fi")
    either.write("hungry", "")
    either.manifest(write_kernels(either, 2, head="", value=9), batch="off")
    either.make()
    watch.take()
    make_together(separate_builds(either, 2, 2, MAX_JOBS=64, KNINJA_MEMORY_LIMIT="1000M"))
    assert watch.most_at_once() <= 2


def test_a_job_larger_than_the_budget_still_runs(either):
    watch = Watch(either)
    make_together(separate_builds(either, 2, 1, MAX_JOBS=64, KNINJA_MEMORY_LIMIT="1M"))
    assert watch.most_at_once() == 1


@pytest.mark.parametrize("batch", ["auto", "off"])
def test_a_job_killed_for_memory_is_retried_alone(either, batch):
    """The compiler dies on value_0 in a batch, and the first time that it has it alone."""
    watch = Watch(
        either,
        before=f"""
        case $kernels in *value_0*)
          if [ "$(echo "$kernels" | sort -u)" != value_0 ] || mkdir died 2>/dev/null; then
            echo 'gcc: fatal error: Killed signal terminated program cc1' >&2; exit 1
          fi ;;
        esac
        {LINGER}""",
    )
    set_value(either, 1)
    either.manifest(write_kernels(either, 6), batch=batch)
    expect(either, 1, count=6, env={"MAX_JOBS": 3})
    lines = watch.log.read_text().splitlines()
    retry = max(i for i, line in enumerate(lines) if "value_0" in line)
    assert lines[:retry].count("end") * 2 == retry
    assert lines[retry + 1] == "end"


def shell_command(project):
    return f"cd {quoted(project.root)} && {shlex.join(map(str, project.make_command()))}"


def test_the_job_server_of_make_is_obeyed_and_repaid(either):
    watch = Watch(either, before=LINGER)
    projects = separate_builds(either, 2, 4, MAX_JOBS=64)
    rules = [f"job{i}:\n\t+{shell_command(project)}\n" for i, project in enumerate(projects)]
    either.write("Makefile", ("all: job0 job1\n" + "".join(rules)).encode())
    output = either.run(need("make"), "-j3").output
    assert "jobserver" not in output
    assert watch.most_at_once() <= 3
    assert values(projects[1], 4) == [1] * 4


@pytest.mark.parametrize("outer", ["make", "ninja"])
def test_an_outer_build_without_a_job_server_is_not_oversubscribed(either, outer):
    """The outer build's other jobs fill every core but one."""
    watch = Watch(either, before=LINGER)
    (project,) = separate_builds(either, 1, 3, MAX_JOBS=64)
    done = either.base / "done"
    jobs = [f"until [ -e {quoted(done)} ]; do sleep 0.05; done"] * (CORES - 1)
    started = " && ".join(f"[ -e started{i} ]" for i in range(CORES))
    jobs.append(
        f"until {started}; do sleep 0.05; done; {shell_command(project)}; touch {quoted(done)}"
    )
    jobs = [f"touch started{i}; {job}" for i, job in enumerate(jobs)]
    if outer == "make":
        text = "".join(f"all: job{i}\njob{i}:\n\t{job}\n" for i, job in enumerate(jobs))
    else:
        text = "".join(
            f"rule r{i}\n command = {j}\nbuild job{i}: r{i}\n" for i, j in enumerate(jobs)
        )
    either.write("outer", text.encode())
    try:
        either.run(need(outer), "-f", "outer", f"-j{CORES}")
    finally:
        done.touch()
    assert watch.most_at_once() == 1
    assert values(project) == [0, 0, 0]
