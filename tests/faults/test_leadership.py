"""A coordinator that was frozen may take a moment to learn that another has become the leader."""

import asyncio
import contextlib
from types import SimpleNamespace

import pytest

from benchfleet_coordinator.server import open_bridge
from benchfleet_coordinator.settings import GitHubSettings
from benchfleet_coordinator.store.database import Database
from benchfleet_shared.errors import UnavailableError
from tests.faults.waiting import eventually
from tests.support.github import FakeGitHub


@contextlib.asynccontextmanager
async def leading(database):
    begun = asyncio.Event()

    async def work():
        begun.set()

    listening = asyncio.create_task(database.run_as_leader(work))
    await eventually(begun.wait(), "the coordinator to become the leader")
    yield
    listening.cancel()
    await asyncio.wait([listening])


def test_only_the_leader_posts(postgres):
    async def scene():
        settings = GitHubSettings(github.api_url, github.token, None, None, None, "x", None)
        async with contextlib.AsyncExitStack() as stack:
            bridge = open_bridge(
                SimpleNamespace(github=settings, gitea=None, public_url=None), deposed
            )
            stack.push_async_callback(bridge.close)
            api = bridge.registry.forges[0].repository(remote.full_name)
            async with leading(deposed):
                await api.create_comment(1, "in time")
            async with leading(successor):
                with pytest.raises(UnavailableError, match="no longer the leader"):
                    await api.create_comment(1, "too late")

    url = postgres.new_database()
    with (
        FakeGitHub(validate=False) as github,
        contextlib.closing(Database(url)) as deposed,
        contextlib.closing(Database(url)) as successor,
    ):
        remote = github.add_repository("acme/parser")
        remote.open_pull("a" * 40)
        asyncio.run(scene())
    assert [each.body for each in remote.comments(1)] == ["in time"]
