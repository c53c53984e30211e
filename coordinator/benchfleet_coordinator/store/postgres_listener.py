"""A coordinator's standing connection to PostgreSQL, for wake-ups and for the lock on duties."""

import asyncio
import itertools
from collections.abc import Callable, Collection, Coroutine
from typing import Any

import psycopg
import sqlalchemy as sa
import structlog
from sqlmodel import Session

from benchfleet_coordinator.store.engines import (
    LEADER_LOCK,
    LIBPQ_OPTIONS,
    STALL_SECONDS,
    WRITE_LOCK,
)
from benchfleet_coordinator.store.wakeups import Wakeups

log = structlog.get_logger()
_CHANNEL = "benchfleet"
_TOPICS_A_MESSAGE = 200  # A payload is at most 8,000 bytes.
_TICK_SECONDS = 1
_TAKE_DUTY = f"SELECT pg_backend_pid() WHERE pg_try_advisory_lock({LEADER_LOCK})"
_HOLDER = """
    FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND datname = current_database()
    AND classid = 0 AND objid = {lock}
"""


class PostgresListener:
    def __init__(self, engine: sa.Engine, wakeups: Wakeups, own_name: str) -> None:
        _, given = engine.dialect.create_connect_args(engine.url)
        self._options = LIBPQ_OPTIONS | {k: v for k, v in given.items() if k != "context"}
        self.is_lost = False
        self._wakeups = wakeups
        self._own_name = own_name
        self._pid: int | None = None
        """Of the server's process that was given the lock on duties for us."""

    def tell_others(self, session: Session, topics: Collection[str]) -> None:
        """They hear of it if the transaction commits."""
        left = iter(topics)
        while some := list(itertools.islice(left, _TOPICS_A_MESSAGE)):
            payload = " ".join([self._own_name, *some])
            session.connection().execute(sa.select(sa.func.pg_notify(_CHANNEL, payload)))

    def is_on_duty(self, session: Session) -> bool:
        holder = sa.text(f"SELECT pid {_HOLDER.format(lock=LEADER_LOCK)}")
        return self._pid in session.connection().scalars(holder).all()

    async def hold_forever(self, duties: Callable[[], Coroutine[Any, Any, None]]) -> None:
        while True:
            try:
                async with await psycopg.AsyncConnection.connect(
                    autocommit=True, **self._options
                ) as connection:
                    self.is_lost = False
                    await self._hold(connection, duties)
            except* (psycopg.Error, TimeoutError) as errors:
                if not self.is_lost:
                    log.warning("database_line_lost", cause=str(errors.exceptions[0]))
                self.is_lost = True
            await asyncio.sleep(_TICK_SECONDS / 2)

    async def _hold(
        self, connection: psycopg.AsyncConnection, duties: Callable[[], Coroutine[Any, Any, None]]
    ) -> None:
        """The duties end with the connection, as the lock does."""
        await connection.execute(
            f"SET idle_session_timeout = '{STALL_SECONDS}s'; LISTEN {_CHANNEL}"
        )
        self._wakeups.publish_all()  # For whatever was said while we were not listening.
        on_duty = False

        async def ask(question: str) -> Any:
            """Any question also shows that both ends are still there."""
            async with asyncio.timeout(STALL_SECONDS / 2):
                row = await (await connection.execute(question)).fetchone()
            return row and row[0]

        async with asyncio.TaskGroup() as group:
            while True:
                if pid := await ask(_end_stalled(WRITE_LOCK if on_duty else LEADER_LOCK)):
                    log.warning("stalled_coordinator_ended", pid=pid)
                if not on_duty and (pid := await ask(_TAKE_DUTY)):
                    on_duty, self._pid = True, pid
                    log.info("on_duty")
                    group.create_task(duties())
                async for notice in connection.notifies(timeout=_TICK_SECONDS):
                    sender, *topics = notice.payload.split(" ")
                    if sender != self._own_name:
                        self._wakeups.publish(topics)


def _end_stalled(lock: int) -> str:
    """The server's own timeouts do not run while it waits for a frozen client to take its words."""
    return f"""
        SELECT pid, pg_terminate_backend(pid) {_HOLDER.format(lock=lock)}
        AND wait_event_type = 'Client' AND state_change < now() - interval '{STALL_SECONDS}s'
        AND usename = current_user
    """
