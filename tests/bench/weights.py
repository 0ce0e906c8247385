"""Times the embedding of weights, against hashing and copying them and against `.incbin`."""

import json
import os
import random
import shutil
import sys
from pathlib import Path
from statistics import median

import report
from builders import Setup, compiler_name, fair_environment, peak_memory, timed

MIB = 1 << 20
GIB = 1 << 30
TIME_TARGET = 2
MEMORY_TARGET = 100 * MIB
FLOOR = "openssl dgst -sha256 + cp"

_KERNEL = "int one(void) { return 1; }\n"
_ASSEMBLY = """\
.section .rodata
.globl weights_start, weights_end
.balign 64
weights_start: .incbin "weights.bin"
weights_end:
.section .note.GNU-stack, "", %progbits
"""
# In a process of its own, which lets go of the library's pages when it ends.
_COMPARE = """\
import ctypes, os, sys
library = ctypes.CDLL(sys.argv[1])
start, end = (
    ctypes.addressof(ctypes.c_char.in_dll(library, f"weights_{name}")) for name in ("start", "end")
)
if end - start != os.path.getsize(sys.argv[2]):
    sys.exit(f"the library holds {end - start} bytes")
with open(sys.argv[2], "rb") as file:
    while block := file.read(1 << 20):
        if ctypes.string_at(start, len(block)) != block:
            sys.exit(f"the library's bytes differ before offset {file.tell()}")
        start += len(block)
"""


def title(scale: float) -> str:
    return f"{_amount(GIB * scale)} of random bytes, from the page cache into a shared library"


def reason_to_skip(directory: Path, scale: float) -> str | None:
    for tool in ("openssl", "ninja", compiler_name("c")):
        if not shutil.which(tool):
            return f"{tool} is not installed"
    if shutil.disk_usage(directory).free < 6 * GIB * scale:
        return f"{directory} has less than {_amount(6 * GIB * scale)} free"
    return None


def _amount(size: float) -> str:
    return f"{size / GIB:.3g} GiB" if size >= 0.1 * GIB else f"{size / MIB:.3g} MiB"


class _Trial:
    """One file of weights, and the ways to embed it. Each starts cold and removes its outputs."""

    def __init__(self, setup: Setup, directory: Path, size: int, sparse: bool = False):
        self._setup = setup
        self._directory = directory
        self._out = directory / "out"
        self._weights = directory / "weights.bin"
        self._environment = fair_environment("c") | {"KNINJA_CACHE_DIR": str(self._out / "cache")}
        directory.mkdir(parents=True, exist_ok=True)
        library = {
            "kernels": ["kernel.c"],
            "constants": [{"name": "weights", "file": "weights.bin"}],
            "link": [f"-fuse-ld={setup.linker}"],
        }
        (directory / "kninja.yaml").write_text(json.dumps({"libraries": {"bench": library}}))
        (directory / "kernel.c").write_text(_KERNEL)
        (directory / "weights.s").write_text(_ASSEMBLY)
        generator = random.Random(size)
        blocks = range(0, size, MIB)
        with self._weights.open("wb") as file:
            for offset in (blocks[0], blocks[-1]) if sparse else blocks:
                file.seek(offset)
                file.write(generator.randbytes(min(MIB, size - offset)))
            file.flush()
            # Its write-back would otherwise fall within the first sample.
            os.fsync(file.fileno())

    def _measure(self, commands: list[list[str]], library: Path | None) -> tuple[float, int]:
        """Returns the seconds in all, and the peak memory of any one process."""
        self._out.mkdir()
        runs = [peak_memory(command, self._environment) for command in commands]
        if library:
            compare = [sys.executable, "-c", _COMPARE, str(library), str(self._weights)]
            timed(compare, self._environment)
        shutil.rmtree(self._out)
        return sum(seconds for seconds, _ in runs), max(peak for _, peak in runs)

    def kninja(self) -> tuple[float, int]:
        manifest, out = self._directory / "kninja.yaml", self._out / "build"
        command = [self._setup.kninja, "build", str(manifest), "-B", str(out)]
        return self._measure([[*command, "-j", str(self._setup.jobs)]], out / "lib/libbench.so")

    def hash_and_copy(self) -> tuple[float, int]:
        weights = str(self._weights)
        commands = [["openssl", "dgst", "-sha256", weights], ["cp", weights, str(self._out)]]
        return self._measure(commands, None)

    def incbin(self, linker: str) -> tuple[float, int]:
        library = self._out / "libbench.so"
        flags = ["-O3", "-fPIC", "-shared", f"-fuse-ld={linker}", f"-Wa,-I{self._directory}"]
        sources = [str(self._directory / name) for name in ("kernel.c", "weights.s")]
        return self._measure([[compiler_name("c"), *flags, *sources, "-o", str(library)]], library)


def measure(setup: Setup, scale: float, repeat: int, directory: Path) -> str:
    def size(gibibytes: float) -> int:
        return max(1, round(gibibytes * GIB * scale))

    trial = _Trial(setup, directory, size(1))
    ways = {"kninja": trial.kninja, FLOOR: trial.hash_and_copy}
    if shutil.which("ld.bfd"):
        ways[".incbin, GNU ld"] = lambda: trial.incbin("bfd")
    if shutil.which("ld.lld"):
        ways[".incbin, lld"] = lambda: trial.incbin("lld")
    names = list(ways)
    samples: dict[str, list[tuple[float, int]]] = {name: [] for name in names}
    for turn in range(repeat):
        print(f"  round {turn + 1} of {repeat}", file=sys.stderr)
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            samples[name].append(ways[name]())

    floor = median(seconds for seconds, _ in samples[FLOOR])
    rows = [["", "cold build", "vs hash + copy", "peak memory", "target" if scale == 1 else ""]]
    for name, runs in samples.items():
        times = [seconds for seconds, _ in runs]
        ratio = median(times) / floor
        target = report.verdict(f"{TIME_TARGET}x", ratio <= TIME_TARGET) if name == "kninja" else ""
        memory = f"{max(peak for _, peak in runs) / MIB:.0f} MiB"
        rows.append([name, report.cell(times), f"{ratio:.2f}x", memory, target])

    for gibibytes, sparse in ((0.45, False), (4.5, True)):
        _, peak = _Trial(setup, directory, size(gibibytes), sparse).kninja()
        name = f"kninja, {_amount(size(gibibytes))}{' (sparse)' if sparse else ''}"
        target = report.verdict(f"{MEMORY_TARGET // MIB} MiB", peak < MEMORY_TARGET)
        rows.append([name, "", "", f"{peak / MIB:.0f} MiB", target])

    lines = [
        *report.table(rows),
        "Peak memory is that of the largest process. Every library's bytes equal the file's.",
    ]
    return report.indented(lines)
