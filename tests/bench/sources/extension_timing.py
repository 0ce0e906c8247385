"""Builds one extension with load_inline, checks its value, and prints the seconds that it took.

extension_timing.py kninja|stock|use_pch NAME FACTOR
"""

import sys
import time

import torch
from torch.utils import cpp_extension

import kninja.torch

tool, name, factor = sys.argv[1:]
if tool == "kninja":
    kninja.torch.enable()
source = f"at::Tensor scale(at::Tensor x) {{ return x * {factor}; }}"
start = time.perf_counter()
module = cpp_extension.load_inline(name, source, functions="scale", use_pch=tool == "use_pch")
seconds = time.perf_counter() - start
assert module.scale(torch.ones(2)).tolist() == [int(factor)] * 2
print(seconds)
