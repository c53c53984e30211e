import contextlib
import gc
import os
import subprocess
import tempfile

import pytest

from tests.support import containers, programs, services, waiting
from tests.support.browser import CHROMIUM, chromium
from tests.support.forking import Forker
from tests.support.git_host import GitHost
from tests.support.programs import Fleet, Latch
from tests.support.repos import Repo

_TIME_SCALE = float(os.environ.get(waiting.SCALE_VARIABLE, 1))
_WAIT_SECONDS = 60
_LONGEST = "tests/shared/harnesses/test_contract.py"
_SLOW_FIXTURES = {"fleet", "needs", "new_bridge", "new_fleet", "project", "repo"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    # The longest go first, or the run would end with one of them beside an idle core.
    items.sort(key=lambda item: not item.nodeid.startswith(_LONGEST))
    for item in items:
        if _SLOW_FIXTURES & set(item.fixturenames) or "postgres" in item.name:
            item.add_marker(pytest.mark.slow)
        marker = item.get_closest_marker("timeout")
        seconds = (
            marker.args[0] if marker else config.getoption("timeout") or config.getini("timeout")
        )
        item.add_marker(pytest.mark.timeout(float(seconds) * _TIME_SCALE), append=False)


def pytest_collection_finish():
    gc.freeze()  # Otherwise each full collection would search every module and every test.


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    marker = item.get_closest_marker("wait_limit")
    waiting.limit_seconds = (marker.args[0] if marker else _WAIT_SECONDS) * _TIME_SCALE
    programs.daemons[:] = [each for each in programs.daemons if each.process.poll() is None]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Adds the end of each daemon's log to the report of a failure."""
    report = yield
    if report.failed:
        for path in dict.fromkeys(each.log_path for each in programs.daemons):
            with contextlib.suppress(FileNotFoundError):
                report.sections.append((f"End of {path}", programs.tail(path.read_bytes())))
    return report


@pytest.fixture(autouse=True, scope="session")
def _apart_from_the_users_settings(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in set(os.environ) - {"BENCHFLEET_REFERENCE_DATA"}:
            if (
                name.startswith(("BENCHFLEET_", "GIT_", "PYTEST_XDIST", "AWS_", "PG"))
                and "SSL" not in name
            ):
                patch.delenv(name)
        patch.setenv("XDG_CONFIG_HOME", str(home / "config"))
        patch.setenv("XDG_DATA_HOME", str(home / "data"))
        patch.setenv("XDG_CACHE_HOME", str(home / "cache"))
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        for who in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{who}_NAME", "test")
            patch.setenv(f"GIT_{who}_EMAIL", "test@example.invalid")
        # Hundreds of processes start; each would otherwise compile the project anew.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        with contextlib.closing(Forker()) as forker:
            patch.setattr(programs, "forker", forker)
            yield


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture
def git_host(tmp_path):
    """Serves the test's repositories."""
    with GitHost(tmp_path) as host:
        yield host


@pytest.fixture
def latch(tmp_path):
    latch = Latch(tmp_path)
    yield latch
    latch.open()


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    """A coordinator and one agent, for tests that leave them as they were."""
    folder = tmp_path_factory.mktemp("fleet")
    with Fleet(folder, "--log-limit=1MiB", "--http-listen=127.0.0.1:0") as fleet:
        fleet.agent = fleet.start_agent("worker", "--label=fast", env={"PYTHONPATH": "/agent/own"})
        yield fleet
    assert "Traceback" not in fleet.coordinator.log + fleet.agent.log


@pytest.fixture
def new_fleet(tmp_path):
    """Starts a coordinator of the test's own, with no agent."""
    fleets = []

    def start(*options, **more):
        fleets.append(Fleet(tmp_path, *options, **more))
        return fleets[-1]

    yield start
    for each in fleets:
        each.close()
    for log in tmp_path.glob("*.log"):
        assert "Traceback" not in log.read_text()


@pytest.fixture(scope="session")
def podman(tmp_path_factory, needs):
    needs(containers.HAS_PODMAN, containers.PODMAN)
    with tempfile.TemporaryDirectory() as run_folder:
        podman = containers.Podman(tmp_path_factory.mktemp("podman"), run_folder)
        yield podman
        podman("rm", "--all", "--force", "--time=0")


@pytest.fixture(scope="session")
def postgres(needs):
    needs(services.HAS_POSTGRES, "PostgreSQL")
    with services.Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture(scope="session")
def s3(tmp_path_factory, needs):
    needs(services.WEED, "weed, from SeaweedFS")
    with services.S3(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(scope="module")
def browser(needs):
    needs(CHROMIUM, "chromium")
    with chromium() as browser:
        yield browser


@pytest.fixture
def bystander():
    with subprocess.Popen(["sleep", "600"]) as process:
        yield process
        process.kill()


@pytest.fixture(scope="session")
def needs():
    """Skips a test whose program is missing; in CI, which installs them all, fails it."""

    def check(present, what):
        if not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")

    return check
