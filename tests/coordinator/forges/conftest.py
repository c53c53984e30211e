import pytest

from tests.support.bridge import Bridged


@pytest.fixture
def new_bridge(tmp_path):
    """Starts a coordinator that knows a fake GitHub, with no agent."""
    started = []

    def start(*options, **settings):
        started.append(Bridged(tmp_path, *options, **settings))
        return started[-1]

    yield start
    for each in started:
        each.close()
    for log in tmp_path.glob("*.log"):
        assert "Traceback" not in log.read_text()
