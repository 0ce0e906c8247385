"""Checks libgemm: its device code, its host code and, given a GPU, its products."""

import ctypes
import json
import random
import sys

from checking import expect
from device_code import cuda_images

# Tensor cores want rows of whole 128-bit vectors. These are no multiples of a tile.
M, N, K = 100, 136, 72


def main(path: str) -> None:
    expect("machine code and PTX for 8.0", set(cuda_images(path)), {("elf", 80), ("ptx", 80)})
    (description,) = json.load(sys.stdin)["libraries"]
    kernels = [k for k in description["gpu_kernels"] if "cutlass::Kernel" in k["function"]]
    expect("a CUTLASS kernel for each tile size", len(kernels), 2)
    print("   registers:", *sorted(kernel["registers"] for kernel in kernels))

    # Small integers are exact in TF32, so results must be equal.
    generator = random.Random(1)
    a = [generator.randint(-8, 8) for _ in range(M * K)]
    b = [generator.randint(-8, 8) for _ in range(K * N)]
    library = ctypes.CDLL(path)
    ran = False
    for name in ("gemm_64", "gemm_128"):
        c = (ctypes.c_float * (M * N))()
        threads = ctypes.c_int()
        inputs = (ctypes.c_float * len(a))(*a), (ctypes.c_float * len(b))(*b)
        status = library[name](*inputs, c, M, N, K, ctypes.byref(threads))
        expect(f"{name} has four warps in a block", threads.value, 128)
        if ran := status != -1:
            expect(f"{name}'s status", status, 0)
            product = [
                sum(a[row * K + i] * b[i * N + column] for i in range(K))
                for row in range(M)
                for column in range(N)
            ]
            expect(f"{name}'s product, on the GPU", list(c), product)
    if not ran:
        print("No NVIDIA GPU here: the CUTLASS kernels were compiled but not run.")


if __name__ == "__main__":
    main(sys.argv[1])
