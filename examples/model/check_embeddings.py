"""Compares what the kernels compute from the library with what NumPy does from the checkpoint."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from checkpoint import BIAS, GAIN, POSITIONS, SEGMENTS, WORDS
from numpy.typing import NDArray
from safetensors import safe_open

TOLERANCE = 1e-4

Array = NDArray[np.float64]


def load(path: Path) -> dict[str, Array]:
    names = [WORDS, POSITIONS, SEGMENTS, GAIN, BIAS]
    with safe_open(path, framework="numpy") as file:
        if missing := set(names) - set(file.keys()):
            sys.exit(f"{path} is not a plain BERT model: it lacks {min(missing)}")
        return {name: file.get_tensor(name).astype(np.float64) for name in names}


def reference(tensors: dict[str, Array], tokens: list[int], epsilon: float) -> Array:
    rows = tensors[WORDS][tokens] + tensors[POSITIONS][: len(tokens)] + tensors[SEGMENTS][0]
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= np.sqrt(rows.var(axis=1, keepdims=True) + epsilon)
    return np.asarray(rows * tensors[GAIN] + tensors[BIAS], np.float64)


def main(folder: Path, program: str) -> None:
    tensors = load(folder / "model.safetensors")
    epsilon = json.loads((folder / "config.json").read_text()).get("layer_norm_eps", 1e-12)
    # One token for each position, from the first of the vocabulary to the last.
    spread = np.linspace(0, len(tensors[WORDS]) - 1, len(tensors[POSITIONS]))
    tokens = [round(token) for token in spread]

    command = [program, str(epsilon), *map(str, tokens)]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{program} failed")
    found = np.loadtxt(result.stdout.splitlines(), ndmin=2)
    wanted = reference(tensors, tokens, epsilon)
    worst = np.abs(found - wanted).max() if found.shape == wanted.shape else np.inf
    summary = f"{len(tokens)} embeddings of {wanted.shape[1]} values, worst error {worst:.1e}"
    if not worst <= TOLERANCE:
        sys.exit(f"WRONG: {summary}")
    print(f"ok: {summary}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
