"""Each example checks its own values."""

from pathlib import Path

import pytest

from harness import KNINJA, need, need_package

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.mark.parametrize(
    ("example", "tools", "package", "library"),
    [
        ("quickstart", ["cc"], None, "net"),
        ("dispatch", ["qemu-x86_64", "aarch64-linux-gnu-g++"], None, "vec"),
        ("cuda", ["nvcc"], None, "matmul"),
        ("cluster", ["nvcc"], "ray", "series"),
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


def test_the_autotune_example_measures_once(project):
    env = {"KNINJA": KNINJA, "KNINJA_EXAMPLE_OUT": project.out}
    run = project.run(EXAMPLES / "autotune/run.sh", env=env)
    first, again = run.stderr.split("Again")
    assert "48 compiled, 144 measured" in first and run.stdout.count("ok: the product") == 5
    assert "0 compiled, 0 measured" in again and "compiling" not in again


def test_the_fleet_example_compiles_once(project):
    need("redis-server")
    env = {"KNINJA": KNINJA, "KNINJA_EXAMPLE_OUT": project.out}
    run = project.run(EXAMPLES / "fleet/run.sh", env=env)
    assert (run.stderr.count(" 4 compiled"), run.stderr.count(" 0 compiled")) == (2, 3)
    assert run.stdout.count("3^7 = 2187") == 2


@pytest.mark.parametrize(("example", "said"), [("jit", "0 were compiled"), ("python", "refused")])
def test_example_of_a_library(project, example, said):
    if example == "python":
        project.python("import kninja")
    env = {"KNINJA": KNINJA, "KNINJA_EXAMPLE_OUT": project.base / "out"}
    assert said in project.run(EXAMPLES / example / "run.sh", env=env).stdout


def test_the_wheel_example_runs_with_no_compiler(project):
    project.python("import kninja")
    env = {"KNINJA": KNINJA, "KNINJA_EXAMPLE_OUT": project.out}
    said = project.run(EXAMPLES / "wheel/run.sh", env=env).stdout
    assert "ok: float32, with no compiler\nok: float64, with no compiler" in said
    assert "smoothing-1.0-py3-none-linux_" in said


def test_the_existing_build_example_compiles_once(project):
    need("cmake")
    out = project.base / "example output"
    run = project.run(
        EXAMPLES / "existing-build/run.sh", env={"KNINJA": KNINJA, "KNINJA_EXAMPLE_OUT": out}
    )
    assert "0 cached, 11 compiled" in run.stderr and "11 cached, 0 compiled" in run.stderr
    assert run.stdout.count("ok: all 10 kernels") == 2 and "no work to do" in run.stdout
