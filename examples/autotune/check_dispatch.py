"""Checks the entry point's values, and times it against every variant on each tuned shape."""

import ctypes
import itertools
import math
import mmap
import random
import sys
import time
from collections.abc import Callable
from operator import mul

from checking import expect

TUNED = [(192, 192, 192), (6, 1024, 256), (512, 32, 320)]
OTHERS = [(37, 70, 45), (3, 5, 700)]
GRID = list(itertools.product([2, 4, 6, 8], [1, 2, 3, 4], [64, 128, 256]))


class Product:
    """Small integers, whose sums are exact, in buffers that are aligned as kninja's are."""

    def __init__(self, m: int, n: int, k: int) -> None:
        self.m, self.n, self.k = m, n, k
        self.sizes = [ctypes.c_long(size) for size in (m, n, k)]
        self.buffers = [
            (ctypes.c_float * count).from_buffer(mmap.mmap(-1, 4 * count, mmap.MAP_PRIVATE))
            for count in (m * k, k * n, m * n)
        ]
        for buffer in self.buffers:
            buffer[:] = [random.randint(-4, 4) for _ in buffer]

    def seconds(self, function: Callable[..., object]) -> float:
        start = time.perf_counter()
        function(*self.buffers, *self.sizes)
        return time.perf_counter() - start

    def is_right(self) -> bool:
        """C x = A (B x) for a random x, which is far less work than the product."""

        def times(index: int, x: list[float]) -> list[float]:
            values = self.buffers[index][:]
            return [sum(map(mul, values[i : i + len(x)], x)) for i in range(0, len(values), len(x))]

        x = [float(random.randrange(1, 1000)) for _ in range(self.n)]
        return times(2, x) == times(0, times(1, x))


def over_best(product: Product, entry: Callable[..., object], every: ctypes.CDLL) -> float:
    """The entry point's time over the best variant's. They take turns; best samples count."""
    functions: list[Callable[..., object]] = [
        entry,
        *(every["matmul_{}_{}_{}".format(*values)] for values in GRID),
    ]
    best = dict.fromkeys(range(len(functions)), math.inf)
    for turn in range(200):
        for i in best:
            best[i] = min(best[i], product.seconds(functions[i]), product.seconds(functions[i]))
        if turn >= 10:
            least = min(best.values())
            best = {i: seconds for i, seconds in best.items() if i == 0 or seconds < 1.3 * least}
    return best[0] / min(best.values())


def main(folder: str) -> None:
    library, every = (ctypes.CDLL(f"{folder}/lib{name}.so") for name in ("matmul", "every"))
    library.matmul_variant.restype = ctypes.c_char_p
    for shape in TUNED + OTHERS:
        product = Product(*shape)
        product.seconds(library.matmul)
        chosen = library.matmul_variant(*product.sizes).decode()
        expect(f"the product for {shape}, by {chosen}", product.is_right(), True)
        if shape in TUNED:
            print(
                f"    {over_best(product, library.matmul, every):.3f} times the best variant's time"
            )


if __name__ == "__main__":
    main(sys.argv[1])
