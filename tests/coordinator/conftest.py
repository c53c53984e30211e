"""Fixtures for the coordinator's tests."""

import contextlib
from typing import NamedTuple

import pytest

from tests.coordinator.forges.drivers import GitHubDriver
from tests.coordinator.forges.gitea_driver import GiteaDriver
from tests.support.gitea.server import GITEA, Gitea
from tests.support.repos import Repo
from tests.support.store import PopulatedStore

FORGES = ["github-token", "github-app", pytest.param("gitea", marks=pytest.mark.slow)]


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True, scope="session")
def _lists_wait_for_no_leader():
    """In the tests' own process, none searches for steps. A fleet's coordinator is not affected."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("benchfleet_coordinator.history.summaries._MAX_WAIT_SECONDS", 0)
        yield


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


@pytest.fixture(scope="session")
def gitea(needs):
    needs(GITEA, "gitea")
    with Gitea() as server:
        yield server


@pytest.fixture
def new_driver(request, tmp_path):
    """Given a forge's name in `FORGES` and a repository, makes that forge's driver."""
    with contextlib.ExitStack() as stack:

        def new(forge, repo):
            if forge == "gitea":
                return stack.enter_context(GiteaDriver(request.getfixturevalue("gitea"), repo))
            return stack.enter_context(GitHubDriver(tmp_path, repo, app=forge == "github-app"))

        yield new


@pytest.fixture(params=FORGES)
async def driver(request, new_driver, commits):
    """The driver of each forge in turn."""
    driver = new_driver(request.param, commits.repo)
    yield driver
    await driver.forge.close()
