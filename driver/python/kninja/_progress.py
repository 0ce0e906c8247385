"""Waits for a future, with Ctrl-C working and a bar on a terminal once it takes long."""

import sys
import time

from kninja import _core

_QUIET_SECONDS = 1.0
_TICK_MILLISECONDS = 50
_WIDTH = 30


def wait(future: _core.Future, timeout: float | None) -> bool:
    start = time.monotonic()
    drawn = False
    try:
        while not future.wait_for(0 if timeout == 0 else _TICK_MILLISECONDS):
            elapsed = time.monotonic() - start
            if timeout is not None and elapsed >= timeout:
                return False
            if elapsed > _QUIET_SECONDS and sys.stderr is not None and sys.stderr.isatty():
                done, total = future.progress()
                bar = "#" * (_WIDTH * done // max(total, 1))
                sys.stderr.write(
                    f"\rkninja: [{bar:.<{_WIDTH}}] {done}/{total} kernels, {elapsed:.0f} s"
                )
                sys.stderr.flush()
                drawn = True
    finally:
        if drawn:
            sys.stderr.write("\r\x1b[K")
    return True
