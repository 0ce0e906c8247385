"""Times kninja against CMake with Ninja, plain and with a precompiled header.

All use the same compiler, flags, linker and -j. kninja's cold time includes everything, from an
empty cache and build directory. CMake's leaves out its configure step. The weights workload
times the embedding of 1 GiB instead, against hashing and copying it and against .incbin. The
peer of triton is Ninja with one process for each variant, and that of torch is PyTorch itself.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import report
import torch_models
import triton_variants
import weights
from builders import BenchError, Builder, CMake, Kninja, Setup, best_linker, compiler_name
from library import Library, Values, differing, run_time_ratios
from report import Results
from workloads import WORKLOADS, Workload

OTHERS = {"weights": weights, "triton": triton_variants, "torch": torch_models}
NAMES = [*WORKLOADS, *OTHERS]


def reason_to_skip(workload: Workload) -> str | None:
    for tool in ("cmake", "ninja", compiler_name(workload.language)):
        if not shutil.which(tool):
            return f"{tool} is not installed"
    if "-mavx2" in workload.flags:
        features = set(Path("/proc/cpuinfo").read_text().split())
        if not {"avx2", "fma"} <= features:
            return "this CPU lacks AVX2 or FMA"
    return None


def agreed_values(builders: list[Builder], workload: Workload) -> Values:
    first, *others = builders
    values = Library(first.library, workload).values()
    for other in others:
        if wrong := differing(values, Library(other.library, workload).values()):
            raise BenchError(f"{first.name} and {other.name} disagree on {', '.join(wrong)}")
    return values


def expect_compiled(kninja: Kninja, count: int, scenario: str) -> None:
    if kninja.compiled != count:
        raise BenchError(f"{scenario}: kninja compiled {kninja.compiled} kernels, not {count}")


def run_round(setup: Setup, workload: Workload, sources: Path, turn: int, results: Results) -> None:
    """Takes one sample of every scenario from every tool, starting from nothing."""
    workload.write(sources)
    kninja = Kninja(setup, workload, sources)
    builders: list[Builder] = [CMake(setup, workload, sources), kninja]
    if workload.precompiled:
        builders.append(CMake(setup, workload, sources, precompile=True))
    # The tools take turns at going first, so that none always meets cold files or a hot CPU.
    first = turn % len(builders)
    builders = builders[first:] + builders[:first]

    def measure(scenario: str) -> None:
        for builder in builders:
            results.add(scenario, builder.name, builder.build())

    measure(report.COLD)
    expect_compiled(kninja, len(workload.symbols), report.COLD)
    values = agreed_values(builders, workload)
    results.ran_kernels = bool(values)
    if workload.on_gpu:
        return

    measure(report.NO_OP)
    expect_compiled(kninja, 0, report.NO_OP)
    results.add(report.NEW_DIRECTORY, kninja.name, kninja.build_in_new_directory())
    expect_compiled(kninja, 0, report.NEW_DIRECTORY)

    if turn == 0:
        unbatched = Kninja(setup, workload, sources, batch=False)
        unbatched.build()
        agreed_values([kninja, unbatched], workload)
        libraries = Library(kninja.library, workload), Library(unbatched.library, workload)
        results.run_time_ratios = run_time_ratios(*libraries, workload.symbols)

    # The first edit takes a kernel out of its batch, which later edits need not do.
    for revision, scenario in enumerate([report.FIRST_EDIT, report.NEXT_EDIT], start=1):
        edited = workload.edit(sources, revision)
        measure(scenario)
        before, values = values, agreed_values(builders, workload)
        if (changed := differing(before, values)) != [edited]:
            raise BenchError(f"editing {edited} changed the values of {changed}")


def measure_workload(setup: Setup, workload: Workload, repeat: int, directory: Path) -> Results:
    results = Results()
    for turn in range(repeat):
        print(f"  round {turn + 1} of {repeat}", file=sys.stderr)
        run_round(setup, workload, directory / f"round-{turn + 1}" / "src", turn, results)
    return results


def run_kernels(setup: Setup, name: str, scale: float, repeat: int, directory: Path) -> str:
    workload = WORKLOADS[name](scale)
    command = " ".join([compiler_name(workload.language), *workload.flags, "-fPIC"])
    print(f"\n{name}: {workload.title}\n  {command}", flush=True)
    if reason := reason_to_skip(workload):
        return f"  Skipped: {reason}."
    results = measure_workload(setup, workload, repeat, directory / name)
    return report.render(results, workload.target if scale == 1 else None)


def run_other(setup: Setup, name: str, scale: float, repeat: int, directory: Path) -> str:
    workload = OTHERS[name]
    print(f"\n{name}: {workload.title(scale)}", flush=True)
    if reason := workload.reason_to_skip(directory, scale):
        return f"  Skipped: {reason}."
    return str(workload.measure(setup, scale, repeat, directory / name))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/bench/run.sh", description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="workload", help=f"{', '.join(NAMES)} (default: all)")
    add("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)), help="default: all cores")
    add("--repeat", type=int, default=3, help="samples of each time (default: 3)")
    add("--scale", type=float, default=1, help="the share of the kernels or weights to build")
    add("--keep", action="store_true", help="keep the generated sources and the builds")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.workloads if name not in NAMES]:
        parser.error(f"unknown workload '{unknown[0]}'; choose from {', '.join(NAMES)}")
    if arguments.jobs < 1 or arguments.repeat < 1:
        parser.error("--jobs and --repeat must be at least 1")
    if not 0 < arguments.scale <= 1:
        parser.error("--scale must be above 0 and at most 1")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    setup = Setup(os.environ["KNINJA"], arguments.jobs, best_linker())
    print(f"-j {setup.jobs}, linker {setup.linker}, medians of {arguments.repeat} ± half the range")
    directory = Path(tempfile.mkdtemp(prefix="kninja-bench-"))
    try:
        for name in dict.fromkeys(arguments.workloads or NAMES):
            run = run_kernels if name in WORKLOADS else run_other
            print(run(setup, name, arguments.scale, arguments.repeat, directory))
    except BenchError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    finally:
        if arguments.keep:
            print(f"Kept {directory}", file=sys.stderr)
        else:
            shutil.rmtree(directory)
    return 0


if __name__ == "__main__":
    sys.exit(main())
