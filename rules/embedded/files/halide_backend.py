"""Runs a Halide generator that is written in Python, through Halide's own command line."""

import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import halide

# The names that Halide makes up depend on how many it has made before.
IS_REENTRANT = False


def prepare(targets: list[str]) -> None:
    """Halide reads a parameter's text with bool(), to which "false" is true."""
    parse = halide.GeneratorParam._parse_value

    def parse_value(name: str, kind: type, value: object) -> object:
        return parse(name, kind, False if kind is bool and value in ("false", "0") else value)

    halide.GeneratorParam._parse_value = staticmethod(parse_value)


def generate(module: ModuleType, kernel: dict[str, Any], targets: list[str], folder: Path) -> None:
    sys.argv = [os.path.basename(kernel["source"]), "-o", str(folder), *kernel["arguments"]]
    halide.main()
