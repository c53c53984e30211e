"""A coordinator's long-lived connection to PostgreSQL, for wake-ups and for the leader lock."""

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
_TOPICS_PER_MESSAGE = 200  # A payload is at most 8,000 bytes.
_TICK_SECONDS = 1
_TRY_TO_LEAD = f"SELECT pg_backend_pid() WHERE pg_try_advisory_lock({LEADER_LOCK})"
_HOLDER = """
    FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND datname = current_database()
    AND classid = 0 AND objid = {lock}
"""


class PostgresListener:
    """The LISTEN connection that relays other coordinators' wake-ups and holds the leader lock."""

    def __init__(self, engine: sa.Engine, wakeups: Wakeups, own_name: str) -> None:
        _, given = engine.dialect.create_connect_args(engine.url)
        self._options = LIBPQ_OPTIONS | {k: v for k, v in given.items() if k != "context"}
        self.is_disconnected = False
        self._wakeups = wakeups
        self._own_name = own_name
        self._pid: int | None = None
        """The id of the server process that took the leader lock for this coordinator."""

    def notify(self, session: Session, topics: Collection[str]) -> None:
        """Send topics to the other coordinators. They get them if the transaction commits."""
        remaining = iter(topics)
        while batch := list(itertools.islice(remaining, _TOPICS_PER_MESSAGE)):
            payload = " ".join([self._own_name, *batch])
            session.connection().execute(sa.select(sa.func.pg_notify(_CHANNEL, payload)))

    def is_leader(self, session: Session) -> bool:
        """Whether the server says that this coordinator holds the leader lock."""
        holder = sa.text(f"SELECT pid {_HOLDER.format(lock=LEADER_LOCK)}")
        return self._pid in session.connection().scalars(holder).all()

    async def listen_forever(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Listen, reconnecting as needed, and run `work` while holding the leader lock."""
        while True:
            try:
                async with await psycopg.AsyncConnection.connect(
                    autocommit=True, **self._options
                ) as connection:
                    self.is_disconnected = False
                    await self._listen(connection, work)
            except* (psycopg.Error, TimeoutError) as errors:
                if not self.is_disconnected:
                    log.warning("database_line_lost", cause=str(errors.exceptions[0]))
                self.is_disconnected = True
            await asyncio.sleep(_TICK_SECONDS / 2)

    async def _listen(
        self, connection: psycopg.AsyncConnection, work: Callable[[], Coroutine[Any, Any, None]]
    ) -> None:
        """Use one connection until it fails. That releases the lock, so it cancels `work` too."""
        await connection.execute(
            f"SET idle_session_timeout = '{STALL_SECONDS}s'; LISTEN {_CHANNEL}"
        )
        self._wakeups.publish_all()  # Notifications may have been missed while disconnected.
        leading = False

        async def query(sql: str) -> Any:
            """The first value of the result. Any query also shows that both ends are alive."""
            async with asyncio.timeout(STALL_SECONDS / 2):
                row = await (await connection.execute(sql)).fetchone()
            return row and row[0]

        async with asyncio.TaskGroup() as group:
            while True:
                if pid := await query(
                    _disconnect_stalled_sql(WRITE_LOCK if leading else LEADER_LOCK)
                ):
                    log.warning("stalled_coordinator_ended", pid=pid)
                if not leading and (pid := await query(_TRY_TO_LEAD)):
                    leading, self._pid = True, pid
                    log.info("on_duty")
                    group.create_task(work())
                async for notice in connection.notifies(timeout=_TICK_SECONDS):
                    sender, *topics = notice.payload.split(" ")
                    if sender != self._own_name:
                        self._wakeups.publish(topics)


def _disconnect_stalled_sql(lock: int) -> str:
    """SQL that disconnects a frozen holder of the lock.

    PostgreSQL's idle timeouts do not fire while it is blocked on that client.
    """
    return f"""
        SELECT pid, pg_terminate_backend(pid) {_HOLDER.format(lock=lock)}
        AND wait_event_type = 'Client' AND state_change < now() - interval '{STALL_SECONDS}s'
        AND usename = current_user
    """
