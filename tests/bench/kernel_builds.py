"""Times one workload of kernels: cold, with nothing changed, from a warm cache, and after edits."""

import shutil
import sys
from pathlib import Path

import report
from builders import BenchError, Builder, CMake, Kninja, Setup, batched_note, compiler_name, in_turn
from library import Library, Values, differing, run_time_ratios
from report import Results
from workloads import Workload

SHORT_SAMPLES = 5


def reason_to_skip(workload: Workload) -> str | None:
    extra = ["ccache"] if report.CCACHE in workload.peers else []
    for tool in ("cmake", "ninja", compiler_name(workload.language), *extra):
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


def run_round(setup: Setup, workload: Workload, sources: Path, turn: int, results: Results) -> None:
    """Takes samples of every scenario from every tool, starting from nothing."""
    workload.write(sources)
    kninja, count = Kninja(setup, workload, sources), len(workload.symbols)
    peers = [CMake(setup, workload, sources, name) for name in workload.peers]
    builders: list[Builder] = in_turn([*peers, kninja], turn)

    def measure(scenario: str, *peers: str) -> None:
        for builder in builders:
            if builder.name in (kninja.name, *peers):
                anew = scenario == report.NEW_DIRECTORY
                seconds = builder.build_in_new_directory() if anew else builder.build()
                results.add(scenario, builder.name, seconds)

    measure(report.COLD, *workload.peers)
    kninja.expect_compiled(count, report.COLD)
    values = agreed_values(builders, workload)
    results.notes["batched"] = batched_note(kninja.cache, count)
    results.notes["values"] = (
        "Every kernel's values agree between all builds."
        if values
        else "Device code and host-side values are right. No GPU: kernels were not run."
    )
    if workload.peers == (report.NINJA,):
        return

    for _ in range(SHORT_SAMPLES):
        if report.CCACHE in workload.peers:
            measure(report.NEW_DIRECTORY, report.CCACHE)
            kninja.expect_compiled(0, report.NEW_DIRECTORY)
    for _ in range(SHORT_SAMPLES):
        measure(report.NO_OP, report.NINJA)
        kninja.expect_compiled(0, report.NO_OP)
    agreed_values(builders, workload)

    if turn == 0:
        unbatched = Kninja(setup, workload, sources, batch=False)
        unbatched.environment["KNINJA_PRECOMPILE"] = "0"
        unbatched.build()
        agreed_values([kninja, unbatched], workload)
        libraries = Library(kninja.library, workload), Library(unbatched.library, workload)
        results.notes["run"] = report.run_time_note(run_time_ratios(*libraries, workload.symbols))

    # The first edit takes a kernel out of its batch, which later edits need not do.
    builders = [
        builder for builder in builders if builder.name not in (report.UNITY, report.CCACHE)
    ]
    for revision, scenario in enumerate([report.FIRST_EDIT, report.NEXT_EDIT], start=1):
        edited = workload.edit(sources, revision)
        measure(scenario, report.NINJA, report.PRECOMPILED)
        before, values = values, agreed_values(builders, workload)
        if (changed := differing(before, values)) != [edited]:
            raise BenchError(f"editing {edited} changed the values of {changed}")


def measure(setup: Setup, workload: Workload, repeat: int, directory: Path) -> Results:
    results = Results()
    for turn in range(repeat):
        print(f"  round {turn + 1} of {repeat}", file=sys.stderr)
        run_round(setup, workload, directory / f"round-{turn + 1}" / "src", turn, results)
    return results
