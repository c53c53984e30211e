"""Moments that a campaign meets only by chance, each brought about on purpose."""

import asyncio
import contextlib
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest
import sqlalchemy as sa
from sqlmodel import Session
from structlog.testing import capture_logs

from benchfleet_coordinator.forges.identities import IdentityChecker
from benchfleet_coordinator.forges.inbox import Inbox
from benchfleet_coordinator.forges.registry import ForgeRegistry
from benchfleet_coordinator.operations.authentication import until_revoked
from benchfleet_coordinator.scheduling.dispatcher import Dispatcher
from benchfleet_coordinator.store import (
    agents,
    deliveries,
    postgres_listener,
    tokens,
)
from benchfleet_coordinator.store.database import Database, DatabaseUnavailableError, now
from benchfleet_coordinator.store.tables.core import Token
from benchfleet_coordinator.store.tables.forge import WebhookDelivery
from benchfleet_coordinator.store.wakeups import FLEET, notify_on_commit, token_topic
from benchfleet_shared.errors import AuthenticationError
from benchfleet_shared.model.states import Role
from benchfleet_shared.v1 import agent_pb2 as pb
from tests.faults.clock import ManualClock
from tests.faults.waiting import eventually
from tests.support.store import START, PopulatedStore

pytestmark = pytest.mark.wait_limit(20)
"""Well under the minute after which an idle loop would read the database again anyway."""
SETTINGS = SimpleNamespace(lease_seconds=30, heartbeat_seconds=5, max_attempts=3)


@pytest.fixture
def database(tmp_path):
    with contextlib.closing(Database(sqlite_url(tmp_path))) as database:
        yield database


def sqlite_url(tmp_path):
    (tmp_path / "disk").mkdir()
    return f"sqlite:///{tmp_path}/disk/db"


def join(session):
    return agents.join(session, tokens.create(session, "j", Role.JOIN, "", now()), "a", "a", now())


@contextlib.contextmanager
def outage(database):
    """Takes the SQLite file's folder away, as when a disk is unmounted. Yields the log."""
    folder = Path(database.engine.url.database).parent
    database.engine.dispose()
    moved = folder.rename(folder.with_name("unmounted"))
    try:
        with capture_logs() as log:
            yield log
    finally:
        moved.rename(folder)


async def a_failed_turn(log):
    while not any(line["event"] == "turn_failed" for line in log):
        await asyncio.sleep(0.01)


@contextlib.asynccontextmanager
async def running(loop):
    task = asyncio.create_task(loop)
    try:
        yield
    finally:
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task


def test_an_agent_is_made_to_reconnect_when_its_old_hello_reaches_another_coordinator(database):
    async def scene():
        agent = await database.write(join)
        clock = ManualClock(now())
        ours, other = (Dispatcher(database, None, SETTINGS, clock) for _ in range(2))
        async with ours.attach(agent.token_id, pb.Hello()) as connection:
            async with other.attach(agent.token_id, pb.Hello()):
                connection.heartbeat = pb.Heartbeat()
            assert connection.outbox.empty()
            async with running(ours.keep_leases_forever()):
                await clock.advance(SETTINGS.heartbeat_seconds)
            assert connection.outbox.get_nowait() is None

    asyncio.run(scene())


def test_of_two_hellos_at_once_the_stream_that_is_displaced_ends(database):
    async def scene():
        agent, dispatcher = await database.write(join), Dispatcher(database, None, SETTINGS)
        streams = [dispatcher.attach(agent.token_id, pb.Hello()) for _ in range(2)]
        async with contextlib.AsyncExitStack() as stack:
            first, second = await asyncio.gather(*map(stack.enter_async_context, streams))
            assert (first.outbox.qsize(), second.outbox.qsize()) == (1, 0)

    asyncio.run(scene())


def test_a_coordinator_without_agents_ends_no_lease_straight_after_an_outage(tmp_path):
    store = PopulatedStore(sqlite_url(tmp_path), tmp_path)
    store.claim()
    lease = SETTINGS.lease_seconds

    async def scene():
        clock = ManualClock(START)
        async with running(Dispatcher(store.database, None, SETTINGS, clock).keep_leases_forever()):
            await clock.advance(lease / 3)
            with outage(store.database):
                await clock.advance(2 * lease)
            await clock.advance(lease)
            assert store.history() == ["queued", "running"]
            await clock.advance(lease)
            assert store.history() == ["queued", "running", "queued"]

    with contextlib.closing(store.database):
        asyncio.run(scene())


