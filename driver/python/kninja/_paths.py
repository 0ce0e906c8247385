"""Paths on their way to and from kninja._core, which takes every str for UTF-8.

Python spells a path in the locale's encoding, which may be another.
"""

import os


def to_core(path: str | os.PathLike[str]) -> str:
    """One that the locale cannot spell, such as a literal "é" under "C", is taken for UTF-8."""
    try:
        return os.fsencode(path).decode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return os.fspath(path)


def from_core(path: str) -> str:
    return os.fsdecode(path.encode("utf-8", "surrogateescape"))


def to_bytes(path: str | os.PathLike[str]) -> bytes:
    return to_core(path).encode("utf-8", "surrogateescape")
