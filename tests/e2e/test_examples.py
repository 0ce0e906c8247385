"""Each example checks its own values."""

from pathlib import Path

import pytest

from harness import KNINJA, need, need_package

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("example", "tools", "package", "library"),
    [
        ("quickstart", ["cc"], None, "net"),
        ("dispatch", ["qemu-x86_64", "aarch64-linux-gnu-g++"], None, "vec"),
        ("cuda", ["nvcc"], None, "matmul"),
        ("cutlass", ["nvcc"], "cutlass_library", "gemm"),
        ("hip", ["hipcc"], None, "softmax"),
        ("halide", ["c++"], "halide", "filters"),
        ("triton", ["cc"], "triton", "softmax"),
    ],
)
def test_example(project, example, tools, package, library):
    need(*tools)
    if package:
        need_package(project, package)
    project.out = project.base / "example output"
    before = sorted((EXAMPLES / example).rglob("*"))
    env = {"KNINJA": KNINJA, "KNINJA_EXAMPLE_OUT": project.out, "MAX_JOBS": 1}
    project.run(EXAMPLES / example / "run.sh", env=env)
    assert project.library(library).is_file()
    assert sorted((EXAMPLES / example).rglob("*")) == before


@pytest.mark.parametrize(("example", "said"), [("jit", "0 were compiled"), ("python", "refused")])
def test_example_of_a_library(project, example, said):
    if example == "python":
        project.python("import kninja")
    env = {"KNINJA": KNINJA, "KNINJA_EXAMPLE_OUT": project.base / "out"}
    assert said in project.run(EXAMPLES / example / "run.sh", env=env).stdout
