import asyncio
import shutil

import pytest

from tests.coordinator.in_process import open_services
from tests.coordinator.operations.fleet_data import populate
from tests.support.repos import Repo


@pytest.fixture(scope="session")
def _populated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("operations")
    repo = Repo(folder / "repo").with_change(publish={"branch": "results"})
    repo.git("checkout", "--quiet", "main")
    with open_services(folder / "data") as services:
        data = asyncio.run(populate(services, str(repo.path)))
    return folder / "data", data


@pytest.fixture(scope="session")
def data(_populated):
    """The `FleetData` of the database."""
    return _populated[1]


@pytest.fixture(scope="module")
def unchanged_services(_populated, tmp_path_factory):
    """Services that are shared by the tests that change nothing."""
    copy = shutil.copytree(_populated[0], tmp_path_factory.mktemp("shared") / "data")
    with open_services(copy) as services:
        yield services


@pytest.fixture
def services(_populated, tmp_path):
    """Services with a copy of the database that the test may change."""
    with open_services(shutil.copytree(_populated[0], tmp_path / "data")) as services:
        yield services
