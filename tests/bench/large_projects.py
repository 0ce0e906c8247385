"""How kninja's own work grows with the project, and with the store."""

import ctypes
import hashlib
import shutil
from pathlib import Path

import report
from builders import BenchError, Builder, CMake, Kninja, Setup, in_turn, peak_memory, timed
from workloads import Workload

SAMPLES = 5
MIB = 1 << 20


def title(scale: float) -> str:
    return (
        f"{round(10_000 * scale)} one-line kernels, and a store of {round(100_000 * scale)} entries"
    )


def reason_to_skip(directory: Path, scale: float) -> str | None:
    return None if shutil.which("cmake") else "cmake is not installed"


def small_kernels(count: int) -> Workload:
    text = "#include <stddef.h>\n#include <stdint.h>\nint k{0}(void) {{ return {0}; }}\n"
    kernels = {f"k{i}.c": text.format(i) for i in range(count)}
    return Workload(title="", language="c", targets={}, flags=["-O2"], kernels=kernels)


def check(builder: Builder, count: int) -> None:
    library = ctypes.CDLL(str(builder.library))
    if any(library[f"k{i}"]() != i for i in range(count)):
        raise BenchError(f"{builder.name} built wrong values")


def fill(kninja: Kninja, entries: int) -> None:
    """Adds blobs, and recipes with no records, in the store's own format."""
    for i in range(entries // 2):
        name = hashlib.sha256(blob := str(i).encode()).hexdigest()
        label = f"kninja records v1 {name}\n".encode()
        record = label + hashlib.sha256(label + b"\0").digest() + b"\0"
        for category, data in (("blobs", blob), ("records", record)):
            folder = kninja.cache / "v1" / category / name[:2]
            folder.mkdir(exist_ok=True)
            (folder / name).write_bytes(data)
    for command in ("verify", "gc"):
        timed([kninja.command()[0], "cache", command], kninja.environment)


def cold_plan(kninja: Kninja) -> float:
    """With the toolchain known, and no kernel."""
    shutil.rmtree(kninja.library.parents[1], ignore_errors=True)
    return timed(kninja.command("gen"), kninja.environment)[0]


def measure(setup: Setup, scale: float, repeat: int, directory: Path) -> str:
    count, samples = round(10_000 * scale), SAMPLES * repeat
    builds = []
    for name, size in (("large", count), ("small", count // 10), ("full", count // 10)):
        workload = small_kernels(size)
        workload.write(directory / name / "src")
        builds.append(Kninja(setup, workload, directory / name / "src"))
        cold_plan(builds[-1])
    large, small, full = builds
    plans = [[cold_plan(large), cold_plan(small)] for _ in range(samples)]
    _, peak = peak_memory(large.command("build"), large.environment)
    ninja = CMake(setup, small_kernels(count), directory / "large/src")
    builders: list[Builder] = [large, ninja, small, full]
    for builder in builders:
        builder.build()
        check(builder, count if builder in (large, ninja) else count // 10)
    fill(full, round(100_000 * scale))

    results = report.Results()
    tenth, usual = "a tenth of the kernels", "a store of only those"
    cold, warm, store = "planning, cold", "planning, all cached", "look-ups in a full store"
    for turn, (ours, theirs) in enumerate(plans):
        results.add(cold, "kninja", ours)
        results.add(cold, tenth, theirs)
        times = {builder: builder.build() for builder in in_turn(builders, turn)}
        for scenario, own, peer, other in (
            (report.NO_OP, large, report.NINJA, ninja),
            (warm, large, tenth, small),
            (store, full, usual, small),
        ):
            results.add(scenario, "kninja", times[own])
            results.add(scenario, peer, times[other])
    large.expect_compiled(0, report.NO_OP)
    full.expect_compiled(0, store)
    peak = max(peak, peak_memory(large.command("build"), large.environment)[1])
    judged = report.verdict("200 MiB", peak < 200 * MIB)
    results.notes["memory"] = (
        f"The largest process, compilers included: {peak // MIB} MiB ({judged})."
    )
    targets = {
        (report.NO_OP, report.NINJA): 1 / 2,
        (cold, tenth): 1 / 12,
        (warm, tenth): 1 / 12,
        (store, usual): 1 / 1.2,
    }
    return results.render(targets if scale == 1 else {})
