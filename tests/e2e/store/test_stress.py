"""Sixteen processes build overlapping libraries in a small cache, while some are killed.

KNINJA_STRESS_SECONDS says for how long.
"""

import contextlib
import os
import random
import signal
import time

import pytest

from cache_tools import entries, finish, kernel_text, set_value
from harness import Project, wait_until
from processes import descendants, is_running

SECONDS = float(os.environ.get("KNINJA_STRESS_SECONDS", "8"))
PROCESSES = 16
KERNELS = range(8)
CAP = 400 * 1024


class Builder:
    """A checkout of its own, with a build always under way."""

    def __init__(self, base, number):
        self.project = Project(base, ["build", "ninja"][number % 2], f"checkout{number}")
        self.project.env["KNINJA_CACHE_MAX_SIZE"] = CAP
        self.project.env["MAX_JOBS"] = 1 + number % 3 // 2
        self.chance = random.Random(number)
        self.log = base / f"log{number}"
        self.successes = 0
        self.start()

    def start(self):
        shared = self.chance.randrange(3)
        own = {index: self.chance.randrange(2) for index in self.chance.sample(KERNELS, 4)}
        set_value(self.project, shared)
        for index, digit in own.items():
            self.project.write(f"src/k{index}.c", kernel_text(index, value=f"10 * V + {digit}"))
        self.project.manifest([f"src/k{index}.c" for index in sorted(own)])
        self.expected = {index: 10 * shared + digit for index, digit in own.items()}
        self.was_attacked = False
        self.log.unlink(missing_ok=True)
        with self.log.open("w") as log:
            self.process = self.project.start(*self.project.make_command(), stdout=log, stderr=log)

    def kill(self, choose):
        """Kills those that `choose` picks from the build's processes, and returns them all."""
        if self.process.poll() is not None:
            return []
        family = [self.process.pid, *descendants(self.process.pid)]
        self.was_attacked = True
        for pid in choose(family):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return family

    def has_ended(self):
        return self.process.poll() is not None

    def check(self):
        """A build that lost a process may fail, but must not succeed with a wrong library."""
        finish(self.process, None)
        output = self.log.read_text(errors="replace")
        assert "Sanitizer" not in output and ": runtime error: " not in output, output
        if self.process.returncode != 0:
            assert self.was_attacked, output
            return
        library = self.project.load()
        found = {i: library[f"value_{i}"]() for i in KERNELS if hasattr(library, f"value_{i}")}
        assert found == self.expected, output
        self.successes += 1


@pytest.mark.timeout(600 + SECONDS)
def test_survivors_succeed_and_no_library_is_wrong(tmp_path):
    chance = random.Random(0)
    victims = [lambda family: family, lambda family: family[:1], lambda f: [chance.choice(f)]]
    builders = []
    seen = set()
    kills = 0
    try:
        for number in range(PROCESSES):
            builders.append(Builder(tmp_path, number))
        deadline = time.monotonic() + SECONDS
        while time.monotonic() < deadline:
            for builder in builders:
                if builder.has_ended():
                    builder.check()
                    builder.start()
                    # Kills follow progress, so that a slow machine has as many survivors.
                    if chance.random() < 0.3:
                        seen.update(chance.choice(builders).kill(chance.choice(victims)))
                        kills += 1
            seen = set(filter(is_running, seen))
            time.sleep(0.02)
        for builder in builders:
            wait_until(builder.has_ended, "the last builds")
            builder.check()
    finally:
        for builder in builders:
            builder.kill(victims[0])
    wait_until(lambda: not any(map(is_running, seen)), "the orphans to end")

    project = builders[0].project
    print(f"{sum(builder.successes for builder in builders)} libraries checked, {kills} kills")
    assert any(builder.successes for builder in builders)
    project.kninja("cache", "verify")
    # One more build, with no rival, leaves the cache within its cap.
    builders[0].start()
    wait_until(builders[0].has_ended, "a build")
    builders[0].check()
    assert sum(path.stat().st_size for path in entries(project.cache)) <= CAP
