"""A blob store or a database that takes a request and never answers."""

import asyncio
import contextlib
import socket
import threading

import pytest

from benchfleet_coordinator.store import blobs, database, repositories
from benchfleet_shared.errors import UnavailableError

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("method", "arguments"),
    [("check", []), ("put", ["a", b"x"]), ("get", ["a"]), ("delete", ["a"]), ("keys", ["a"])],
)
async def test_a_silent_blob_store_is_given_up(method, arguments, monkeypatch):
    monkeypatch.setattr(blobs, "_DEADLINE_SECONDS", 0.1)
    # The kernel accepts its connections, and nobody reads them.
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        for name in ("AWS_ALLOW_HTTP", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            monkeypatch.setenv(name, "true")
        with pytest.raises(UnavailableError, match=r"no answer in 0\.1 s; check the disk"):
            await getattr(blobs.Blobs("s3://bench/blobs"), method)(*arguments)


@pytest.fixture
def opened(database_url):
    with contextlib.closing(database.Database(database_url)) as opened:
        yield opened


@pytest.mark.parametrize("method", ["read", "write"])
async def test_a_stuck_transaction_is_given_up(method, opened, monkeypatch):
    released, transact = threading.Event(), getattr(opened, method)
    with monkeypatch.context() as patch, contextlib.ExitStack() as stack:
        stack.callback(released.set)
        patch.setattr(database, "_DEADLINE_SECONDS", 0.1)
        with pytest.raises(database.DatabaseUnavailableError, match=r"did not answer in 0\.1 s"):
            await transact(lambda _session: released.wait())
    assert not await transact(repositories.listed)


async def test_a_write_that_was_given_up_before_its_turn_is_never_made(opened, monkeypatch):
    released, made = threading.Event(), []
    stuck = asyncio.create_task(opened.write(lambda _session: released.wait()))
    await asyncio.sleep(0)  # It takes the writer's thread, with the usual deadline.
    with monkeypatch.context() as patch, contextlib.ExitStack() as stack:
        stack.callback(released.set)
        patch.setattr(database, "_DEADLINE_SECONDS", 0.1)
        with pytest.raises(database.DatabaseUnavailableError):
            await opened.write(made.append)
    await stuck
    await opened.write(repositories.listed)
    assert made == []