def test_a_coordinator_that_cannot_reach_the_database_sends_its_agents_away_in_time(database):
    async def scene():
        clock = ManualClock(now())
        dispatcher = Dispatcher(database, None, SETTINGS, clock)
        async with (
            dispatcher.attach((await database.write(join)).token_id, pb.Hello()) as connection,
            running(dispatcher.keep_leases_forever()),
        ):
            with outage(database):
                await clock.advance(SETTINGS.lease_seconds / 3)
                assert connection.outbox.empty()
                await clock.advance(SETTINGS.lease_seconds / 6)
                assert connection.outbox.get_nowait() is None

    asyncio.run(scene())


def test_the_inbox_reads_again_at_once_after_an_outage(database):
    async def scene():
        delivery = WebhookDelivery(
            id="1", event="ping", repository="", received_at=now(), due_at=now()
        )
        await database.write(deliveries.receive, [delivery])
        inbox = Inbox(
            database, None, IdentityChecker(database, ForgeRegistry([])), lambda: asyncio.sleep(0)
        )
        async with running(inbox.work_forever()):
            with outage(database) as log:
                await eventually(a_failed_turn(log), "the inbox to meet the outage")
            await eventually(handled(), "the delivery to be handled")

    async def handled():
        while await database.read(deliveries.is_pending, "1"):
            await asyncio.sleep(0.02)

    asyncio.run(scene())
    assert not asyncio.run(database.read(deliveries.is_pending, "1"))


def test_a_stream_ends_though_the_first_check_of_its_revoked_token_fails(database):
    async def scene():
        token = await database.write(tokens.create, "t", Role.READ, "", now())
        async with until_revoked(database, token):
            # Revoked by another coordinator, whose wake-up arrives only during the outage.
            with contextlib.closing(Database(str(database.engine.url))) as other:
                await other.write(lambda s: tokens.revoke(s, s.get_one(Token, token.id), now()))
            with outage(database) as log:
                database.wakeups.publish([token_topic(token.id)])
                await eventually(a_failed_turn(log), "the check to meet the outage")
            await eventually(asyncio.Event().wait(), "the stream to end")

    with pytest.raises(AuthenticationError):
        asyncio.run(scene())


def test_a_commit_whose_answer_is_lost_still_wakes_its_listeners(database):
    def change(session):
        @sa.event.listens_for(session, "after_commit")
        def lose_the_answer(_):
            raise DatabaseUnavailableError("away")

        notify_on_commit(session, FLEET)

    async def scene():
        woken = asyncio.Event()
        with database.wakeups.listening(woken.set, FLEET):
            with pytest.raises(DatabaseUnavailableError):
                await database.write(change)
            assert await eventually(woken.wait(), "the listener to be woken")

    asyncio.run(scene())


@pytest.mark.parametrize("way", ["read", "write"])
def test_a_connection_that_died_in_the_pool_fails_no_call(postgres, way):
    url = postgres.new_database()

    def own_pid(session: Session):
        return session.exec(sa.select(sa.func.pg_backend_pid())).scalar_one()

    with contextlib.closing(Database(url)) as database, psycopg.connect(url) as other:
        pid = asyncio.run(database.read(own_pid))
        other.execute("SELECT pg_terminate_backend(%s, 30000)", [pid])
        assert asyncio.run(getattr(database, way)(own_pid)) != pid


def test_a_writer_that_freezes_in_mid_statement_loses_its_turn(postgres, monkeypatch):
    monkeypatch.setattr(postgres_listener, "STALL_SECONDS", 2)
    monkeypatch.setattr(postgres_listener, "_TICK_SECONDS", 0.1)
    url = postgres.new_database()

    async def scene():
        async with running(database.run_as_leader(asyncio.Event().wait)):
            await eventually(database.write(join), "the frozen writer to be disconnected")

    with (
        contextlib.closing(Database(url)) as database,
        database.engine.execution_options(writes=True).connect() as frozen,
    ):
        frozen.begin()
        # As in an insert of several rows, of which the server has had only the first.
        wire = frozen.connection.driver_connection.pgconn
        wire.enter_pipeline_mode()
        wire.send_query_params(b"SELECT 1", None)
        wire.send_flush_request()
        wire.flush()
        try:
            with capture_logs() as log:
                asyncio.run(scene())
            ended = [line["pid"] for line in log if line["event"] == "stalled_coordinator_ended"]
            assert wire.backend_pid in ended
        finally:
            frozen.invalidate()
