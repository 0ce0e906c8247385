"""Writes Inductor's kernels for the example models, at several batch sizes, to a JSON file."""

import json
import sys
from pathlib import Path
from typing import Any

import torch
from torch._inductor.async_compile import AsyncCompile

import models

WANTED = 100
kernels: dict[str, list[str]] = {}


def capture(self: Any, types: list[str], source: str) -> Any:
    kernels[source] = types
    return lambda *arguments: None


AsyncCompile.cpp_pybinding = capture
for batch in range(1, 10):
    for name in models.MODELS:
        if len(kernels) < WANTED:
            function, inputs = models.make(name)
            data = [x if x.requires_grad else torch.cat([x] * batch) for x in inputs]
            torch.compiler.reset()
            models.run(torch.compile(function, dynamic=False), tuple(data))
Path(sys.argv[1]).write_text(json.dumps([[types, source] for source, types in kernels.items()]))
