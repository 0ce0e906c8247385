"""Compiles one variant with Triton's own interface: OUTPUT ENTRY SIGNATURE BLOCK WARPS STAGES."""

import sys
from pathlib import Path

import triton
import triton_kernels
from triton.backends.compiler import GPUTarget

output, entry, signature, block, warps, stages = sys.argv[1:]
function = getattr(triton_kernels, entry)
types = [*signature.split(","), "constexpr"]
source = triton.compiler.ASTSource(
    function,
    {name: kind.removesuffix(":16") for name, kind in zip(function.arg_names, types, strict=True)},
    {"BLOCK": int(block)},
    {(i,): [["tt.divisibility", 16]] for i, kind in enumerate(types) if kind.endswith(":16")},
)
options = {"num_warps": int(warps), "num_stages": int(stages), "enable_fp_fusion": True}
compiled = triton.compile(source, target=GPUTarget("cuda", 80, 32), options=options)
Path(output).write_bytes(compiled.asm["cubin"])
