"""Each example checks its own values."""

from pathlib import Path

import pytest

from harness import KNINJA, need

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("example", "tool", "library"),
    [("quickstart", "cc", "net"), ("cuda", "nvcc", "matmul"), ("hip", "hipcc", "softmax")],
)
def test_example(project, example, tool, library):
    need(tool)
    project.out = project.base / "example output"
    before = sorted((EXAMPLES / example).rglob("*"))
    env = {"KNINJA": KNINJA, "KNINJA_EXAMPLE_OUT": project.out, "MAX_JOBS": 1}
    project.run(EXAMPLES / example / "run.sh", env=env)
    assert project.library(library).is_file()
    assert sorted((EXAMPLES / example).rglob("*")) == before
