"""Compiles a model with kninja under torch.compile, and checks it against eager PyTorch."""

import sys
import time

import torch

import kninja.torch
import models

kninja.torch.enable()

name = sys.argv[1] if len(sys.argv) > 1 else "training"
function, inputs = models.make(name)
start = time.perf_counter()
found = models.run(torch.compile(function), inputs)
seconds = time.perf_counter() - start
torch.testing.assert_close(found, models.run(function, inputs), rtol=1e-3, atol=1e-4)
print(f"ok: {name}, compiled in {seconds:.1f} s")
