"""What can be seen of `python -m kninja.check_gpu` with no GPU."""

import re
import sys

import pytest

from harness import PREFIX, need, need_package


@pytest.fixture
def check(project):
    """Runs it in a Python with no packages and no GPU. Returns the verdicts and its output."""
    need("nvcc")
    project.python("import kninja")
    project.run(sys.executable, "-m", "venv", "--without-pip", "bare")
    project.env |= {"PYTHONPATH": PREFIX / "python", "PYTHONDONTWRITEBYTECODE": 1}
    project.env["CUDA_VISIBLE_DEVICES"] = ""

    def run(*arguments, **options):
        said = project.run(
            "bare/bin/python", "-m", "kninja.check_gpu", *arguments, **options
        ).output
        found = re.findall(r"^(\w+) +([\w-]+) +\d+ s ", said, re.M)
        assert not list((project.base / "tmp").iterdir()) and not project.cache.exists()
        return {name: verdict for verdict, name in found}, said

    return run


def test_it_builds_each_kernel_in_the_way_that_it_says(project, check):
    need_package(project, "triton")
    names = ["batched", "steps", "triton", "tuning"]
    verdicts, said = check("--build-only", *names, env={"KNINJA_STEPS": 0})
    assert verdicts == dict.fromkeys(names, "built")
    assert said.endswith("4 built. Nothing was run on a GPU.\n")


def test_a_wrong_value_fails_and_what_is_missing_is_skipped(project, check):
    """With no GPU, a kernel that was built gives CUDA's error in place of its value."""
    absent = ["triton", "python-tuning", "pytorch"]
    verdicts, said = check("--arch", "9.0", "alone", *absent, status=1)
    assert verdicts == {"alone": "FAILED"} | dict.fromkeys(absent, "skipped")
    assert re.search(r"variables_1 .*: got -\d+, and expected 100", said)
    assert all(f"has no {name}" in said for name in ("Triton", "NumPy", "PyTorch"))
    assert "there is no check 'batch'" in check("batch", status=2)[1]


def test_a_kernel_that_was_built_in_another_way_fails(project, check):
    env = {"CUDACXX": project.wrapper("nvcc")}
    verdicts, said = check("--build-only", "steps", env=env, status=1)
    assert verdicts == {"steps": "FAILED"} and "did not compile in steps" in said


def test_with_no_gpu_it_says_so_at_once(check):
    verdicts, said = check(status=1)
    assert not verdicts and "no NVIDIA GPU here; --build-only" in said
