"""The relay: which messages it takes, and what it does when a sender fails."""

import asyncio
import contextlib
from datetime import timedelta

import pytest

from benchfleet_coordinator.forges.errors import ForgeUnavailableError
from benchfleet_coordinator.outbox.relay import OutboxRelay
from benchfleet_coordinator.store import outbox, repositories
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.tables.outbox import OutboxKind
from tests.coordinator.in_process import open_services
from tests.support import waiting

pytestmark = pytest.mark.anyio

KIND = OutboxKind.REPLY


@pytest.fixture
def database(tmp_path):
    with open_services(tmp_path) as services:
        yield services.database


@pytest.fixture
async def enqueue(database):
    repository = await database.write(repositories.add, "parser", "/parser", now())

    async def enqueue(subject, kind=KIND, text="", at=None):
        await database.write(outbox.enqueue, repository.id, kind, subject, at or now(), text)

    return enqueue


@contextlib.asynccontextmanager
async def relaying(database, send):
    """Runs a relay for `KIND`, and yields a queue of the messages that `send` has accepted."""
    sent = asyncio.Queue()

    async def send_and_note(message):
        remote_id = await send(message)
        sent.put_nowait(message)
        return remote_id

    async with asyncio.timeout(waiting.limit_seconds), asyncio.TaskGroup() as group:
        task = group.create_task(OutboxRelay(database, {KIND: send_and_note}).deliver_forever())
        yield sent
        task.cancel()


async def accept(_message):
    return 7


async def fail(_message):
    raise ForgeUnavailableError("the forge is down", retry_after_seconds=600)


async def test_a_relay_takes_only_its_own_kinds(database, enqueue):
    others = set(OutboxKind) - {KIND}
    for kind in others:
        await enqueue("earlier", kind)
    async with relaying(database, accept) as sent:
        await enqueue("later")
        assert (await sent.get()).subject == "later"
    left = await database.read(outbox.undelivered)
    assert {each.post: each.tries for each in left if each.post != KIND} == dict.fromkeys(others, 0)


async def test_a_bug_in_a_sender_delays_only_that_message(database, enqueue):
    async def send(message):
        if message.subject == "bad":
            raise KeyError("a bug")

    await enqueue("bad")
    await enqueue("good")
    async with relaying(database, send) as sent:
        assert (await sent.get()).subject == "good"
    [bad] = [each for each in await database.read(outbox.undelivered) if each.subject == "bad"]
    assert bad.error == "'a bug'"
    assert bad.due_at > bad.wanted_at


async def test_a_failed_message_is_tried_again_and_knows_of_the_earlier_try(database, enqueue):
    async def send(message):
        if not message.tries:
            raise ForgeUnavailableError("the forge is down", retry_after_seconds=0.001)

    await enqueue("subject")
    async with relaying(database, send) as sent:
        assert (await sent.get()).tries == 1


async def test_a_change_during_a_send_is_sent_too_with_the_remote_id(database, enqueue):
    async def send(message):
        if message.text == "old":
            await enqueue("subject", text="new")
        return 7

    await enqueue("subject", text="old")
    async with relaying(database, send) as sent:
        messages = [await sent.get(), await sent.get()]
    assert [(each.text, each.remote_id) for each in messages] == [("old", None), ("new", 7)]


async def test_a_message_that_was_being_sent_when_the_relay_stopped_is_not_lost(database, enqueue):
    started = asyncio.Event()

    async def hang(_message):
        started.set()
        await asyncio.Future()

    await enqueue("subject")
    async with relaying(database, hang):
        await asyncio.wait_for(started.wait(), waiting.limit_seconds)
    async with relaying(database, accept) as sent:
        assert (await sent.get()).tries == 1


async def test_the_next_try_waits_as_long_as_the_other_system_asks(database, enqueue):
    await enqueue("subject")
    [message] = await database.read(outbox.undelivered)
    await OutboxRelay(database, {KIND: fail}).deliver(message)
    [message] = await database.read(outbox.undelivered)
    assert message.due_at >= message.wanted_at + timedelta(seconds=600)


async def test_a_message_that_fails_for_too_long_is_given_up_but_still_listed(database, enqueue):
    await enqueue("subject", at=now() - outbox.GIVE_UP_AFTER)
    [message] = await database.read(outbox.undelivered)
    await OutboxRelay(database, {KIND: fail}).deliver(message)
    [message] = await database.read(outbox.undelivered)
    assert (message.due_at, message.error) == (None, "the forge is down")


async def test_a_message_that_hangs_delays_only_its_own_repositorys(database, enqueue):
    async def send(message):
        if message.subject == "hangs":
            await asyncio.Event().wait()

    other = await database.write(repositories.add, "other", "/other", now())
    await enqueue("hangs", at=now() - timedelta(seconds=2))
    await enqueue("waits its turn", at=now() - timedelta(seconds=1))
    await database.write(outbox.enqueue, other.id, KIND, "of another", now())
    async with relaying(database, send) as sent:
        assert (await sent.get()).subject == "of another"
