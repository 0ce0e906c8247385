"""Checks libsoftmax: its binaries, their launch parameters and, given a GPU, its values."""

import ctypes
import math
import random
import sys
from ctypes import POINTER, byref, c_char_p, c_float, c_size_t, c_uint32, c_uint64, c_void_p

from checking import expect, expect_close

ROWS, COLUMNS = 12, 200
# For each arch, its ELF machine number and the threads in a warp.
ARCHS = {"sm_80": (190, 32), "sm_90a": (190, 32), "gfx90a": (224, 64)}
VARIANTS = {f"softmax_{block}_{warps}": warps for block in (256, 1024) for warps in (4, 8)}


class DeviceBinary(ctypes.Structure):
    _fields_ = (
        ("kernel", c_char_p),
        ("arch", c_char_p),
        ("data", c_void_p),
        ("size", c_uint64),
        ("block", c_uint32 * 3),
        ("warps", c_uint32),
        ("shared_memory", c_uint32),
    )


def gpu_runtime() -> tuple[ctypes.CDLL, str, str] | None:
    """The driver, and its functions that allocate shared memory and wait for the GPU."""
    try:
        cuda, context = ctypes.CDLL("libcuda.so.1"), c_void_p()
        if cuda.cuInit(0) == 0 and cuda.cuDevicePrimaryCtxRetain(byref(context), 0) == 0:
            cuda.cuCtxSetCurrent(context)
            return cuda, "cuMemAllocManaged", "cuCtxSynchronize"
    except OSError:
        pass
    try:
        hip, count = ctypes.CDLL("libamdhip64.so"), ctypes.c_int()
        if hip.hipGetDeviceCount(byref(count)) == 0 and count.value > 0:
            return hip, "hipMallocManaged", "hipDeviceSynchronize"
    except OSError:
        pass
    return None


def check_binaries(library: ctypes.CDLL) -> None:
    for name, warps in VARIANTS.items():
        find = library[f"{name}_binary"]
        find.restype = POINTER(DeviceBinary)
        found = {}
        for arch in ARCHS:
            binary = find(arch.encode()).contents
            code = ctypes.string_at(binary.data, binary.size)
            is_kernel = code.startswith(b"\x7fELF") and binary.kernel in code
            found[arch] = (code[18] if is_kernel else 0, binary.block[0] / warps)
        expect(f"{name} has code and a block size for {', '.join(ARCHS)}", found, ARCHS)


def main(path: str) -> None:
    library = ctypes.CDLL(path)
    check_binaries(library)
    if not (runtime := gpu_runtime()):
        print("No GPU here: the Triton kernels were compiled but not run.")
        return
    driver, allocate, wait = runtime
    generator = random.Random(1)
    matrix = [[generator.uniform(-4, 4) for _ in range(COLUMNS)] for _ in range(ROWS)]
    wanted = [math.exp(x) / sum(map(math.exp, row)) for row in matrix for x in row]
    rows, out = POINTER(c_float)(), POINTER(c_float)()
    for pointer in (rows, out):
        expect("memory", driver[allocate](byref(pointer), c_size_t(4 * len(wanted)), 1), 0)
    for name in VARIANTS:
        for i, x in enumerate(x for row in matrix for x in row):
            rows[i], out[i] = x, 0
        # -2 means that the manifest's archs do not cover this GPU.
        expect(f"{name}'s launch", library[name](None, ROWS, 1, 1, out, rows, COLUMNS), 0)
        expect(f"{name}'s run", driver[wait](), 0)
        expect_close(f"{name}'s values, on the GPU", out[: len(wanted)], wanted)


if __name__ == "__main__":
    main(sys.argv[1])
