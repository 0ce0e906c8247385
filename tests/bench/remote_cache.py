"""A fresh machine with a warm Redis, against ccache on the same server."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import kernel_builds
import report
import servers
from builders import BenchError, CMake, Kninja, Setup, in_turn, timed
from large_projects import check, small_kernels
from workloads import WORKLOADS

FRESH = "a fresh machine, warm Redis"
LATENCY = 0.02


def title(scale: float) -> str:
    return f"{round(200 * scale)} SIMD microkernels from a Redis on loopback"


def reason_to_skip(directory: Path, scale: float) -> str | None:
    if not shutil.which("redis-server"):
        return "redis-server is not installed"
    return kernel_builds.reason_to_skip(WORKLOADS["simd"](scale))


def use_remote(kninja: Kninja, port: int, writes: bool) -> None:
    url = f"redis://{servers.HOST}:{port}"
    kninja.environment |= {"KNINJA_REMOTE": url, "KNINJA_REMOTE_WRITE": str(int(writes))}


def fresh_build(kninja: Kninja) -> float:
    shutil.rmtree(kninja.cache)
    seconds = kninja.build_in_new_directory()
    kninja.expect_compiled(0, FRESH)
    return seconds


def round_trips(setup: Setup, port: int, count: int, directory: Path) -> int:
    workload = small_kernels(count)
    workload.write(directory / "src")
    kninja = Kninja(setup, workload, directory / "src")
    use_remote(kninja, port, writes=True)
    kninja.build()
    distant = servers.DistantPort(port, LATENCY)
    use_remote(kninja, distant.port, writes=False)
    fresh_build(kninja)
    distant.stop()
    check(kninja, count)
    return distant.round_trips


def measure_on(port: int, setup: Setup, scale: float, repeat: int, directory: Path) -> str:
    workload, sources = WORKLOADS["simd"](scale), directory / "simd/src"
    workload.write(sources)
    kninja, peer = Kninja(setup, workload, sources), CMake(setup, workload, sources, report.CCACHE)
    use_remote(kninja, port, writes=True)
    peer.environment["CCACHE_REMOTE_STORAGE"] = f"redis://{servers.HOST}:{port}"
    kninja.build()
    peer.build()
    use_remote(kninja, port, writes=False)

    def fresh_peer() -> float:
        shutil.rmtree(peer.environment["CCACHE_DIR"])
        seconds = peer.build_in_new_directory()
        if "\ncache_miss\t0\n" not in timed(["ccache", "--print-stats"], peer.environment)[1]:
            raise BenchError("ccache did not find every kernel in Redis")
        return seconds

    results = report.Results()
    builds: list[tuple[str, Callable[[], float]]] = [
        ("kninja", partial(fresh_build, kninja)),
        (report.CCACHE, fresh_peer),
    ]
    for turn in range(kernel_builds.SHORT_SAMPLES * repeat):
        for name, build in in_turn(builds, turn):
            results.add(FRESH, name, build())
    kernel_builds.agreed_values([kninja, peer], workload)
    few, many = (round_trips(setup, port, n, directory / str(n)) for n in (100, 1000))
    results.notes["trips"] = (
        f"Round trips at {1000 * LATENCY:g} ms: {few} for 100 kernels, {many} for 1,000 "
        f"({report.verdict('twice', many <= 2 * few)})."
    )
    return results.render({(FRESH, report.CCACHE): 5} if scale == 1 else {})


def measure(setup: Setup, scale: float, repeat: int, directory: Path) -> str:
    server = servers.redis(directory / "redis")
    try:
        return measure_on(server.port, setup, scale, repeat, directory)
    finally:
        server.stop()
