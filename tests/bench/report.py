"""Holds one workload's measurements and lays them out as a table."""

from dataclasses import dataclass, field
from statistics import geometric_mean, median

COLD = "cold build"
NO_OP = "nothing changed"
NEW_DIRECTORY = "new build dir, warm cache"
FIRST_EDIT = "first edit of one kernel"
NEXT_EDIT = "next edit of that kernel"


@dataclass
class Results:
    seconds: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    """By scenario, then by tool."""
    run_time_ratios: dict[str, float] = field(default_factory=dict)
    """Batched over unbatched, by kernel."""
    ran_kernels: bool = False

    def add(self, scenario: str, tool: str, seconds: float) -> None:
        self.seconds.setdefault(scenario, {}).setdefault(tool, []).append(seconds)

    def speed_up(self, scenario: str, peer: str) -> float:
        times = self.seconds[scenario]
        # CMake has no cache, so a new build directory costs it a cold build.
        return median(times.get(peer) or self.seconds[COLD][peer]) / median(times["kninja"])


def cell(samples: list[float] | None) -> str:
    if not samples:
        return "as cold"
    middle = median(samples)
    text = f"{middle:.2f} s" if middle >= 1 else f"{1000 * middle:.0f} ms"
    if middle < 0.002:
        text = f"{1e6 * middle:.1f} µs"
    if len(samples) == 1:
        return text
    return f"{text} ±{50 * (max(samples) - min(samples)) / middle:.0f}%"


def table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    ]


def render(results: Results, target: float | None) -> str:
    peers = sorted(tool for tool in results.seconds[COLD] if tool != "kninja")
    rows = [["", "kninja", *peers, *(f"vs {peer}" for peer in peers), "target" if target else ""]]
    for scenario, times in results.seconds.items():
        verdict = ""
        if scenario == COLD and target:
            met = results.speed_up(COLD, "CMake") >= target
            verdict = f"{target:g}x {'met' if met else 'MISSED'}"
        cells = [cell(times.get(tool)) for tool in ["kninja", *peers]]
        ratios = [f"{results.speed_up(scenario, peer):.2f}x" for peer in peers]
        rows.append([scenario, *cells, *ratios, verdict])

    lines = table(rows)
    if run_times := results.run_time_ratios:
        worst = max(run_times, key=run_times.__getitem__)
        lines.append(
            f"Run time, batched over `batch: off`: {geometric_mean(run_times.values()):.3f} "
            f"(geometric mean), best {min(run_times.values()):.2f}, "
            f"worst {run_times[worst]:.2f} ({worst})."
        )
    if results.ran_kernels:
        lines.append("Every kernel's values agree between all builds.")
    else:
        lines.append("Device code and host-side values are right. No GPU: kernels were not run.")
    return "\n".join(f"  {line}" for line in lines)
