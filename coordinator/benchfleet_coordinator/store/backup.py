"""Backup and restore. A backup is a tar file of the blobs, then all rows as a SQLite database.

So a backup of SQLite or PostgreSQL can be restored to either, and an old backup is migrated like
any SQLite file.
"""

import asyncio
import shutil
import tarfile
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path, PurePosixPath

import sqlalchemy as sa
from sqlmodel import SQLModel, col

from benchfleet_coordinator.store.attempts import LOG
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.columns import storable
from benchfleet_coordinator.store.engines import is_postgres, migrate, open_engine
from benchfleet_coordinator.store.retention import pruned_flag
from benchfleet_coordinator.store.tables import (  # noqa: F401
    acceptances,
    batches,
    core,
    forge,
    history,
    idempotency,
    named_tests,
    notifications,
    outbox,
    triggers,
)
from benchfleet_coordinator.store.tables.core import Attempt, AuditEntry, Chunk, Event, Token
from benchfleet_shared.errors import InputError, NotFoundError
from benchfleet_shared.v1.control_pb2 import BackupData

# The archive uses the same names as a data directory.
DATABASE = "benchfleet.db"
BLOBS = "blobs"
_PART_BYTES = 1 << 20
_BATCH_ROWS = 500
_SCRATCH = ".backup-under-way-"


async def write(source: sa.Engine, blobs: Blobs, scratch: Path) -> AsyncIterator[BackupData]:
    """Stream a backup: one snapshot of the rows, and the blobs that those rows name.

    A missing blob is reported and keeps its row, so that a restored copy does not look complete.
    """
    with tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=scratch) as folder:
        path = Path(folder, DATABASE)
        copy = open_engine(f"sqlite:///{path}")
        try:
            for key in await asyncio.to_thread(_snapshot, source, copy):
                try:
                    data = await blobs.get(key)
                except NotFoundError:
                    if not await asyncio.to_thread(_drop_if_pruned, source, copy, key):
                        yield BackupData(lost_blob=key)
                    continue
                head = _header(f"{BLOBS}/{key}", len(data))
                yield BackupData(data=head + data + _padding(len(data)))
        finally:
            copy.dispose()
        size = path.stat().st_size
        yield BackupData(data=_header(DATABASE, size))
        with path.open("rb") as file:
            while part := await asyncio.to_thread(file.read, _PART_BYTES):
                yield BackupData(data=part)
        yield BackupData(data=_padding(size) + bytes(2 * tarfile.BLOCKSIZE))


def clear_scratch(scratch: Path) -> None:
    """Delete the database copies left by a coordinator that was killed during a backup."""
    for folder in scratch.glob(f"{_SCRATCH}*"):
        shutil.rmtree(folder, ignore_errors=True)


async def restore(archive: Path, target: sa.Engine, blobs: Blobs, scratch: Path) -> None:
    """Fill an empty database, and the blob store, from a backup."""
    with target.connect() as connection:
        if connection.execute(sa.select(Token).limit(1)).first():
            raise InputError("the database already holds data; restore into an empty one")
    with tempfile.TemporaryDirectory(prefix="restore-", dir=scratch) as folder:
        path = Path(folder, DATABASE)
        try:
            await _unpack(archive, blobs, path)
        except (tarfile.TarError, EOFError) as error:
            raise InputError(
                f"{archive} is not a complete backup ({error}); take another"
            ) from error
        if not path.exists():
            raise InputError(f"{archive} holds no database; give a file from `benchctl backup`")
        copy = open_engine(f"sqlite:///{path}")
        try:
            migrate(copy)
            _copy_rows(copy, target)
        finally:
            copy.dispose()


async def _unpack(archive: Path, blobs: Blobs, database: Path) -> None:
    with tarfile.open(archive, "r|*") as tar:
        for member in tar:
            name = PurePosixPath(member.name)
            file = tar.extractfile(member) if member.isfile() else None
            if file and name.is_relative_to(BLOBS) and ".." not in name.parts:
                await blobs.put(str(name.relative_to(BLOBS)), file.read())
            elif file and str(name) == DATABASE:
                with database.open("wb") as copy:
                    shutil.copyfileobj(file, copy)


def _snapshot(source: sa.Engine, copy: sa.Engine) -> list[str]:
    """Copy every row, and return the keys of the blobs that the copy names."""
    migrate(copy)
    _copy_rows(source, copy)
    with copy.connect() as connection:
        return list(connection.scalars(sa.select(col(Chunk.blob_key)).order_by(Chunk.blob_key)))


def _drop_if_pruned(source: sa.Engine, copy: sa.Engine, key: str) -> bool:
    """Whether a missing blob was pruned after the snapshot; if so, prune the copy likewise."""
    attempt_id = key.partition("/")[0]
    chunks = col(Chunk.attempt_id) == attempt_id
    attempt = col(Attempt.id) == attempt_id
    with source.connect() as live, copy.begin() as saved:
        path = saved.scalar(sa.select(col(Chunk.path)).where(chunks, col(Chunk.blob_key) == key))
        if path is None:
            return True
        flag = pruned_flag(logs=path == LOG)
        if not live.scalar(sa.select(flag).where(attempt)):
            return False
        saved.execute(sa.update(Attempt).where(attempt).values({flag: True}))
        saved.execute(sa.delete(Chunk).where(chunks, (col(Chunk.path) == LOG) == (path == LOG)))
    return True


def _copy_rows(source: sa.Engine, target: sa.Engine) -> None:
    with source.connect() as reading, target.execution_options(writes=True).begin() as writing:
        for table in SQLModel.metadata.sorted_tables:
            rows = reading.execute(sa.select(table).execution_options(yield_per=_BATCH_ROWS))
            for batch in rows.mappings().partitions():
                writing.execute(sa.insert(table), [_storable(row) for row in batch])
        if is_postgres(target):
            # Rows inserted with their ids do not advance the sequences that give the next id.
            for model in (Event, AuditEntry):
                sequence = sa.func.pg_get_serial_sequence(model.__tablename__, "id")
                writing.execute(sa.select(sa.func.setval(sequence, sa.func.max(model.id))))


def _storable(row: sa.RowMapping) -> dict[str, object]:
    """The row, without the characters that SQLite holds but PostgreSQL refuses."""
    return {k: storable(v) if type(v) is str else v for k, v in row.items()}


def _header(name: str, size: int) -> bytes:
    member = tarfile.TarInfo(name)
    member.size, member.mode = size, 0o600
    return member.tobuf()


def _padding(size: int) -> bytes:
    return bytes(-size % tarfile.BLOCKSIZE)
