"""Turns credentials into an `Actor`, and ends a stream when its token is revoked."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from benchfleet_coordinator.loops import surviving_failure
from benchfleet_coordinator.operations.access import VISITOR, Actor
from benchfleet_coordinator.store import logins, tokens
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.core import Token
from benchfleet_coordinator.store.wakeups import token_topic


async def actor_of_bearer(database: Database, authorization: str) -> Actor:
    """Authenticate an Authorization header. A missing, unknown or revoked token is an error."""
    return Actor(await database.read(tokens.bearer, authorization))


async def actor_of_login(database: Database, login_secret: str) -> Actor:
    """Authenticate a browser's cookie. Without a current login, the actor is a visitor."""
    if not login_secret:
        return VISITOR
    return Actor(await database.read(logins.token_of, login_secret, now()))


async def require_unrevoked(database: Database, token: Token) -> None:
    if await database.read(tokens.is_revoked, token.id):
        raise tokens.revoked()


@contextlib.asynccontextmanager
async def until_revoked(database: Database, token: Token) -> AsyncIterator[None]:
    """Run the block, and interrupt it with an `AuthenticationError` if the token is revoked."""
    deadline = asyncio.timeout(None)
    checks: set[asyncio.Task[None]] = set()

    async def check() -> None:
        revoked = None
        while revoked is None:  # Retry a failed read, since no second wake-up will come.
            async with surviving_failure():
                revoked = await database.read(tokens.is_revoked, token.id)
        if revoked and not deadline.expired():
            deadline.reschedule(0)

    def start_check() -> None:
        task = asyncio.create_task(check())
        checks.add(task)
        task.add_done_callback(checks.discard)

    try:
        async with deadline:
            with database.wakeups.listening(start_check, token_topic(token.id)):
                await require_unrevoked(database, token)
                yield
    except TimeoutError as error:
        if not deadline.expired():
            raise
        raise tokens.revoked() from error
    finally:
        for task in checks:
            task.cancel()
