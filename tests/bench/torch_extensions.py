"""Times cpp_extension.load_inline with kninja, in stock PyTorch, and with its use_pch=True."""

import subprocess
import time
from pathlib import Path
from statistics import median

import report
import torch_models
from builders import Setup

reason_to_skip = torch_models.reason_to_skip

# use_pch leaves a header in PyTorch's own folder, which the next build without it removes.
TOOLS = ("use_pch", "stock", "kninja")
BUILDS = {
    "the first extension": ("first", "2"),
    "a new one (4x)": ("second", "3"),
    "the same after an edit (4x)": ("second", "4"),
}


def title(scale: float) -> str:
    return "load_inline with torch/extension.h, each build in a new process"


def wait_for_background(folder: Path) -> float:
    """Until no compiler has files in this folder for two seconds on end."""
    start = last = time.perf_counter()
    while time.perf_counter() - last < 2:
        if subprocess.run(["pgrep", "-f", f"{folder}/"], capture_output=True).stdout:
            last = time.perf_counter()
        time.sleep(0.2)
    return last - start


def measure(setup: Setup, scale: float, repeat: int, directory: Path) -> str:
    times: dict[tuple[str, str], list[float]] = {}
    waits = []
    for turn in range(repeat):
        for tool in TOOLS:
            folder = directory / f"{tool}-{turn}"
            for row, arguments in BUILDS.items():
                script = "extension_timing.py", tool, *arguments
                said = torch_models.run_script(setup, folder, folder / "cache", *script)
                times.setdefault((row, tool), []).append(float(said))
                if tool == "kninja" and arguments[0] == "first":
                    waits.append(wait_for_background(folder))
    rows = [["(target)", *reversed(TOOLS), "against stock", "against use_pch"]]
    for row in BUILDS:
        ours, *peers = (times[row, tool] for tool in reversed(TOOLS))
        ratios = [f"{median(peer) / median(ours):.2f}x" for peer in peers]
        rows.append([row, *map(report.cell, [ours, *peers]), *ratios])
    note = f"After the first, kninja made its prefix in the background in {report.cell(waits)}."
    return report.indented([*report.table(rows), note])
