import pytest

pytest.register_assert_rewrite("harness")

from harness import Project  # noqa: E402


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(params=["build", "ninja"])
def either(request, tmp_path):
    """A project whose make() is kninja build in one run of the test, and plain ninja in another."""
    return Project(tmp_path, front=request.param)
