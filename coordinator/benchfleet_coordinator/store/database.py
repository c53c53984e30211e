"""Runs the store's functions in transactions, off the event loop."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any, Concatenate, ParamSpec, TypeVar

import alembic.command
import alembic.config
import alembic.util
import sqlalchemy as sa
import structlog
from sqlmodel import Session

from benchfleet_coordinator.store.wakeups import Wakeups
from benchfleet_shared.errors import InputError

P = ParamSpec("P")
T = TypeVar("T")
MIGRATIONS = "benchfleet_coordinator.store:migrations"
_READERS = 4


def now() -> datetime:
    return datetime.now(UTC)


@contextlib.asynccontextmanager
async def surviving_outage() -> AsyncIterator[None]:
    """For the body of a loop that must go on when the database is back."""
    try:
        yield
    except sa.exc.OperationalError as error:
        structlog.get_logger().error("database_unavailable", cause=str(error.orig))
        await asyncio.sleep(1)


def open_engine(url: str) -> sa.Engine:
    if not url.startswith("sqlite:///") or ":memory:" in url:
        raise InputError("--database-url must name a SQLite file, as in sqlite:////srv/bench.db")
    engine = sa.create_engine(url, pool_size=_READERS + 1, connect_args={"timeout": 30})

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _record: Any) -> None:
        # The driver would begin only at the first write, too late for a check that precedes it.
        connection.isolation_level = None
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        writes = connection.get_execution_options().get("writes")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine


def migrate(engine: sa.Engine) -> None:
    config = alembic.config.Config()
    config.set_main_option("script_location", MIGRATIONS)
    try:
        with engine.execution_options(writes=True).begin() as connection:
            config.attributes["connection"] = connection
            alembic.command.upgrade(config, "head")
    except alembic.util.CommandError as error:
        raise InputError(
            f"{engine.url.database} was written by a newer benchfleet; upgrade this one"
        ) from error
    except sa.exc.DatabaseError as error:
        raise InputError(
            f"cannot open {engine.url.database}: {error.orig}; check the path, or restore a backup"
        ) from error


class Database:
    def __init__(self, url: str) -> None:
        self.wakeups = Wakeups()
        self._engine = open_engine(url)
        self._write_engine = self._engine.execution_options(writes=True)
        migrate(self._engine)
        # SQLite has one writer at a time, and a queue is fairer than its busy-wait.
        self._writer = ThreadPoolExecutor(1, "db-write")
        self._readers = ThreadPoolExecutor(_READERS, "db-read")

    async def read(
        self, query: Callable[Concatenate[Session, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def transaction() -> T:
            with Session(self._engine) as session:
                return query(session, *args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._readers, transaction)

    async def write(
        self, change: Callable[Concatenate[Session, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        loop = asyncio.get_running_loop()

        def transaction() -> T:
            with Session(self._write_engine, expire_on_commit=False) as session:
                result = change(session, *args, **kwargs)
                session.commit()
                # From this thread, so that listeners wake even if the caller has been cancelled.
                loop.call_soon_threadsafe(self.wakeups.publish, session.info.get("topics", ()))
                return result

        return await loop.run_in_executor(self._writer, transaction)

    def close(self) -> None:
        self._writer.shutdown()
        self._readers.shutdown()
        self._engine.dispose()
