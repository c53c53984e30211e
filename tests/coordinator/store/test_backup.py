"""Backups that are taken while the store changes."""

import asyncio
import contextlib
import io
import sqlite3
import tarfile
from datetime import timedelta

from benchfleet_coordinator.store import backup
from benchfleet_coordinator.store.retention import Pruner
from benchfleet_shared.v1 import agent_pb2 as pb
from tests.support.store import MEASURED, log_event


def test_a_backup_tells_a_blob_that_is_pruned_meanwhile_from_a_lost_one(store, tmp_path):
    attempt = store.claim()
    for number, path in enumerate(["head/first", "head/lost"]):
        store.report(attempt, number, pb.AttemptEvent(artifact={"path": path, "data": b"x"}))
    store.report(attempt, 2, log_event(b"a"))
    store.report(attempt, 3, log_event(b"b"), MEASURED)

    async def back_up():
        parts = backup.write(store.database.engine, store.blobs, tmp_path)
        first = await anext(parts)  # By then it has its snapshot.
        await Pruner(store.database, store.blobs, timedelta(0), logs=True).prune()
        await store.blobs.delete(f"{attempt.id}/1-2.0")
        return [first, *[each async for each in parts]]

    parts = asyncio.run(back_up())
    assert [each.lost_blob for each in parts if each.lost_blob] == [f"{attempt.id}/1-2.0"]
    with tarfile.open(fileobj=io.BytesIO(b"".join(each.data for each in parts))) as tar:
        (tmp_path / "copy.db").write_bytes(tar.extractfile(backup.DATABASE).read())
    with contextlib.closing(sqlite3.connect(tmp_path / "copy.db")) as copy:
        kept = copy.execute("SELECT path, log_pruned FROM chunks, attempts ORDER BY path")
        assert kept.fetchall() == [("head/first", 1), ("head/lost", 1)]
