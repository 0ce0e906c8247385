"""The checks. As a program, this runs one: NAME FOLDER ARCH run|build."""

import ctypes
import importlib.util
import json
import os
import subprocess
import sys
import sysconfig
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import kninja
from kninja._program import PROGRAM
from kninja.check_gpu import _sources

SKIPPED = 77


class Skipped(Exception):
    """Says what this machine lacks."""


def _expect(what: str, found: Any, wanted: Any) -> None:
    if found != wanted:
        sys.exit(f"{what}: got {found}, and expected {wanted}")


def _expect_value(what: str, found: int, wanted: int) -> None:
    _expect(what + " (a negative number is an error code)" * (found < 0), found, wanted)


def _kninja(*arguments: str, **variables: str) -> str:
    run = subprocess.run(
        [PROGRAM, *arguments], env=os.environ | variables, stdout=subprocess.PIPE, text=True
    )
    if run.returncode != 0:
        sys.exit(f"{run.stdout}kninja {arguments[0]} failed")
    return run.stdout


def _build(library: dict[str, Any], *arguments: str, **variables: str) -> Any:
    Path("kninja.yaml").write_text(json.dumps({"libraries": {"ops": library}}))
    return json.loads(_kninja("build", "--json", *arguments, **variables))


def _load(report: Any) -> ctypes.CDLL:
    return ctypes.CDLL(report["libraries"]["ops"]["path"])


def _same_names(arch: str, runs: bool, names: list[str], is_batched: bool) -> int:
    Path("result.h").write_text(_sources.RESULT_H)
    for name in names:
        Path(f"{name}.cu").write_text('#include "result.h"\n' + _sources.SAME_NAMES[name])
    kernels = [{"source": f"{name}.cu", "entry": name, "variants": {"N": [1, 2]}} for name in names]
    wanted = {f"{name}_{n}": 100 * n for name in names for n in (1, 2)}
    library = {"kernels": kernels, "cuda_archs": arch, "batch": "auto" if is_batched else "off"}
    # With free job slots, kninja would rather compile them side by side than in a batch.
    report = _build(library, "-j1") if is_batched else _build(library, KNINJA_STEPS="0")
    _expect("kernels compiled", report["kernels"]["compiled"], len(wanted))
    batched = _kninja("explain").count("cached, in a batch of")
    _expect("kernels built in a batch", batched, len(wanted) if is_batched else 0)
    if not is_batched:
        _expect("steps that kninja ran itself", report.get("stages"), None)
    loaded = _load(report)
    for symbol, value in wanted.items() if runs else ():
        _expect_value(symbol, loaded[symbol](), value)
    return len(wanted)


def batched(arch: str, runs: bool) -> str:
    count = _same_names(arch, runs, list(_sources.SAME_NAMES), is_batched=True)
    return f"{count} CUDA kernels, each in a batch with others"


def alone(arch: str, runs: bool) -> str:
    count = _same_names(arch, runs, ["variables"], is_batched=False)
    return f"{count} CUDA kernels, each by one plain nvcc call"


def steps(arch: str, runs: bool) -> str:
    Path("result.h").write_text(_sources.RESULT_H)
    for when, on_device, on_host, step in [
        ("at first", 100, 1, "run"),
        ("after an edit of host code", 100, 2, "cached"),
        ("after an edit of device code", 200, 2, "run"),
    ]:
        text = _sources.SUM.replace("ON_DEVICE", str(on_device)).replace("ON_HOST", str(on_host))
        Path("sum.cu").write_text(text)
        report = _build({"kernels": "sum.cu", "cuda_archs": arch})
        if "stages" not in report:
            sys.exit("kninja made one plain nvcc call, and did not compile in steps")
        done = [way for way, count in report["stages"]["ptxas"].items() if count]
        _expect(f"ptxas {when}", done, [step])
        loaded = _load(report)
        if runs:
            _expect_value(f"the sum {when}", loaded.sum(), on_device + on_host)
    return "a CUDA kernel in steps: cold, with its device code reused, and with that edited"


def triton(arch: str, runs: bool) -> str:
    python = os.environ["KNINJA_PYTHON"]
    has_it = "import importlib.util as u, sys; sys.exit(not u.find_spec('triton'))"
    if subprocess.run([python, "-c", has_it]).returncode != 0:
        raise Skipped(f"{python} has no Triton")
    Path("scale.py").write_text(_sources.TRITON_SCALE)
    Path("count.cu").write_text(_sources.COUNT_DOUBLED)
    kernel = {
        "source": "scale.py",
        "language": "triton",
        "entry": "scale",
        "signature": "*fp32, *fp32, i32",
        "params": {"BLOCK": 256},
    }
    loaded = _load(_build({"kernels": [kernel, "count.cu"], "cuda_archs": arch}))
    count, launcher = loaded.doubled_by_launcher, loaded.scale
    if runs:
        _expect_value("values that Triton doubled", count(launcher), 5000)
    return "a Triton kernel and its launcher"


