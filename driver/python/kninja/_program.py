"""The kninja program that lies in this package."""

import functools
import importlib
import os
import sys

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


def main() -> None:
    os.execve(PROGRAM, ["kninja", *sys.argv[1:]], defaults() | dict(os.environ))
