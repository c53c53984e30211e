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


class DatabaseUnavailableError(UnavailableError):
    """If it was a write, that may have been committed all the same."""


def now() -> datetime:
    return datetime.now(UTC)


class _Writing(Session):
    """Holds each row that it has read. To read one again would also flush every change so far."""


@sa.event.listens_for(_Writing, "loaded_as_persistent")
def _hold(session: Session, row: object) -> None:
    session.info.setdefault("rows", []).append(row)


class Database:
    def __init__(self, url: str) -> None:
        self.wakeups = Wakeups()
        self.engine = open_engine(url)
        self._write_engine = self.engine.execution_options(writes=True)
        migrate(self.engine)
        self._line = None
        if is_postgres(self.engine):
            from benchfleet_coordinator.store.postgres_listener import PostgresListener

            self._line = PostgresListener(self.engine, self.wakeups, secrets.token_hex(4))
        # There is one writer at a time, and a queue is fairer than a busy-wait.
        self._writer = ThreadPoolExecutor(1, "db-write")
        self._readers = ThreadPoolExecutor(READER_THREADS, "db-read")

    async def read(
        self, query: Callable[Concatenate[Session, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def transaction() -> T:
            with _explaining(), Session(self.engine) as session:
                _begin(session)
                return query(session, *args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._readers, transaction)

    async def write(
        self, change: Callable[Concatenate[Session, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        loop = asyncio.get_running_loop()

        def transaction() -> T:
            with _explaining(), _Writing(self._write_engine, expire_on_commit=False) as session:
                _begin(session)
                result = change(session, *args, **kwargs)
                topics = session.info.get("topics", ())
                if self._line and topics:
                    self._line.tell_others(session, topics)
                try:
                    session.commit()
                finally:
                    # Also after an error, as only the answer may have been lost; and from this
                    # thread, so that listeners wake even if the caller has been cancelled.
                    loop.call_soon_threadsafe(self.wakeups.publish, topics)
                return result

        return await loop.run_in_executor(self._writer, transaction)

    async def run_as_leader(self, duties: LeaderWork) -> None:
        """Hear of other coordinators' changes, and run `duties` while none of them does."""
        await (self._line.hold_forever(duties) if self._line else duties())

    async def require_leader(self) -> None:
        """Ask just before an act that no transaction guards: we may have been frozen for long."""
        if self._line and not await self.read(self._line.is_on_duty):
            raise UnavailableError("this coordinator is no longer on duty; another will do it")

    @property
    def is_disconnected(self) -> bool:
        """Whether other coordinators' changes would go unheard."""
        return bool(self._line and self._line.is_lost)

    def close(self) -> None:
        self._writer.shutdown()
        self._readers.shutdown()
        self.engine.dispose()


def _begin(session: Session) -> None:
    """A connection may have died in the pool, as all do when the server restarts."""
    try:
        session.connection()
    except sa.exc.DBAPIError as error:
        if not error.connection_invalidated:
            raise
        session.rollback()
        session.connection()


@contextlib.contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except sa.exc.DBAPIError as error:
        state = getattr(error.orig, "sqlstate", None) or ""
        if isinstance(error, sa.exc.DataError) or state.startswith(_TOO_LARGE):
            message = f"the database cannot hold that value ({cause_of(error)}); give a plainer one"
            raise InputError(message) from error
        if isinstance(error, sa.exc.OperationalError) or error.connection_invalidated:
            message = f"the database is unavailable ({cause_of(error)}); check it, and try again"
            raise DatabaseUnavailableError(message) from error
        raise
