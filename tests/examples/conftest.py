import contextlib

import pytest

from tests.examples.engine import OfflineEngine
from tests.examples.project import Project


@pytest.fixture
def project(tmp_path):
    """Puts an example in a repository, beside a fake GitHub and a coordinator with no agent."""
    with contextlib.ExitStack() as stack:
        yield lambda name, **settings: stack.enter_context(Project(name, tmp_path, **settings))
    for log in tmp_path.glob("*.log"):
        assert "Traceback" not in log.read_text()


@pytest.fixture
def engine(podman, tmp_path):
    return OfflineEngine(podman, tmp_path / "engine")
