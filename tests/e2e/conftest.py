import sys
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "fleet", "fronts", "staged", "tuning_tools")
# The benchmark has servers.py.
sys.path += [str(Path(__file__).parent / "support"), str(Path(__file__).parents[1] / "bench")]

from cmake_parent import Parent  # noqa: E402
from fleet import Fleet  # noqa: E402
from fronts import Front  # noqa: E402
from harness import Project  # noqa: E402
from processes import end_leftovers, take_charge_of_children  # noqa: E402


def pytest_configure():
    take_charge_of_children()


@pytest.fixture(autouse=True)
def no_process_left():
    yield
    if left := end_leftovers():
        pytest.fail("\n".join(["the test left these running:", *left]), pytrace=False)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(params=["build", "ninja"])
def either(request, tmp_path):
    """A project whose make() is kninja build in one run of the test, and plain ninja in another.

    Both run the same planner and jobs. So this is for what Ninja's own habits could spoil.
    """
    return Project(tmp_path, front=request.param)


@pytest.fixture
def front(request, project):
    """See fronts.fronts()."""
    made = Front(project, request.param)
    yield made
    made.close()


@pytest.fixture
def parent(tmp_path):
    return Parent(tmp_path)


@pytest.fixture
def fleet(tmp_path):
    made = Fleet(tmp_path)
    with made.cleanup:
        yield made
