"""Ending a stream when its token is revoked, and only then."""

import asyncio

import pytest

from benchfleet_coordinator.operations.authentication import until_revoked
from benchfleet_coordinator.store import tokens


def test_another_timeout_is_not_blamed_on_the_token(store):
    async def stream():
        async with until_revoked(store.database, store.write(tokens.by_secret, "join")):
            raise TimeoutError

    with pytest.raises(TimeoutError):
        asyncio.run(stream())
