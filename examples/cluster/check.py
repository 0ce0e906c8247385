"""Checks what a build on the cluster reported, against a build without it."""

import ctypes
import json
import sys
from pathlib import Path

from checking import expect
from device_code import cuda_images

there, here = (json.loads(Path(path).read_text()) for path in sys.argv[1:])
for step in ("cicc", "ptxas"):
    expect(f"{step} ran on the cluster", there["stages"][step]["remote"] > 0, True)
expect("the same library, byte for byte", there["libraries"], here["libraries"])

path = there["libraries"]["series"]["path"]
expect("machine code for sm_80 and sm_90", set(cuda_images(path)), {("elf", 80), ("elf", 90)})
harmonic = ctypes.CDLL(path).harmonic_on_host
harmonic.restype = ctypes.c_double
expect("the sum, on the host", round(harmonic(ctypes.c_double(1)), 4), 6.5699)
print("The CUDA kernel was compiled but not run.")
