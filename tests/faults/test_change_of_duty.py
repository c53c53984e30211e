"""A coordinator that thaws may take a moment to learn that another has taken over its duties."""

import asyncio
import contextlib

import pytest

from benchfleet_coordinator.forges.bridge import Bridge
from benchfleet_coordinator.settings import GitHubSettings
from benchfleet_coordinator.store.database import Database
from benchfleet_shared.errors import UnavailableError
from tests.support.github import FakeGitHub


@contextlib.asynccontextmanager
async def on_duty(database):
    begun = asyncio.Event()

    async def duties():
        begun.set()

    sharing = asyncio.create_task(database.run_as_leader(duties))
    await begun.wait()
    yield
    sharing.cancel()
    await asyncio.wait([sharing])


def test_only_the_coordinator_on_duty_posts(postgres):
    async def scene():
        settings = GitHubSettings(github.api_url, github.token, None, None, None, "x", None, None)
        async with contextlib.AsyncExitStack() as stack:
            bridge = Bridge(settings, deposed)
            stack.push_async_callback(bridge.close)
            api = bridge._github.repository(remote.full_name)
            async with on_duty(deposed):
                await api.create_comment(1, "in time")
            async with on_duty(successor):
                with pytest.raises(UnavailableError, match="no longer on duty"):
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
