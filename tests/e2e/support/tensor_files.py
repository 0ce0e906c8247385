"""Tensor files as the real safetensors and NumPy packages write them."""

import io
import json

from weights_tools import (
    DTYPES,
    KERNEL,
    need_module,
)

np = need_module("numpy")
safetensors = need_module("safetensors")
save = need_module("safetensors.numpy").save

KINDS = ["shared", "static", "object", "executable"]
PLACEMENTS = ["library", "side"]


def floats(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype("float32")


def layer(seed=0):
    return {"dense.bias": floats(5, seed=seed), "dense.weight": floats(5, 7, seed=seed + 100)}


def assortment():
    generator = np.random.default_rng(1)
    arrays = {name: generator.integers(0, 100, (3, 5)).astype(name) for name in DTYPES}
    return arrays | {
        "scalar": np.array(2.5, "float32"),
        "empty": floats(0),
        "hollow": floats(4, 0, 3),
        "deep": floats(*[1] * 31, 2),
        "long": floats(100_003),
        "zeros": np.zeros(100_003, "int16"),
    }


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def npz(arrays, writer=np.savez):
    stream = io.BytesIO()
    writer(stream, **arrays)
    return stream.getvalue()


def npz_compressed(arrays):
    return npz(arrays, np.savez_compressed)


WRITERS = {
    "safetensors": ("w.safetensors", save),
    "savez": ("w.npz", npz),
    "savez_compressed": ("w.npz", npz_compressed),
}


def write_shards(project, arrays, count=3):
    names = list(arrays)
    places = {}
    for index in range(count):
        shard = f"model-{index + 1:05}-of-{count:05}.safetensors"
        part = {name: arrays[name] for name in names[index::count]}
        project.write(f"checkpoint/{shard}", save(part, {"format": "pt"}))
        places |= dict.fromkeys(part, shard)
    total = sum(array.nbytes for array in arrays.values())
    index = {"metadata": {"total_size": total}, "weight_map": places}
    project.write("checkpoint/model.safetensors.index.json", json.dumps(index))
    return {"file": "checkpoint/model.safetensors.index.json"}


def refusal(project, *constants):
    project.manifest([KERNEL], constants=constants)
    result = project.kninja("build", status=None)
    assert result.returncode in (1, 2), result.output
    assert not project.library().exists()
    return result.stderr
