"""SQLite and PostgreSQL, made to behave alike: one writer at a time, and readers on a snapshot."""

from typing import Any

import alembic.command
import alembic.config
import alembic.util
import sqlalchemy as sa

from benchfleet_shared.errors import InputError, UnavailableError
from benchfleet_shared.text.sanitize import one_line

MIGRATIONS = "benchfleet_coordinator.store:migrations"
READER_THREADS = 4
# The keys of PostgreSQL advisory locks.
WRITE_LOCK = 0x6266_0001
LEADER_LOCK = 0x6266_0002
STALL_SECONDS = 15
"""A coordinator that is silent for this long loses its locks."""
LIBPQ_OPTIONS: dict[str, Any] = {
    "application_name": "benchfleet",
    "client_encoding": "utf8",
    "connect_timeout": 10,
    # Without keepalives, a server that vanished would block a thread for hours.
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
}
_READ_ONLY = "25006"
_EXAMPLE_URLS = "sqlite:////srv/bench.db, or postgresql://USER@HOST/DATABASE"


def open_engine(url: str) -> sa.Engine:
    """An engine for SQLite or PostgreSQL.

    A connection with the execution option `writes` takes the write lock when it begins.
    """
    if url.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
        return _postgres(url)
    if url.startswith("sqlite:///") and ":memory:" not in url:
        return _sqlite(url)
    raise InputError(
        f"--database-url must name SQLite or PostgreSQL; write it as in {_EXAMPLE_URLS}"
    )


def _sqlite(url: str) -> sa.Engine:
    engine = sa.create_engine(url, pool_size=READER_THREADS + 1, connect_args={"timeout": 30})

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _record: Any) -> None:
        # The driver would begin only at the first write, too late for a check that precedes it.
        connection.isolation_level = None
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE" if _writes(connection) else "BEGIN")

    return engine


def _postgres(url: str) -> sa.Engine:
    try:
        parsed = sa.make_url(url).set(drivername="postgresql+psycopg")
        options = {name: value for name, value in LIBPQ_OPTIONS.items() if name not in parsed.query}
        engine = sa.create_engine(parsed, pool_size=READER_THREADS + 1, connect_args=options)
    except ImportError as error:
        raise InputError("PostgreSQL needs its driver; install the `postgres` extra") from error
    except (ValueError, sa.exc.ArgumentError) as error:
        raise InputError(f"--database-url is malformed; write it as in {_EXAMPLE_URLS}") from error

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        take_write_lock = (
            f"SET LOCAL idle_in_transaction_session_timeout = '{STALL_SECONDS}s'; "
            f"SELECT pg_advisory_xact_lock({WRITE_LOCK})"
        )
        snapshot = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        connection.exec_driver_sql(take_write_lock if _writes(connection) else snapshot)

    @sa.event.listens_for(engine, "handle_error")
    def disconnect_from_standby(context: sa.engine.ExceptionContext) -> None:
        """Drop a connection to a read-only server, so that the next can find the new primary."""
        if getattr(context.original_exception, "sqlstate", None) == _READ_ONLY:
            context.is_disconnect = True

    return engine


def _writes(connection: sa.Connection) -> bool:
    return bool(connection.get_execution_options().get("writes"))


def is_postgres(engine: sa.Engine) -> bool:
    return engine.dialect.name == "postgresql"


def cause_of(error: sa.exc.DBAPIError) -> str:
    """The first line of the driver's message."""
    return one_line(str(error.orig).partition("\n")[0])


def migrate(engine: sa.Engine) -> None:
    """Bring the schema up to date."""
    config = alembic.config.Config()
    config.set_main_option("script_location", MIGRATIONS)
    name = engine.url.database
    try:
        with engine.execution_options(writes=True).begin() as connection:
            config.attributes["connection"] = connection
            alembic.command.upgrade(config, "head")
    except alembic.util.CommandError as error:
        raise InputError(f"{name} was written by a newer benchfleet; upgrade this one") from error
    except sa.exc.DBAPIError as error:
        remedy = (
            "check that the server runs, and that the URL's user may create tables there"
            if is_postgres(engine)
            else "check the path, or restore a backup"
        )
        is_unreachable = is_postgres(engine) and isinstance(error, sa.exc.OperationalError)
        kind = UnavailableError if is_unreachable else InputError
        raise kind(f"cannot open {name}: {cause_of(error)}; {remedy}") from error
