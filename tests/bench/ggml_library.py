"""ggml's libraries by a manifest inside a CMake project, beside ggml's own build of them.

They are then installed, moved, found by a second project, run, and stepped through in gdb.
"""

import platform
import re
import shutil
from pathlib import Path

import report
from builders import BenchError, Setup, in_turn, timed
from real_libraries import LLAMA
from source_tree import plain_environment

PROJECT = Path(__file__).parent / "sources/ggml_library"
LIBRARIES = ("libggml-base.so", "libggml-cpu.so")


def title(scale: float) -> str:
    return f"the base and CPU libraries of ggml, in {LLAMA.title}"


def reason_to_skip(directory: Path, scale: float) -> str | None:
    if platform.machine() != "x86_64":
        return "its manifest lists the sources for x86-64"
    absent = [tool for tool in ("cmake", "gdb", "nm", "readelf") if not shutil.which(tool)]
    return f"{absent[0]} is not installed" if absent else None


def run(*words: object) -> str:
    return timed([str(word) for word in words], plain_environment(), Path("/"))[1]


def configure(source: Path, tree: Path, **settings: object) -> None:
    options = [f"-D{name}={value}" for name, value in settings.items()]
    run("cmake", "-S", source, "-B", tree, "-GNinja", *options)


def interface(library: Path) -> set[str]:
    symbols = run("nm", "-D", "--defined-only", library).splitlines()
    sonames = re.findall("soname: .*", run("readelf", "-d", library))
    return {*sonames, *(line.split()[-1] for line in symbols)}


def check_in_gdb(program: Path, ggml: Path) -> None:
    source = ggml / "src/ggml-cpu/ggml-cpu.c"
    commands = ["set breakpoint pending on", "break ggml_mul_mat", "run", "print a->ne[0]", "step"]
    commands += [f"break {source}:ggml_graph_compute_with_ctx", "continue", "next", "info source"]
    said = run("gdb", "-nx", "-batch", *(f"-ex={command}" for command in commands), program)
    for wanted in ("$1 = 96", "ggml_can_mul_mat (", "n_threads=2", f"Located in {source}"):
        if wanted not in said:
            raise BenchError(f"gdb did not print '{wanted}':\n{said}")


def ship(folder: Path, ggml: Path, config: str) -> int:
    """Returns how many symbols were compared."""
    run("cmake", "--install", folder / "kninja", "--prefix", folder / "prefix")
    shutil.rmtree(folder / "kninja")
    prefix = (folder / "prefix").rename(folder / "moved")
    count = 0
    for name in LIBRARIES:
        ours, theirs = interface(prefix / "lib" / name), interface(folder / "own/bin" / name)
        if ours != theirs:
            raise BenchError(f"{config}: {name} differs in {sorted(ours ^ theirs)}")
        count += len(ours) - 1
    configure(PROJECT / "user", folder / "user", CMAKE_PREFIX_PATH=prefix)
    run("cmake", "--build", folder / "user")
    run(folder / "user/product")
    if config == "Debug":
        check_in_gdb(folder / "user/product", ggml)
    return count


def measure(setup: Setup, scale: float, repeat: int, directory: Path) -> str:
    llama = LLAMA.package.unpacked()
    results = report.Results()
    for config in ("Release", "Debug"):
        for turn in range(repeat):
            folder = directory / f"{config}-{turn + 1}"
            common = {"CMAKE_BUILD_TYPE": config, "CMAKE_INSTALL_LIBDIR": "lib"}
            configure(llama, folder / "own", **common, **LLAMA.project.settings)
            prefix = Path(setup.kninja).resolve().parents[1]
            configure(
                PROJECT, folder / "kninja", **common, CMAKE_PREFIX_PATH=prefix, GGML=llama / "ggml"
            )
            environment = plain_environment()
            environment |= {"KNINJA_CACHE_DIR": str(folder / "cache"), "MAX_JOBS": str(setup.jobs)}
            for tool, tree in in_turn([(report.PLAIN, "own"), ("kninja", "kninja")], turn):
                command = ["ninja", "-C", str(folder / tree), f"-j{setup.jobs}", "ggml-cpu"]
                results.add(f"cold, {config}", tool, timed(command, environment)[0])
                results.add(f"nothing changed, {config}", tool, timed(command, environment)[0])
        count = ship(folder, llama / "ggml", config)
        results.notes[config] = f"{config}: the sonames and all {count} exported symbols are equal."
    return results.render({})
