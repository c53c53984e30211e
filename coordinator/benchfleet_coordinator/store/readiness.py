"""Finds out whether this coordinator can store anything, by trying to."""

import asyncio
import math
import time

import structlog

from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.core import Probe
from benchfleet_shared.errors import BenchfleetError

log = structlog.get_logger()
_TIMEOUT_SECONDS = 5
_GAP_SECONDS = 0.2
"""Anybody may ask, so checks are spaced out, and each answers all who asked before it began."""


class Readiness:
    """A check that writes a row and a blob."""

    def __init__(self, database: Database, blobs: Blobs) -> None:
        self._database = database
        self._blobs = blobs
        self._checking = asyncio.Lock()
        self._began_at = -math.inf
        self._problem: str | None = None

    async def problem(self) -> str | None:
        """What is wrong, in words that a stranger may read. The log has the cause."""
        asked_at = time.monotonic()
        async with self._checking:
            if self._began_at < asked_at:
                await asyncio.sleep(max(self._began_at + _GAP_SECONDS - time.monotonic(), 0))
                began_at = time.monotonic()
                self._problem, self._began_at = await self._check(), began_at
        return self._problem

    async def _check(self) -> str | None:
        problem = "the database does not answer, or cannot be written"
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                await self._database.write(lambda session: session.merge(Probe(id="", at=now())))
                problem = "logs and artifacts cannot be stored"
                await self._blobs.check()
        except (BenchfleetError, TimeoutError) as error:
            if problem != self._problem:
                log.warning("not_ready", cause=str(error) or f"{problem} in time")
            return problem
        if self._database.is_disconnected:
            return "the PostgreSQL LISTEN connection is down"
        return None
