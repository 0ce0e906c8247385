"""Times kninja beside its best-configured peers, and checks the values of what they build.

All use the same compiler, flags, linker and -j. kninja's cold time includes everything, from an
empty cache and build directory. CMake's leaves out its configure step.

Real libraries are fetched into build/bench-libraries, or the folder in KNINJA_BENCH_LIBRARIES.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
import traceback
from pathlib import Path
from typing import Any

import cluster_costs
import cuda_builds
import existing_builds
import ggml_library
import kernel_builds
import large_projects
import launcher_costs
import remote_cache
import torch_extensions
import torch_models
import triton_variants
import tuning
import weights
from builders import PARTS, PEERS, SCENARIOS, BenchError, Setup, best_linker, compiler_name
from cuda_libraries import CUDA_LIBRARIES
from pip_packages import PACKAGES
from real_libraries import LIBRARIES
from workloads import WORKLOADS

OTHERS: dict[str, Any] = {
    "large": large_projects,
    "tune": tuning,
    "remote": remote_cache,
    "weights": weights,
    "triton": triton_variants,
    "torch": torch_models,
    "extensions": torch_extensions,
    "launcher": launcher_costs,
    "ggml-library": ggml_library,
    "cluster": cluster_costs,
    **PACKAGES,
}


def run_kernels(setup: Setup, name: str, scale: float, repeat: int, directory: Path) -> str:
    workload = WORKLOADS[name](scale)
    command = " ".join([compiler_name(workload.language), *workload.flags, "-fPIC"])
    print(f"\n{name}: {workload.title}\n  {command}", flush=True)
    if reason := kernel_builds.reason_to_skip(workload):
        return f"  Skipped: {reason}."
    results = kernel_builds.measure(setup, workload, repeat, directory / name)
    return results.render(workload.targets if scale == 1 else {})


def run_other(setup: Setup, name: str, scale: float, repeat: int, directory: Path) -> str:
    workload = OTHERS[name]
    print(f"\n{name}: {workload.title(scale)}", flush=True)
    if reason := workload.reason_to_skip(directory, scale):
        return f"  Skipped: {reason}."
    return str(workload.measure(setup, scale, repeat, directory / name))


def run_library(setup: Setup, name: str, scale: float, repeat: int, directory: Path) -> str:
    library = LIBRARIES[name]
    part = f"all of `{library.project.target}`" if setup.whole else library.selection
    print(f"\n{name}: {library.title}; {part}", flush=True)
    if reason := existing_builds.reason_to_skip(setup.peers):
        return f"  Skipped: {reason}."
    return existing_builds.measure(setup, library, scale, repeat, directory / name)


def run_cuda(setup: Setup, name: str, scale: float, repeat: int, directory: Path) -> str:
    library = CUDA_LIBRARIES[name]
    print(f"\n{name}: {library.title}", flush=True)
    if reason := cuda_builds.reason_to_skip(setup):
        return f"  Skipped: {reason}."
    return cuda_builds.measure(setup, library, scale, repeat, directory / name)


RUNNERS = (
    dict.fromkeys(WORKLOADS, run_kernels)
    | dict.fromkeys(OTHERS, run_other)
    | dict.fromkeys(LIBRARIES, run_library)
    | dict.fromkeys(CUDA_LIBRARIES, run_cuda)
)
NAMES = list(RUNNERS)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/bench/run.sh", description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="workload", help=f"{', '.join(NAMES)} (default: all)")
    add("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)), help="default: all cores")
    add("--repeat", type=int, default=3, help="samples of each time (default: 3)")
    add("--scale", type=float, default=1, help="the share of the kernels or weights to build")
    add("--keep", action="store_true", help="keep the generated sources and the builds")
    libraries = ", ".join([*LIBRARIES, *CUDA_LIBRARIES])
    add = parser.add_argument_group(f"for {libraries}, torch and launcher").add_argument
    only = "may be repeated; edit and arch include cold; arch and manifest are CUDA's"
    add("--only", action="append", choices=SCENARIOS, help=only)
    add("--no-peers", action="store_true", help="leave out ccache and sccache")
    add("--no-manifest", action="store_true", help="leave out the builds by manifest")
    add("--whole", action="store_true", help="build whole libraries, which takes hours")
    add = parser.add_argument_group(f"for {', '.join(CUDA_LIBRARIES)}").add_argument
    archs = "how many; may be repeated (default: 1 and 3). arch uses the most, manifest the fewest"
    add("--archs", action="append", type=int, choices=(1, 2, 3), help=archs)
    add("--peer", action="append", choices=PEERS, help="only this one, besides plain nvcc")
    add("--part", action="append", choices=PARTS, help="only these files; operators are ggml's")
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.workloads if name not in NAMES]:
        parser.error(f"unknown workload '{unknown[0]}'; choose from {', '.join(NAMES)}")
    if arguments.jobs < 1 or arguments.repeat < 1:
        parser.error("--jobs and --repeat must be at least 1")
    if not 0 < arguments.scale <= 1:
        parser.error("--scale must be above 0 and at most 1")
    if arguments.peer and arguments.no_peers:
        parser.error("--peer and --no-peers exclude each other")
    if arguments.whole and arguments.scale != 1:
        parser.error("--whole and --scale exclude each other")
    return arguments


def run_workload(setup: Setup, name: str, arguments: argparse.Namespace, directory: Path) -> bool:
    """Says whether it worked. A failure must not cost the hours of the workloads after it."""
    start = time.monotonic()
    try:
        print(RUNNERS[name](setup, name, arguments.scale, arguments.repeat, directory))
    except BenchError as error:
        print(f"error: {name}: {error}", file=sys.stderr)
        return False
    except Exception:
        traceback.print_exc()
        return False
    finally:
        if not arguments.keep:
            shutil.rmtree(directory / name, ignore_errors=True)
    print(f"  The workload took {(time.monotonic() - start) / 60:.1f} min.", flush=True)
    return True


def main() -> int:
    arguments = parse_arguments()
    setup = Setup(
        os.environ["KNINJA"],
        arguments.jobs,
        best_linker(),
        scenarios=frozenset(arguments.only or SCENARIOS),
        peers=not arguments.no_peers,
        manifest=not arguments.no_manifest,
        whole=arguments.whole,
        caches=frozenset(() if arguments.no_peers else arguments.peer or PEERS),
        parts=frozenset(arguments.part or PARTS),
        arch_counts=tuple(sorted(set(arguments.archs or Setup.arch_counts))),
    )
    print(f"-j {setup.jobs}, linker {setup.linker}, medians of {arguments.repeat} ± half the range")
    directory = Path(tempfile.mkdtemp(prefix="kninja-bench-"))
    try:
        names = dict.fromkeys(arguments.workloads or NAMES)
        failed = [name for name in names if not run_workload(setup, name, arguments, directory)]
    finally:
        if arguments.keep:
            print(f"Kept {directory}", file=sys.stderr)
        else:
            shutil.rmtree(directory)
    if failed:
        print(f"error: these workloads failed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
