"""The model example checks its own values. KNINJA_TEST_DOWNLOAD=1 also tries the real model."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

from harness import KNINJA
from weights_tools import need_module

EXAMPLE = Path(__file__).parents[3] / "examples/model"
NETWORK = re.compile(r"HF_.*|PIP_.*|.*_PROXY|SSL_CERT_.*|.*_CA_BUNDLE", re.IGNORECASE)


def run_example(project, *arguments, python=sys.executable, status=0):
    project.out = project.base / "example output"
    env = {name: value for name, value in os.environ.items() if NETWORK.fullmatch(name)}
    env |= {"KNINJA": KNINJA, "KNINJA_EXAMPLE_OUT": project.out, "KNINJA_EXAMPLE_PYTHON": python}
    before = sorted(EXAMPLE.iterdir())
    result = project.run(EXAMPLE / "run.sh", *arguments, env=env, status=status)
    assert sorted(EXAMPLE.iterdir()) == before
    return result.output


def test_a_stand_in_and_then_a_folder_of_the_user(project):
    files = need_module("safetensors.numpy")
    assert "ok: 64 embeddings of 48 values" in run_example(project, "--random")

    tensors = files.load_file(project.out / "random/model.safetensors")
    narrow = {name: array[..., :20].copy() for name, array in tensors.items()}
    project.write("my model/model.safetensors", files.save(narrow))
    project.write("my model/config.json", json.dumps({"layer_norm_eps": 0.5}))
    assert "ok: 64 embeddings of 20 values" in run_example(project, "my model")

    halves = {name: array.astype("float16") for name, array in narrow.items()}
    project.write("my model/model.safetensors", files.save(halves))
    assert "is not F32" in run_example(project, "my model", status=1)


def test_a_folder_without_a_checkpoint(project):
    assert "no model.safetensors in '.'" in run_example(project, ".", status=1)


@pytest.mark.skipif(
    os.environ.get("KNINJA_TEST_DOWNLOAD") != "1", reason="needs KNINJA_TEST_DOWNLOAD=1"
)
def test_the_real_model(project):
    assert "ok: 512 embeddings of 384 values" in run_example(project, python=None)
    assert project.library("bert").stat().st_size > 90e6
