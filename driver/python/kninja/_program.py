"""The kninja program that lies in this package."""

import functools
import importlib
import os
import signal
import sys

from kninja._paths import to_core

PROGRAM = os.path.join(os.path.dirname(__file__), "bin", "kninja")


@functools.cache
def defaults() -> dict[str, str]:
    """Variables that point at this Python's tools, whether or not its environment is active."""
    found = {"KNINJA_PYTHON": sys.executable} if sys.executable else {}
    try:
        return found | {
            "KNINJA_NINJA": os.path.join(importlib.import_module("ninja").BIN_DIR, "ninja")
        }
    except (ImportError, AttributeError):
        return found


@functools.cache
def core_defaults() -> dict[str, str]:
    return {name: to_core(value) for name, value in defaults().items()}


def main() -> None:
    # Python ignores these, and the build that `kninja wrap` runs would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(PROGRAM, ["kninja", *sys.argv[1:]], defaults() | dict(os.environ))
