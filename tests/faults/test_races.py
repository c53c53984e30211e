"""Moments that a campaign meets only by chance, each brought about on purpose."""

import asyncio
import contextlib
import time
from types import SimpleNamespace

import psycopg
import pytest
import sqlalchemy as sa
from sqlmodel import Session

from benchfleet_coordinator.forges.inbox import Inbox
from benchfleet_coordinator.rpc.auth import AuthInterceptor
from benchfleet_coordinator.scheduling.dispatcher import Dispatcher
from benchfleet_coordinator.store import (
    agents,
    deliveries,
    engines,
    lifecycle,
    postgres_listener,
    tokens,
)
from benchfleet_coordinator.store.database import Database, DatabaseUnavailableError, now
from benchfleet_coordinator.store.tables.core import Token
from benchfleet_coordinator.store.tables.forge import WebhookDelivery
from benchfleet_coordinator.store.wakeups import FLEET, notify_on_commit
from benchfleet_shared.errors import AuthenticationError
from benchfleet_shared.model.states import Role
from benchfleet_shared.v1 import agent_pb2 as pb

pytestmark = pytest.mark.timeout(50)
"""Under the minute after which an idle loop looks again by itself."""
SETTINGS = SimpleNamespace(lease_seconds=30, heartbeat_seconds=0.01, max_attempts=3)


@pytest.fixture
def database(tmp_path):
    with contextlib.closing(Database(f"sqlite:///{tmp_path}/db")) as database:
        yield database


def join(session):
    return agents.join(session, tokens.create(session, "j", Role.JOIN, "", now()), "a", "a", now())


def fail_next_read(database):
    async def fail(*_):
        del database.read
        raise DatabaseUnavailableError("away")

    database.read = fail


def test_an_agent_is_made_to_greet_again_when_its_old_hello_reaches_another_coordinator(database):
    async def scene():
        agent = await database.write(join)
        ours, thawed = (Dispatcher(database, None, SETTINGS) for _ in range(2))
        async with ours.attach(agent, pb.Hello()) as link:
            async with thawed.attach(agent, pb.Hello()):
                link.heartbeat = pb.Heartbeat()
            keeping = asyncio.create_task(ours.keep_leases_forever())
            assert await link.outbox.get() is None
            keeping.cancel()

    asyncio.run(scene())


def test_of_two_hellos_at_once_the_stream_that_is_displaced_ends(database):
    async def scene():
        agent, dispatcher = await database.write(join), Dispatcher(database, None, SETTINGS)
        streams = [dispatcher.attach(agent, pb.Hello()) for _ in range(2)]
        async with contextlib.AsyncExitStack() as stack:
            first, second = await asyncio.gather(*map(stack.enter_async_context, streams))
            assert (first.outbox.qsize(), second.outbox.qsize()) == (1, 0)

    asyncio.run(scene())


def test_a_coordinator_without_agents_ends_no_lease_straight_after_an_outage(database):
    settings = SimpleNamespace(lease_seconds=3, heartbeat_seconds=0.01, max_attempts=3)
    back_at = time.monotonic() + settings.lease_seconds + 1

    async def scene():
        expired_at = asyncio.get_running_loop().create_future()

        async def write(change, *_):
            if time.monotonic() < back_at:
                raise DatabaseUnavailableError("away")
            if change is lifecycle.expire_leases and not expired_at.done():
                expired_at.set_result(time.monotonic())
            return {}

        database.write = write
        keeping = asyncio.create_task(Dispatcher(database, None, settings).keep_leases_forever())
        assert await expired_at >= back_at + settings.lease_seconds
        keeping.cancel()

    asyncio.run(scene())


def test_the_inbox_looks_again_at_once_after_an_outage(database):
    async def scene():
        delivery = WebhookDelivery(
            id="1", event="ping", repository="", received_at=now(), due_at=now()
        )
        await database.write(deliveries.receive, [delivery])
        fail_next_read(database)
        working = asyncio.create_task(
            Inbox(database, None, None, lambda: asyncio.sleep(0)).work_forever()
        )
        while await database.write(deliveries.is_pending, "1"):
            await asyncio.sleep(0.02)
        working.cancel()

    asyncio.run(scene())


def test_a_stream_ends_though_the_first_look_at_its_revoked_token_fails(database):
    async def scene():
        token = await database.write(tokens.create, "t", Role.READ, "", now())
        async with AuthInterceptor(database)._until_revoked(token):
            fail_next_read(database)
            await database.write(lambda s: tokens.revoke(s, s.get_one(Token, token.id), now()))
            await asyncio.Event().wait()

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
            assert woken.is_set()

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
    for module in (engines, postgres_listener):
        monkeypatch.setattr(module, "STALL_SECONDS", 3)
    url = postgres.new_database()

    async def scene():
        sharing = asyncio.create_task(database.run_as_leader(asyncio.Event().wait))
        await database.write(join)
        sharing.cancel()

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
            asyncio.run(scene())
        finally:
            frozen.invalidate()
