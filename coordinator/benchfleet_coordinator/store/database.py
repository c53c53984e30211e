"""Runs the store's functions in transactions, off the event loop."""

import asyncio
import contextlib
import secrets
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any, Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa
from sqlmodel import Session

from benchfleet_coordinator.store.engines import (
    READER_THREADS,
    cause_of,
    is_postgres,
    migrate,
    open_engine,
)
from benchfleet_coordinator.store.wakeups import Wakeups
from benchfleet_shared.errors import InputError, UnavailableError

P = ParamSpec("P")
T = TypeVar("T")
LeaderWork = Callable[[], Coroutine[Any, Any, None]]
_TOO_LARGE = "54"
"""The class of PostgreSQL's errors for a value past its limits."""
_DEADLINE_SECONDS = 300
"""For a transaction and its wait for a thread. A frozen server still answers TCP's keepalives."""


class DatabaseUnavailableError(UnavailableError):
    """The database did not answer. A write that fails so may still have been committed."""


def now() -> datetime:
    return datetime.now(UTC)


class _WriteSession(Session):
    """A session that keeps each row it loads, as loading one again would flush every change."""


@sa.event.listens_for(_WriteSession, "loaded_as_persistent")
def _keep_reference(session: Session, row: object) -> None:
    session.info.setdefault("rows", []).append(row)


class Database:
    """The connection pool, the threads that run transactions, and the wake-ups after commits."""

    def __init__(self, url: str) -> None:
        self.wakeups = Wakeups()
        self.engine = open_engine(url)
        self._write_engine = self.engine.execution_options(writes=True)
        migrate(self.engine)
        self._listener = None
        if is_postgres(self.engine):
            from benchfleet_coordinator.store.postgres_listener import PostgresListener

            self._listener = PostgresListener(self.engine, self.wakeups, secrets.token_hex(4))
        # There is one writer at a time, and a queue is fairer than a busy-wait.
        self._writer = ThreadPoolExecutor(1, "db-write")
        self._readers = ThreadPoolExecutor(READER_THREADS, "db-read")

    async def read(
        self, query: Callable[Concatenate[Session, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Call `query(session, ...)` on a snapshot of the database."""

        def transaction() -> T:
            with _translate_errors(), Session(self.engine) as session:
                _begin(session)
                return query(session, *args, **kwargs)

        return await _within_deadline(self._readers, transaction)

    async def write(
        self, change: Callable[Concatenate[Session, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Call `change(session, ...)`, commit, and wake the listeners of the topics it named."""
        loop = asyncio.get_running_loop()

        def transaction() -> T:
            with (
                _translate_errors(),
                _WriteSession(self._write_engine, expire_on_commit=False) as session,
            ):
                _begin(session)
                result = change(session, *args, **kwargs)
                topics = session.info.get("topics", ())
                if self._listener and topics:
                    self._listener.notify(session, topics)
                try:
                    session.commit()
                finally:
                    # A commit that raised may still have taken effect, so listeners wake either
                    # way. Waking them from this thread works even if the caller was cancelled.
                    loop.call_soon_threadsafe(self.wakeups.publish, topics)
                return result

        return await _within_deadline(self._writer, transaction)

    async def run_as_leader(self, work: LeaderWork) -> None:
        """Listen for other coordinators' changes, and run `work` whenever this one is the leader.

        On SQLite there is only one coordinator, so it always leads.
        """
        await (self._listener.listen_forever(work) if self._listener else work())

    async def require_leader(self) -> None:
        """Raise unless this coordinator is still the leader.

        Call it just before an action outside the database: a process that was frozen for long may
        not yet know that another has taken over.
        """
        if self._listener and not await self.read(self._listener.is_leader):
            raise UnavailableError(
                "this coordinator is no longer the leader; the new leader will do this"
            )

    @property
    def is_disconnected(self) -> bool:
        """Whether the LISTEN connection is down, so that other coordinators' changes go unseen."""
        return bool(self._listener and self._listener.is_disconnected)

    def close(self) -> None:
        self._writer.shutdown()
        self._readers.shutdown()
        self.engine.dispose()


async def _within_deadline(threads: ThreadPoolExecutor, transaction: Callable[[], T]) -> T:
    try:
        async with asyncio.timeout(_DEADLINE_SECONDS) as deadline:
            return await asyncio.get_running_loop().run_in_executor(threads, transaction)
    except TimeoutError as error:
        if not deadline.expired():
            raise
        message = f"the database did not answer in {_DEADLINE_SECONDS} s; check it, and try again"
        raise DatabaseUnavailableError(message) from error


def _begin(session: Session) -> None:
    """Begin a transaction, reconnecting once if the pooled connection has died."""
    try:
        session.connection()
    except sa.exc.DBAPIError as error:
        if not error.connection_invalidated:
            raise
        session.rollback()
        session.connection()


@contextlib.contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except sa.exc.DBAPIError as error:
        state = getattr(error.orig, "sqlstate", None) or ""
        if isinstance(error, sa.exc.DataError) or state.startswith(_TOO_LARGE):
            message = f"the database cannot hold that value ({cause_of(error)}); give a simpler one"
            raise InputError(message) from error
        if isinstance(error, sa.exc.OperationalError) or error.connection_invalidated:
            message = f"the database is unavailable ({cause_of(error)}); check it, and try again"
            raise DatabaseUnavailableError(message) from error
        raise
