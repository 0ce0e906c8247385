"""Checks libsoftmax: its device code, its host code and, given a GPU, what its kernels compute."""

import ctypes
import math
import random
import re
import sys

from checking import expect, expect_close
from device_code import hip_images

ARCHS = ["gfx90a", "gfx1030"]
BLOCKS = [64, 128, 256]
ROWS, COLUMNS = 5, 300
# Every GPU kernel has a descriptor, a symbol that ends in ".kd".
DESCRIPTOR = re.compile(rb"\w*normalize_rows[\w.]*\.kd\0")


def main(path: str) -> None:
    images = hip_images(path)
    expect(f"device code for just {' and '.join(ARCHS)}", {a for a, _ in images}, set(ARCHS))
    for arch in ARCHS:
        count = sum(len(set(DESCRIPTOR.findall(code))) for a, code in images if a == arch)
        expect(f"{len(BLOCKS)} GPU kernels for {arch}", count, len(BLOCKS))

    generator = random.Random(1)
    rows = [[generator.uniform(-4, 4) for _ in range(COLUMNS)] for _ in range(ROWS)]
    values = [x for row in rows for x in row]
    wanted: list[float] = []
    for row in rows:
        total = sum(map(math.exp, row))
        wanted += [math.exp(x) / total for x in row]

    library = ctypes.CDLL(path)
    matrix = (ctypes.c_float * len(values))(*values)
    library.softmax_reference(matrix, ROWS, COLUMNS)
    expect_close("the C kernel's softmax", matrix, wanted)

    launch = (ctypes.c_int * 3)()
    for block in BLOCKS:
        library[f"softmax_{block}"](None, ROWS, COLUMNS, launch)
        shape = [ROWS, block, math.ceil(COLUMNS / block)]
        expect(f"softmax_{block}'s launch shape, on the host", list(launch), shape)

    if library.gpu_count() == 0:
        print("No AMD GPU here: the HIP kernels were compiled but not run.")
        return
    for block in BLOCKS:
        matrix = (ctypes.c_float * len(values))(*values)
        status = library[f"softmax_{block}"](matrix, ROWS, COLUMNS, launch)
        if status != 0:
            sys.exit(f"softmax_{block} failed with HIP error {status}. Is this GPU in hip_archs?")
        expect_close(f"softmax_{block}'s softmax, on the GPU", matrix, wanted)


if __name__ == "__main__":
    main(sys.argv[1])
