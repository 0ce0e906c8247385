"""Times cpp_extension.load_inline with kninja, in stock PyTorch, and with its use_pch=True."""

import sys
from pathlib import Path
from statistics import median

import report
import torch_models
from builders import Setup, wait_for_background

reason_to_skip = torch_models.reason_to_skip

# use_pch leaves a header in PyTorch's own folder, which the next build without it removes.
TOOLS = ("kninja", "use_pch", "stock")
FIRST, NEW, EDITED = "the first extension", "a new one (4x)", "the same after an edit (4x)"


def title(scale: float) -> str:
    return "load_inline with torch/extension.h, each build in a new process"


def measure(setup: Setup, scale: float, repeat: int, directory: Path) -> str:
    """The first extension is built once by each tool, and the others `repeat` times."""
    builds = [(FIRST, "first", "2")]
    for turn in range(repeat):
        builds += [(NEW, f"new{turn}", f"{turn}3"), (EDITED, f"new{turn}", f"{turn}4")]
    times: dict[tuple[str, str], list[float]] = {}
    waited = 0.0
    for tool in TOOLS:
        folder = directory / tool
        for row, name, factor in builds:
            script = "extension_timing.py", tool, name, str(int(factor))
            said = torch_models.run_script(setup, folder, folder / "cache", *script)
            times.setdefault((row, tool), []).append(float(said))
            waited += wait_for_background(f"TMPDIR={folder}")
            print(f"  {tool}, {row}: {float(said):.1f} s", file=sys.stderr, flush=True)
    rows = [["(target)", *TOOLS, *(f"against {peer}" for peer in TOOLS[1:])]]
    for row in (FIRST, NEW, EDITED):
        ours, *peers = (times[row, tool] for tool in TOOLS)
        ratios = [f"{median(peer) / median(ours):.2f}x" for peer in peers]
        rows.append([row, *map(report.cell, [ours, *peers]), *ratios])
    note = f"kninja worked for {waited:.0f} s in the background, which no time above includes."
    return report.indented([*report.table(rows), note])
