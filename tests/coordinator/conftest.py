"""Fixtures for the coordinator's tests."""

from typing import NamedTuple

import pytest

from tests.coordinator.forges.drivers import DRIVERS
from tests.support.repos import Repo
from tests.support.store import PopulatedStore


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def store(database_url, tmp_path):
    store = PopulatedStore(database_url, tmp_path)
    yield store
    store.database.close()


class Commits(NamedTuple):
    """A repository with a suite, and three of its commits, each the parent of the next."""

    repo: Repo
    main: str
    change: str
    later: str


@pytest.fixture(scope="session")
def commits(tmp_path_factory):
    """Shared by many tests, none of which may change it."""
    repo = Repo(tmp_path_factory.mktemp("commits")).with_change()
    main, change = repo.git("rev-parse", "main", "change").split()
    return Commits(repo, main, change, repo.commit(branch="later"))


@pytest.fixture(params=DRIVERS)
async def driver(request, tmp_path, commits):
    """The driver of each forge in turn."""
    with DRIVERS[request.param](tmp_path, commits.repo) as driver:
        yield driver
        await driver.forge.close()
