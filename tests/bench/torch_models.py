"""Times kninja.torch and the Python package against PyTorch's own builders."""

import json
import os
import subprocess
from pathlib import Path
from statistics import median

import report
from builders import BenchError, Setup, batched_note

SOURCES = Path(__file__).parent / "sources"
ROOT = Path(__file__).parents[2]
MODELS = ["resnet18", "distilgpt2", "training"]

Samples = dict[str, tuple[list[float], list[float]]]
"""By row, kninja's times and its peer's."""


def title(scale: float) -> str:
    return "torch.compile and load_inline, against PyTorch with its own precompiled header"


def reason_to_skip(directory: Path, scale: float) -> str | None:
    return None if os.environ.get("TORCH_PYTHON") else "TORCH_PYTHON names no Python with PyTorch"


def run_script(setup: Setup, folder: Path, cache: Path, script: str, *arguments: str | Path) -> str:
    """All that PyTorch caches goes in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    python = Path(os.environ["TORCH_PYTHON"])
    environment = os.environ | {
        "PATH": f"{python.parent}:{os.environ['PATH']}",
        "PYTHONPATH": f"{Path(setup.kninja).parents[1]}/python:{ROOT}/examples/torch",
        "TMPDIR": str(folder),
        "TORCHINDUCTOR_CACHE_DIR": str(folder / "inductor"),
        "TORCH_EXTENSIONS_DIR": str(folder / "extensions"),
        "TORCHINDUCTOR_COMPILE_THREADS": str(setup.jobs),
        # ccache would only slow these builds, each of which is new.
        "TORCH_NO_COMPILER_WRAPPER": "1",
        "TVM_FFI_CACHE_DIR": str(folder / "tvm-ffi"),
        "MAX_JOBS": str(setup.jobs),
        "KNINJA_CACHE_DIR": str(cache),
    }
    command = [python, "-B", SOURCES / script, *arguments]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    if result.returncode:
        raise BenchError(f"{script} failed:\n{result.stderr}")
    return result.stdout


def run_round(setup: Setup, kernels: Path, directory: Path, turn: int, samples: Samples) -> None:
    def take(tool: str, name: str, *arguments: str | Path, again: str = "") -> dict[str, float]:
        folder, cache = directory / f"{tool}-{name}{again}", directory / f"cache-{name}"
        said = run_script(setup, folder, cache, "torch_timings.py", tool, *arguments)
        return dict(json.loads(said.splitlines()[-1]))

    def add(row: str, ours: float, theirs: float) -> None:
        for times, seconds in zip(samples.setdefault(row, ([], [])), (ours, theirs), strict=True):
            times.append(seconds)

    def both(name: str, *arguments: str | Path) -> tuple[dict[str, float], dict[str, float]]:
        order = ("stock", "kninja") if turn % 2 else ("kninja", "stock")
        found = {tool: take(tool, name, *arguments) for tool in order}
        return found["kninja"], found["stock"]

    for name in MODELS:
        ours, theirs = both(name, "model", name, directory / f"{name}.pt")
        add(f"{name}, cold (2.5x)", ours["seconds"], theirs["seconds"])
    ours, theirs = both("autotune", "autotune", "distilgpt2")
    add("distilgpt2, cold with max-autotune (1.5x)", ours["seconds"], theirs["seconds"])
    if setup.scenarios == {"cold"}:
        return
    for name in MODELS:
        again = take("kninja", name, "model", name, directory / f"{name}.pt", again="-again")
        cold = samples[f"{name}, cold (2.5x)"][1][-1]
        add(f"{name}, new Inductor folder", again["seconds"], cold)
        stock = directory / f"stock-{name}" / "inductor"
        found = take("kninja", name, "run", name, stock, again="-run")
        add(f"{name}, run time (0.97x)", found["ours"], found["theirs"])
    ours, theirs = both("native", "native", kernels)
    add(f"{ours['count']} captured kernels (5x)", ours["seconds"], theirs["seconds"])
    ours = take("kninja", "inline", "inline")
    found = take("kninja", "hit", "hit", directory / "copy.so")
    add("hit and load, against 2 dlopen + 1 ms (1x)", found["hit"], 2 * found["dlopen"] + 1e-3)
    add("one call, against ctypes (1x)", found["call"], found["ctypes"])
    if ffi := take("stock", "ffi", "ffi"):
        add("against tvm-ffi: load_inline, cold", ours["seconds"], ffi["seconds"])
        add("against tvm-ffi: load_inline, cached", found["hit"], ffi["hit"])
        add("against tvm-ffi: a call with tensors", found["tensors"], ffi["call"])


def measure(setup: Setup, scale: float, repeat: int, directory: Path) -> str:
    kernels = directory / "kernels.json"
    if is_whole := setup.scenarios != {"cold"}:
        run_script(setup, directory / "capture", directory / "cache", "torch_capture.py", kernels)
    samples: Samples = {}
    for turn in range(repeat):
        run_round(setup, kernels, directory / f"round-{turn + 1}", turn, samples)
    rows = [["(target)", "kninja", "peer", "speed-up"]]
    for row, (ours, theirs) in samples.items():
        ratio = median(theirs) / median(ours)
        rows.append([row, report.cell(ours), report.cell(theirs), f"{ratio:.2f}x"])
    lines = [*report.table(rows), "Each model's results are the same in both."]
    if is_whole:
        count = len(json.loads(kernels.read_text()))
        lines.append(batched_note(directory / "round-1/cache-native", count))
    return report.indented(lines)
