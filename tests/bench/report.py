"""Holds one workload's measurements and lays them out as a table."""

from dataclasses import dataclass, field
from statistics import geometric_mean, median

COLD = "cold build"
NO_OP = "nothing changed"
NEW_DIRECTORY = "new build dir, warm cache"
FIRST_EDIT = "first edit of one kernel"
NEXT_EDIT = "next edit of that kernel"
HEADER_EDIT = "edit of a common header"
NEW_FOLDER = "new folder, warm cache"

NINJA = "CMake and Ninja"
PRECOMPILED = "with a precompiled header"
UNITY = "as a unity build"
CCACHE = "with ccache"
SCCACHE = "with sccache"
PLAIN = "the plain build"

Targets = dict[tuple[str, str], float]
"""By scenario and peer, how many times as fast kninja should be."""


@dataclass
class Results:
    seconds: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    """By scenario, then by tool."""
    notes: dict[str, str] = field(default_factory=dict)

    def add(self, scenario: str, tool: str, seconds: float) -> None:
        self.seconds.setdefault(scenario, {}).setdefault(tool, []).append(seconds)

    def render(self, targets: Targets) -> str:
        rows = [["", "kninja", "against", "", "speed-up", "target"]]
        for scenario, times in self.seconds.items():
            start = [scenario, cell(times["kninja"])]
            for peer in sorted(times.keys() - {"kninja"}):
                ratio = median(times[peer]) / median(times["kninja"])
                target = targets.get((scenario, peer))
                judged = verdict(f"{target:.3g}x", ratio >= target) if target else ""
                rows.append([*start, peer, cell(times[peer]), f"{ratio:.2f}x", judged])
                start = ["", ""]
            if len(times) == 1:
                rows.append([*start, "", "", "", ""])
        return indented([*table(rows), *self.notes.values()])


def verdict(target: str, met: bool) -> str:
    return f"{target} {'met' if met else 'MISSED'}"


def indented(lines: list[str]) -> str:
    return "\n".join(f"  {line}" for line in lines)


def run_time_note(ratios: dict[str, float]) -> str:
    worst, mean = max(ratios, key=ratios.__getitem__), geometric_mean(ratios.values())
    return (
        f"Run time, batched over `batch: off`: {mean:.3f} ({verdict('1.03', mean <= 1.03)}) as a "
        f"geometric mean, best {min(ratios.values()):.2f}, worst {ratios[worst]:.2f} ({worst})."
    )


def cell(samples: list[float]) -> str:
    middle = median(samples)
    text = f"{middle:.2f} s" if middle >= 0.9995 else f"{1000 * middle:.3g} ms"
    if middle < 0.0001:
        text = f"{1e6 * middle:.2g} µs"
    if len(samples) == 1:
        return text
    return f"{text} ±{50 * (max(samples) - min(samples)) / middle:.0f}%"


def table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    ]
