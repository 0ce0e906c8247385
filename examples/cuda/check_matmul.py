"""Checks libmatmul: its device code, its host code and, given a GPU, what its kernels compute."""

import ctypes
import math
import random
import sys

from checking import expect
from device_code import cuda_images

IMAGES = {("elf", 80), ("elf", 90), ("ptx", 90)}
VARIANTS: list[tuple[str, type[ctypes.c_float] | type[ctypes.c_double], int]] = [
    ("matmul_float_16", ctypes.c_float, 16),
    ("matmul_float_32", ctypes.c_float, 32),
    ("matmul_double_16", ctypes.c_double, 16),
]
# No multiple of a tile, so that the edges are exercised.
M, N, K = 37, 70, 45


def main(path: str) -> None:
    expect("machine code for sm_80 and sm_90, and PTX for 9.0", set(cuda_images(path)), IMAGES)

    # Sums of small integers are exact in float too, so results must be equal.
    generator = random.Random(1)
    a = [generator.randint(-8, 8) for _ in range(M * K)]
    b = [generator.randint(-8, 8) for _ in range(K * N)]
    product = [
        sum(a[row * K + i] * b[i * N + column] for i in range(K))
        for row in range(M)
        for column in range(N)
    ]

    library = ctypes.CDLL(path)
    double = ctypes.c_double
    reference = (double * (M * N))()
    library.matmul_reference((double * len(a))(*a), (double * len(b))(*b), reference, M, N, K)
    expect("the C++ kernel's product", list(reference), product)

    launch = (ctypes.c_int * 3)()
    for name, element, tile in VARIANTS:
        library[name](None, None, None, M, N, K, launch)
        shape = [math.ceil(N / tile), math.ceil(M / tile), 2 * tile * tile * ctypes.sizeof(element)]
        expect(f"{name}'s launch shape, on the host", list(launch), shape)

    if library.gpu_count() == 0:
        print("No NVIDIA GPU here: the CUDA kernels were compiled but not run.")
        return
    for name, element, _ in VARIANTS:
        c = (element * (M * N))()
        status = library[name]((element * len(a))(*a), (element * len(b))(*b), c, M, N, K, launch)
        if status != 0:
            sys.exit(f"{name} failed with CUDA error {status}. Does cuda_archs cover this GPU?")
        expect(f"{name}'s product, on the GPU", list(c), product)


if __name__ == "__main__":
    main(sys.argv[1])
