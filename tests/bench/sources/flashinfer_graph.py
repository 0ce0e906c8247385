"""Has FlashInfer's generator write an attention module's sources and Ninja file. It needs no GPU.

Usage: flashinfer_graph.py PACKAGE INCLUDE BUILD. FLASHINFER_CUDA_ARCH_LIST names the archs.
"""

import importlib
import os
import sys
import types
from pathlib import Path

import torch

package, include, build = map(Path, sys.argv[1:])

# These two __init__ files import every operator, and so packages that the generator does not need.
for name, folder in (("flashinfer", package), ("flashinfer.jit", package / "jit")):
    sys.modules[name] = types.ModuleType(name)
    sys.modules[name].__path__ = [str(folder)]

# As its ahead-of-time build sets them. By default the list of archs is part of each source's path.
places = importlib.import_module("flashinfer.jit.env")
vars(places).update(
    FLASHINFER_INCLUDE_DIR=include,
    FLASHINFER_GEN_SRC_DIR=build / "generated",
    FLASHINFER_JIT_DIR=build / "cached_ops",
)

# Its own flags leave out the PTX, which the benchmark compares too.
context = importlib.import_module("flashinfer.jit.core").current_compilation_context
for major, minor in sorted(context.TARGET_CUDA_ARCHS):
    virtual = f"compute_{major}{minor}"
    os.environ["FLASHINFER_EXTRA_CUDAFLAGS"] += f" -gencode=arch={virtual},code={virtual}"

module = importlib.import_module("flashinfer.jit.attention.modules").gen_single_prefill_module(
    backend="fa2",
    dtype_q=torch.float16,
    dtype_kv=torch.float16,
    dtype_o=torch.float16,
    head_dim_qk=128,
    head_dim_vo=128,
    pos_encoding_mode=0,
    use_sliding_window=False,
    use_logits_soft_cap=False,
    use_fp16_qk_reduction=False,
)
module.write_ninja()
(build / "build.ninja").write_text(module.ninja_path.read_text())
