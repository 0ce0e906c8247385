"""kninja tune on examples/autotune, against compiling and timing each variant in turn."""

import ctypes
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import report
from builders import BenchError, Setup, compiler_name, fair_environment, in_turn, timed

EXAMPLE = Path(__file__).parents[2] / "examples/autotune"
sys.path.append(str(EXAMPLE))

from check_dispatch import GRID, TUNED, Product, over_best  # noqa: E402

COLD = "tuning from nothing"
# The seconds for which a peer times each variant on each shape. Triton's do_bench takes the first
# by default, warm-up included. The second is about what kninja spends on one that it does not drop.
USUAL, LEAN = 0.125, 0.02
PEERS = {
    "in turn, timed as Triton does": (False, USUAL),
    "in turn, timed for 20 ms": (False, LEAN),
    "compiled in parallel, timed for 20 ms": (True, LEAN),
}


def title(scale: float) -> str:
    return f"{len(GRID)} variants of a matrix product, for {len(TUNED)} shapes"


def reason_to_skip(directory: Path, scale: float) -> str | None:
    return None


def by_hand(setup: Setup, peer: str, products: list[Product], directory: Path) -> float:
    """It checks no values and survives no crash, which is in its favour."""
    directory.mkdir(parents=True)
    in_parallel, seconds_each = PEERS[peer]

    def compile_one(values: tuple[int, ...]) -> Path:
        library = directory / f"{values}.so"
        macros = [f"-D{n}={v}" for n, v in zip(("ROWS", "VECTORS", "DEPTH"), values, strict=True)]
        flags = ["-O3", "-march=native", "-fPIC", "-shared", f"-fuse-ld={setup.linker}", *macros]
        command = [compiler_name("cpp"), *flags, str(EXAMPLE / "matmul.cpp"), "-o", str(library)]
        timed(command, fair_environment("cpp"))
        return library

    start = time.perf_counter()
    with ThreadPoolExecutor(setup.jobs if in_parallel else 1) as pool:
        libraries = list(pool.map(compile_one, GRID))
    for library in libraries:
        function = ctypes.CDLL(str(library)).matmul
        for product in products:
            spent = 0.0
            while spent < seconds_each:
                spent += product.seconds(function)
    return time.perf_counter() - start


def with_kninja(
    setup: Setup, products: list[Product], directory: Path, ratios: list[list[float]]
) -> float:
    environment = fair_environment("cpp") | {"KNINJA_CACHE_DIR": str(directory / "cache")}
    options = [str(EXAMPLE), "-B", str(directory), "-j", str(setup.jobs), "--json"]
    seconds, output = timed([setup.kninja, "tune", *options], environment)
    if json.loads(output)["measured"] != len(GRID) * len(TUNED):
        raise BenchError("kninja did not measure every variant")
    timed([setup.kninja, "build", *options], environment)
    library, every = (ctypes.CDLL(f"{directory}/lib/lib{name}.so") for name in ("matmul", "every"))
    for product, samples in zip(products, ratios, strict=True):
        samples.append(over_best(product, library.matmul, every))
        product.seconds(library.matmul)
        if not product.is_right():
            raise BenchError("the entry point gives wrong values")
    return seconds


def measure(setup: Setup, scale: float, repeat: int, directory: Path) -> str:
    products = [Product(*shape) for shape in TUNED]
    ratios: list[list[float]] = [[] for _ in products]
    results = report.Results()
    for turn in range(repeat):
        for name in in_turn(["kninja", *PEERS], turn):
            folder = directory / f"{name}-{turn}"
            if name == "kninja":
                seconds = with_kninja(setup, products, folder, ratios)
            else:
                seconds = by_hand(setup, name, products, folder)
            results.add(COLD, name, seconds)
    middles = [median(samples) for samples in ratios]
    results.notes["winners"] = (
        f"The entry point over each shape's best variant: {', '.join(f'{r:.3f}' for r in middles)} "
        f"({report.verdict('1.05', max(middles) <= 1.05)})."
    )
    return results.render(
        {(COLD, peer): 3 for peer, (parallel, _) in PEERS.items() if not parallel}
    )
