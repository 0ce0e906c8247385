"""Provides a checkpoint, and prints its folder.

checkpoint.py download
checkpoint.py random FOLDER
"""

import json
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

MODEL = "sentence-transformers/all-MiniLM-L6-v2"

WORDS = "embeddings.word_embeddings.weight"
POSITIONS = "embeddings.position_embeddings.weight"
SEGMENTS = "embeddings.token_type_embeddings.weight"
GAIN = "embeddings.LayerNorm.weight"
BIAS = "embeddings.LayerNorm.bias"


def download() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        config = Path(hf_hub_download(MODEL, "config.json"))
        hf_hub_download(MODEL, "model.safetensors")
    except Exception as error:  # The client passes on the errors of its HTTP library, too.
        sys.exit(f"cannot download {MODEL}: {error}\nName a model's folder, or use --random.")
    return config.parent


def write_random(folder: Path) -> Path:
    """A small stand-in with the real model's layout."""
    width = 48
    shapes = {
        WORDS: (1000, width),
        POSITIONS: (64, width),
        SEGMENTS: (2, width),
        GAIN: (width,),
        BIAS: (width,),
    }
    generator = np.random.default_rng(1)
    tensors = {name: generator.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    folder.mkdir(parents=True, exist_ok=True)
    save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps({"layer_norm_eps": 1e-12}))
    return folder


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["download"]:
            print(download())
        case ["random", name]:
            print(write_random(Path(name)))
        case _:
            sys.exit(__doc__)
