"""Finds the fastest variant for each shape, and keeps timings: kninja's, and other tuners'."""

import json
import operator
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from kninja import _core
from kninja._build import Spec
from kninja._harness_files import HarnessFiles
from kninja._program import core_defaults


def integers(values: Mapping[str, int]) -> dict[str, int]:
    """Takes NumPy's and PyTorch's integers too. Raises ValueError for anything else."""
    result = {}
    for name, value in values.items():
        try:
            result[name] = operator.index(value)
        except TypeError:
            raise ValueError(f"'{name}' is a {type(value).__name__}, not an integer") from None
        if not -(2**63) <= result[name] < 2**63:
            raise ValueError(f"'{name}' does not fit in 64 bits")
    return result


@dataclass(frozen=True)
class TuningKey:
    """One problem on one device. Another tuner may put any text in these."""

    kernel: str
    toolchain: str = ""
    device: str = ""
    shape: Mapping[str, int] = field(default_factory=dict, hash=False)
    precision: str = ""
    tag: str = ""

    def _tuple(self) -> tuple[str, str, str, dict[str, int], str, str]:
        shape = integers(self.shape)
        return (self.kernel, self.toolchain, self.device, shape, self.precision, self.tag)


@dataclass(frozen=True)
class Timing:
    """`status` is "ok", "wrong", "crashed", "hung" or "unbuilt". `config` must suit JSON."""

    candidate: str
    seconds: float = 0.0
    config: Mapping[str, Any] = field(default_factory=dict, hash=False)
    status: str = "ok"
    spread: float = 0.0
    samples: int = 0
    detail: str = ""


@dataclass(frozen=True)
class Timings:
    """The fastest comes first, and those that failed last."""

    key: TuningKey
    timings: list[Timing]

    @property
    def winner(self) -> Timing | None:
        return next((timing for timing in self.timings if timing.status == "ok"), None)


@dataclass(frozen=True)
class Tuning:
    shapes: list[Timings]
    compiled: int
    measured: int
    table: str = field(repr=False)
    html: str = field(repr=False)


def timings_from(lists: "_core._Timings") -> list[Timings]:
    return [
        Timings(
            TuningKey(*key),
            [Timing(row[0], row[1], json.loads(row[2] or "{}"), *row[3:]) for row in rows],
        )
        for key, rows in lists
    ]


def _say(line: str) -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print(f"kninja: {line}", file=sys.stderr)


def tune(spec: Spec, *, force: bool = False) -> Tuning:
    """Measures what is not stored, for the sources that have a `tune` key.

    Submitting the same spec then builds the winners. `force` measures everything again.

    A `harness` may be a function of a shape's sizes. It returns two dicts by parameter name: the
    entry's arguments, and the values that its outputs should get.
    """
    # A spec from an older pickle has no functions.
    with HarnessFiles(getattr(spec, "_harnesses", {})) as files:
        shapes, compiled, measured, table, html, warnings = _core.tune(
            spec._tuple, force, _say, files.prepare, core_defaults() | files.variables
        )
    if warnings:
        print(warnings, end="", file=sys.stderr)
    return Tuning(timings_from(shapes), compiled, measured, table, html)


def put_timings(key: TuningKey, timings: Iterable[Timing]) -> None:
    """Adds to the key's timings, replacing those of the same candidates."""
    rows = [
        (
            t.candidate,
            t.seconds,
            json.dumps(dict(t.config), allow_nan=False) if t.config else "",
            t.status,
            t.spread,
            t.samples,
            t.detail,
        )
        for t in timings
    ]
    _core.put_timings(key._tuple(), rows, core_defaults())


def get_timings(key: TuningKey) -> Timings:
    return timings_from(_core.get_timings(key._tuple(), core_defaults()))[0]
