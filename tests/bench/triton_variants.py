"""Times Triton variants, against Ninja running one Python process for each."""

import ctypes
import itertools
import json
import os
import shlex
import shutil
from pathlib import Path
from statistics import median

import report
from builders import BenchError, Setup, fair_environment, timed
from device_code import elf_sections

TARGET = 3
SOURCES = Path(__file__).parent / "sources"
# For each kernel its signature, then its values of BLOCK, num_warps and num_stages.
KERNELS = {
    "softmax": ("*fp32:16,*fp32:16,i32", [256, 512, 1024, 2048], [1, 2, 4, 8], [1]),
    "layer_norm": (
        "*fp32:16,*fp32:16,*fp32:16,*fp32:16,i32",
        [256, 512, 1024, 2048],
        [1, 2, 4, 8],
        [1],
    ),
    "matmul": ("*fp32:16,*fp16:16,*fp16:16,i32:16,i32:16", [64, 128], [4, 8], [2, 3, 4, 5]),
}


def title(scale: float) -> str:
    return "16 Triton variants for sm_80, cold, against one process for each"


def reason_to_skip(directory: Path, scale: float) -> str | None:
    return None if os.environ.get("KNINJA_PYTHON") else "KNINJA_PYTHON names no Python with Triton"


def embedded_code(library: Path, symbol: str, copy: Path) -> Path:
    """A kninja_device_binary has two pointers to names, then the code's address and size."""
    find = ctypes.CDLL(str(library))[f"{symbol}_binary"]
    find.restype = ctypes.POINTER(ctypes.c_uint64)
    binary = find(b"sm_80")
    copy.write_bytes(ctypes.string_at(binary[2], binary[3]))
    return copy


def run_round(setup: Setup, entry: str, directory: Path, turn: int) -> tuple[float, float]:
    signature, *axes = KERNELS[entry]
    python = os.environ["KNINJA_PYTHON"]
    shutil.copytree(SOURCES, directory)
    variants = {f"{entry}_{b}_{w}_{s}": f"{b} {w} {s}" for b, w, s in itertools.product(*axes)}
    command = shlex.join([python, "triton_one.py"]).replace("$", "$$")
    (directory / "build.ninja").write_text(
        f"rule one\n  command = {command} $out {entry} '{signature}' $values\n"
        + "".join(f"build {name}: one\n  values = {values}\n" for name, values in variants.items())
    )
    kernel = {
        "source": "triton_kernels.py",
        "language": "triton",
        "entry": entry,
        "signature": signature,
        "variants": dict(zip(("BLOCK", "num_warps", "num_stages"), axes, strict=True)),
        "params": {"enable_fp_fusion": True},
        "cuda_archs": "8.0",
    }
    manifest = directory / "kninja.yaml"
    manifest.write_text(json.dumps({"libraries": {"bench": {"kernels": [kernel]}}}))

    environment = fair_environment("c") | {
        "KNINJA_PYTHON": python,
        "KNINJA_CACHE_DIR": str(directory / "cache"),
        "TRITON_CACHE_DIR": str(directory / "triton-cache"),
    }
    commands = [
        [setup.kninja, "build", str(manifest), "-B", str(directory / "out")],
        ["ninja", "-C", str(directory)],
    ]
    seconds = {
        i: timed([*commands[i], "-j", str(setup.jobs)], environment)[0]
        for i in (turn % 2, 1 - turn % 2)
    }

    for name in variants:
        ours = embedded_code(directory / "out/lib/libbench.so", name, directory / "ours")
        codes = [
            list(elf_sections(path, f".text.{entry}".encode())) for path in (ours, directory / name)
        ]
        if not codes[0] or codes[0] != codes[1]:
            raise BenchError(f"the machine code of {name} differs between the two builds")
    return seconds[0], seconds[1]


def measure(setup: Setup, scale: float, repeat: int, directory: Path) -> str:
    rows = [["", "kninja", "one process each", "speed-up", "target"]]
    for entry in KERNELS:
        rounds = [run_round(setup, entry, directory / f"{entry}-{i}", i) for i in range(repeat)]
        ours, theirs = ([sample[i] for sample in rounds] for i in (0, 1))
        ratio = median(theirs) / median(ours)
        verdict = report.verdict(f"{TARGET}x", ratio >= TARGET)
        rows.append([entry, report.cell(ours), report.cell(theirs), f"{ratio:.2f}x", verdict])
    lines = [*report.table(rows), "Every variant's machine code is the same in both. None was run."]
    return report.indented(lines)