def _tune(arch: str, runs: bool, harness: Any) -> str:
    Path("scale.cu").write_text(_sources.SCALE)
    Path("count.cu").write_text(_sources.COUNT_DOUBLED)
    kernel = {
        "source": "scale.cu",
        "entry": "scale",
        "variants": {"BLOCKS": [1, 4096], "FACTOR": [2, 3]},
        "when": "True",
        "tune": {"harness": harness, "shapes": [{"n": 1 << 22}]},
        "dispatch": {"fallback": {"BLOCKS": 1, "FACTOR": 2}},
    }
    spec = kninja.Spec([kernel, "count.cu"], cuda_archs=arch)
    if runs:
        timings = kninja.tune(spec).shapes[0].timings
        right = [timing.candidate for timing in timings if timing.status == "ok"]
        wrong = sorted(timing.candidate for timing in timings if timing.status == "wrong")
        _expect("right, the fastest first", right, ["BLOCKS=4096,FACTOR=2", "BLOCKS=1,FACTOR=2"])
        _expect("wrong", wrong, ["BLOCKS=1,FACTOR=3", "BLOCKS=4096,FACTOR=3"])
    library = kninja.submit([spec])[0].result()
    chosen = library.scale_variant(1 << 22)
    _expect("the variant that is chosen", chosen, f"BLOCKS={4096 if runs else 1},FACTOR=2")
    if not runs:
        return "the fallback and its dispatch; the harness is built only to be run"
    loaded = ctypes.CDLL(library.path)
    _expect_value("values that it doubled", loaded.doubled_by_function(loaded.scale), 5000)
    return "4 variants timed; the wrong ones were refused, and dispatch calls the fastest"


def tuning(arch: str, runs: bool) -> str:
    Path("harness.cu").write_text(_sources.HARNESS)
    return _tune(arch, runs, "harness.cu")


def _harness(n: int) -> tuple[dict[str, Any], dict[str, Any]]:
    import numpy

    x = numpy.arange(n, dtype="float32")
    return {"x": x}, {"out": 2 * x}


def python_tuning(arch: str, runs: bool) -> str:
    if not importlib.util.find_spec("numpy"):
        raise Skipped(f"{sys.executable} has no NumPy")
    return _tune(arch, runs, _harness)


def pytorch(arch: str, runs: bool) -> str:
    if not importlib.util.find_spec("torch"):
        raise Skipped(f"{sys.executable} has no PyTorch")
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        raise Skipped("an extension needs Python.h, which is not installed")
    import torch
    from torch.utils import cpp_extension

    from kninja.torch import enable

    if not torch.version.cuda:
        raise Skipped(f"PyTorch {torch.__version__} was built without CUDA")
    if runs and not torch.cuda.is_available():
        sys.exit(f"PyTorch {torch.__version__}, for CUDA {torch.version.cuda}, finds no GPU")
    # PyTorch looks for Ninja on PATH, and for the GPU's arch if none is named.
    os.environ["PATH"] += os.pathsep + os.path.dirname(os.environ.get("KNINJA_NINJA", "/usr/bin/"))
    os.environ["TORCH_CUDA_ARCH_LIST"] = "" if arch == "native" else arch
    os.environ["TORCH_EXTENSIONS_DIR"] = os.path.abspath("extensions")
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "kninja")
        enable()
    Path("scale.cu").write_text("#define BLOCKS 8\n#define FACTOR 2\n" + _sources.SCALE)
    Path("binding.cpp").write_text(_sources.BINDING)
    module = cpp_extension.load("twice", ["binding.cpp", "scale.cu"])
    _expect("built by kninja", b'"cuda_archs"' in Path(module.__file__).read_bytes(), True)
    if runs:
        x = torch.randn(5000, device="cuda")
        _expect("values that it doubled", int((module.twice(x) == 2 * x).sum()), 5000)
    return f"a CUDA extension of PyTorch {torch.__version__}"


CHECKS: dict[str, Callable[[str, bool], str]] = {
    check.__name__.replace("_", "-"): check
    for check in (batched, alone, steps, triton, tuning, python_tuning, pytorch)
}


def _main(name: str, folder: str, arch: str, mode: str) -> int:
    os.chdir(folder)
    try:
        summary, status = CHECKS[name](arch, mode == "run"), 0
    except Skipped as reason:
        summary, status = str(reason), SKIPPED
    except kninja.BuildError as error:
        sys.exit(str(error))
    Path("summary").write_text(summary)
    return status


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))
