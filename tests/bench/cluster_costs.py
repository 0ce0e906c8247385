"""What a cluster takes off the client, and what it adds, in processor time and in bytes.

The head and two workers run on this machine, so wall time would mean nothing. Processor time can
still be told apart: the client's is that of `kninja wrap` with all that it starts, and of the
bridge. The build has two jobs, so the cluster always has room for a step.
"""

import hashlib
import json
import os
import resource
import shutil
import time
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import mean, median

import report
from builders import BenchError, Setup, compiler_name, timed
from cuda_libraries import CUDA_LIBRARIES
from cuda_tree import CudaTree, cuda_environment
from ray_cluster import RayCluster
from real_libraries import LIBRARIES
from source_tree import Tree

PROJECTED_FILES = 256
CLIENT_CORES = 8
THERE = " on the cluster"


def title(scale: float) -> str:
    return "real libraries by `wrap` on a Ray cluster, in processor time"


def reason_to_skip(directory: Path, scale: float) -> str | None:
    return None if shutil.which(compiler_name("cuda")) else "nvcc is not installed"


def children_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def seconds_of(pids: list[int]) -> float:
    """With the children that they have waited for."""
    fields = (Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split() for pid in pids)
    return sum(int(ticks) for one in fields for ticks in one[11:15]) / os.sysconf("SC_CLK_TCK")


@dataclass
class Round:
    plain: float
    client: float
    bridge: float
    cluster: float
    sent: list[dict[str, float]]
    """As KNINJA_CLUSTER_LOG has them."""
    chains: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    """From the trace: how long each file's steps took, one after another."""

    @property
    def compilers(self) -> float:
        return sum(step["worker_seconds"] for step in self.sent)


def objects_of(tree: Tree | CudaTree) -> list[str]:
    return [hashlib.sha256(path.read_bytes()).hexdigest() for path in tree.paths()]


def one_round(setup: Setup, tree: Tree | CudaTree, cluster: RayCluster, folder: Path) -> Round:
    folder.mkdir(parents=True)
    environment = cuda_environment()
    tree.reset()
    start = children_seconds()
    timed(tree.ninja(), environment)
    plain = children_seconds() - start
    expected = objects_of(tree)
    if isinstance(tree, CudaTree):
        # Plain nvcc puts its process id in an object, so compare with a build in steps here.
        tree.reset()
        alone = environment | {"KNINJA_CACHE_DIR": str(tree.root / "alone")}
        timed([setup.kninja, "wrap", "--", *tree.ninja()], alone, tree.root)
        expected = objects_of(tree)

    tree.reset()
    log, trace = folder / "sent", folder / "trace"
    environment |= cluster.variables
    environment |= {"KNINJA_CACHE_DIR": str(folder / "cache"), "KNINJA_CLUSTER_LOG": str(log)}
    wrap = [setup.kninja, "wrap", "--trace", str(trace), "--", *tree.ninja()]
    start, cluster_before = children_seconds(), seconds_of(cluster.processes())
    timed(wrap, environment, tree.root)
    done = Round(
        plain,
        children_seconds() - start,
        seconds_of(cluster.bridges()),
        seconds_of(cluster.processes()) - cluster_before,
        [json.loads(line) for line in log.read_text().splitlines()],
    )
    if objects_of(tree) != expected:
        raise BenchError("an object from the cluster differs from the one made here")
    for event in json.loads(trace.read_text())["traceEvents"]:
        if event["name"].endswith(THERE):
            done.chains[event["args"]["kernels"]] += event["dur"] / 1e6
    # So that each round pays for its own.
    while cluster.bridges():
        time.sleep(0.5)
    return done


def step_rows(rounds: list[Round]) -> list[list[str]]:
    steps = defaultdict(list)
    for step in (step for one in rounds for step in one.sent):
        steps[str(step["step"])].append(step)
    rows = [["step", "sent in a build", "on a worker", "KiB sent", "KiB back"]]
    for name, alike in steps.items():
        seconds, there, back = (
            median(step[key] for step in alike)
            for key in ("worker_seconds", "sent_bytes", "received_bytes")
        )
        sizes = [f"{size / 1024:.0f}" for size in (there, back)]
        rows.append([name, str(len(alike) // len(rounds)), f"{seconds:.1f} s", *sizes])
    return rows


def projection(rounds: list[Round], files: int) -> list[str]:
    """A build can end no sooner than its cluster, its client or its slowest file allows."""
    share = PROJECTED_FILES / files
    chain = median(max(one.chains.values()) for one in rounds)
    plain = share * median(one.plain for one in rounds) / CLIENT_CORES
    lines = [
        f"A projection for {PROJECTED_FILES} such files, which take {plain:.0f} s plainly on a "
        f"client of {CLIENT_CORES} cores:"
    ]
    for cores in (16, 256):
        bounds = {
            "the cluster's cores": share * median(one.cluster for one in rounds) / cores,
            "the client's cores": share * median(one.client for one in rounds) / CLIENT_CORES,
            "the slowest file": chain,
        }
        limit = max(bounds, key=bounds.__getitem__)
        every = ", ".join(f"{name} {seconds:.0f} s" for name, seconds in bounds.items())
        lines.append(f"  {cores} cores: at least {bounds[limit]:.0f} s, set by {limit} ({every})")
    return lines


def summary(name: str, rounds: list[Round], files: int) -> list[str]:
    client = median((one.client + one.bridge) / one.plain for one in rounds)
    added = median((one.client + one.bridge + one.cluster) / one.plain for one in rounds) - 1
    times = {
        "the plain build": [one.plain for one in rounds],
        "the client's build": [one.client for one in rounds],
        "the client's bridge, with its start": [one.bridge for one in rounds],
        "the workers' compilers": [one.compilers for one in rounds],
        "Ray's three nodes": [one.cluster - one.compilers for one in rounds],
    }
    rows = [[label, report.cell(samples)] for label, samples in times.items()]
    tools = sum(step["tool_bytes"] for step in rounds[0].sent) / (1 << 20)
    return [
        f"{name}: {files} files, and {mean(len(one.sent) for one in rounds):.0f} steps sent",
        *report.table(rows),
        f"The client does {client:.0%} of the plain build's work, and {added:.0%} is added in all.",
        *report.table(step_rows(rounds)),
        f"The first build also sent {tools:.0f} MiB of tools.",
        *projection(rounds, files),
    ]


def measure(setup: Setup, scale: float, repeat: int, directory: Path) -> str:
    setup = replace(setup, jobs=2)
    cuda = CUDA_LIBRARIES["ggml"].tree(setup, directory / "ggml")
    cuda.use_archs(("80",))
    names = CUDA_LIBRARIES["ggml"].parts["instances"].files[:2]
    cuda.select([path for path in cuda.all_objects() if any(name in path for name in names)])
    cuda.warm_up()
    llama = LIBRARIES["llama"]
    cpp = Tree(setup, llama.project, llama.package.unpacked(), directory / "llama", scale)
    trees: dict[str, Tree | CudaTree] = {"ggml's heavy CUDA instances": cuda, "llama.cpp": cpp}
    cluster = RayCluster(os.environ["RAY_PYTHON"], directory / "ray")
    lines = []
    try:
        for name, tree in trees.items():
            folders = (tree.root / f"round-{turn}" for turn in range(repeat))
            rounds = [one_round(setup, tree, cluster, folder) for folder in folders]
            lines += summary(name, rounds, len(tree.objects))
    finally:
        cluster.stop()
    return report.indented(lines)
