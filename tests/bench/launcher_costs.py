"""What the launcher costs where it cannot help: calls passed through, and nothing to share."""

from pathlib import Path
from statistics import median

import existing_builds
import report
from builders import BenchError, Setup, in_turn, timed
from simd_kernels import simd_kernels
from source_tree import Project, Tree, plain_environment
from tree_builders import Plain, Wrap
from workloads import sample

PASSED = "a call passed through"
UNSHARED = "cold, nothing to share"
CALLS = 100
ADDED_MS = 3


def _kernels(scale: float) -> list[tuple[str, str]]:
    return sample(simd_kernels(), 0.2 * scale)


def title(scale: float) -> str:
    return f"-E of an empty file, and {len(_kernels(scale))} microkernels with no prefix in common"


def reason_to_skip(directory: Path, scale: float) -> str | None:
    return existing_builds.reason_to_skip(peers=False)


def pass_through(setup: Setup, repeat: int, directory: Path, results: report.Results) -> None:
    environment = plain_environment() | {"KNINJA_CACHE_DIR": str(directory / "cache")}
    (directory / "empty.c").touch()
    call = [environment["CC"], "-E", str(directory / "empty.c")]
    launcher = Path(setup.kninja).resolve().with_name("kninja-cc")
    if not launcher.exists():
        raise BenchError(f"{launcher} is missing")
    commands = [(report.PLAIN, call), ("kninja", [str(launcher), *call])]
    if len({timed(command, environment)[1] for _, command in commands}) != 1:
        raise BenchError(f"{PASSED}: the output differs from the plain call's")
    for turn in range(CALLS * repeat):
        for name, command in in_turn(commands, turn):
            results.add(PASSED, name, timed(command, environment)[0])
    times = results.seconds[PASSED]
    added = 1000 * (median(times["kninja"]) - median(times[report.PLAIN]))
    results.notes["added"] = (
        f"kninja-cc adds {added:.2f} ms ({report.verdict(f'{ADDED_MS} ms', added <= ADDED_MS)}), "
        f"between the medians of {CALLS * repeat} calls."
    )


def write_project(scale: float, folder: Path) -> Project:
    folder.mkdir()
    kernels = _kernels(scale)
    for i, (name, text) in enumerate(kernels):
        # The C library's headers test this macro, so its value is a true part of each prefix.
        (folder / f"{name}.c").write_text(f"#define _POSIX_C_SOURCE {200809 + i}L\n{text}")
    (folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(bench LANGUAGES C)\n"
        f"add_library(bench OBJECT {' '.join(f'{name}.c' for name, _ in kernels)})\n"
        "target_compile_options(bench PRIVATE -mavx2 -mfma)\n"
    )
    return Project(settings={}, target="bench", candidates="", step=1)


def unshared(setup: Setup, tree: Tree, cache: Path, turn: int, results: report.Results) -> None:
    wrap, digests = Wrap(setup, cache), []
    for tool in in_turn([Plain(), wrap], turn):
        tool.reset(tree)
        results.add(UNSHARED, tool.name, tool.build(tree))
        digests.append(tree.digests())
    wrap.expect_all("compiled", len(tree.objects), UNSHARED)
    existing_builds.expect_same(digests[0], digests[1], UNSHARED)
    results.notes["objects"] = "The objects are the plain build's, byte for byte."


def measure(setup: Setup, scale: float, repeat: int, directory: Path) -> str:
    directory.mkdir()
    results = report.Results()
    if "passed" in setup.scenarios:
        pass_through(setup, repeat, directory, results)
    if "cold" in setup.scenarios:
        sources = directory / "generated"
        tree = Tree(setup, write_project(scale, sources), sources, directory / "tree", 1)
        for turn in range(repeat):
            unshared(setup, tree, directory / f"cache-{turn + 1}", turn, results)
    if not results.seconds:
        return "  Skipped: --only names none of its scenarios."
    return results.render({(UNSHARED, report.PLAIN): 1 / 1.03} if scale == 1 else {})
