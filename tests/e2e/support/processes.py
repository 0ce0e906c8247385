"""Gives each test the same signals, and sees to it that none leaves a process behind."""

import contextlib
import ctypes
import os
import signal
import time
from pathlib import Path

from harness import wait_until

PR_SET_CHILD_SUBREAPER = 36
# What has been told to stop gets so long to do it.
GRACE_SECONDS = 10
LOWEST_PRIORITY = 19


def take_charge_of_children():
    libc = ctypes.CDLL(None)
    # Orphans and daemons then stay among this process's descendants.
    assert libc.prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1)) == 0
    # A shell starts a background job with some signals ignored, and children would inherit that.
    # signal.signal() needs the main thread, which xdist does not promise.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        if signal.getsignal(number) == signal.SIG_IGN:
            libc.signal(number, None)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except OSError:
        return False


def descendants(pid):
    """Parents first."""
    children = []
    with contextlib.suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            children += map(int, (task / "children").read_text().split())
    return [member for child in children for member in (child, *descendants(child))]


def running():
    """All that the present test has started and that has not ended."""
    return list(filter(is_running, descendants(os.getpid())))


def settle():
    """Waits for the job in which kninja makes a shared prefix after a build."""
    wait_until(lambda: not running(), "the processes in the background to end")


def _is_background_job(pid):
    with contextlib.suppress(OSError):
        return os.getpriority(os.PRIO_PROCESS, pid) == LOWEST_PRIORITY > os.nice(0)


def end_leftovers():
    """Kills what does not end by itself, and returns the command lines."""
    deadline = time.monotonic() + GRACE_SECONDS
    killed = {}
    try:
        while (left := running()) and (
            time.monotonic() < deadline or any(map(_is_background_job, left))
        ):
            time.sleep(0.01)
    finally:
        while left := running():
            for pid in left:
                with contextlib.suppress(OSError):
                    command = Path(f"/proc/{pid}/cmdline").read_text(errors="replace")
                    killed.setdefault(pid, command.replace("\0", " ").strip())
                    os.kill(pid, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    return list(killed.values())
