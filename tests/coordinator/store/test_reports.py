"""Reports that come in fragments, and the blobs that refused reports leave."""

import asyncio
from datetime import timedelta

import pytest

from benchfleet_coordinator.store import attempts, lifecycle, stray_blobs
from benchfleet_coordinator.store.database import now
from benchfleet_shared.errors import InputError
from benchfleet_shared.v1 import agent_pb2 as pb
from tests.support.store import LATER, MEASURED, POLICY, log_event


def fragments(event, count):
    data = event.SerializeToString()
    size = -(-len(data) // count)
    pieces = (data[n * size : (n + 1) * size] for n in range(count))
    return [
        pb.AttemptEvent(fragment={"data": piece, "index": index, "count": count})
        for index, piece in enumerate(pieces)
    ]


def test_fragments_are_joined_however_they_are_batched_and_repeated(store):
    attempt = store.claim()
    events = [log_event(b"a"), *fragments(log_event(b"the large one"), 4), log_event(b"z")]
    for first, end in ((0, 2), (0, 3), (3, 4), (2, 6), (2, 6)):
        assert store.report(attempt, first, *events[first:end]) == end
    assert store.log(attempt) == b"athe large onez"


@pytest.mark.parametrize(
    "fragment",
    [
        {"index": 1, "count": 1},
        {"count": 10_000},
        {"count": 1, "data": b"\xff"},
        {"index": 1, "count": 2},
    ],
    ids=["past the end", "too many", "no event", "no start"],
)
def test_fragments_that_make_no_event_are_refused(store, fragment):
    with pytest.raises(InputError):
        store.report(store.claim(), 0, pb.AttemptEvent(fragment=fragment))


def test_blobs_that_no_row_names_are_deleted_once_their_attempt_has_ended(store):
    def swept():
        asyncio.run(stray_blobs.sweep(store.database, store.blobs, now() + timedelta(days=9999)))
        return asyncio.run(store.blobs.keys(attempt.id))

    attempt = store.claim()
    store.report(attempt, 0, log_event(b"kept"), fragments(MEASURED, 2)[0])
    asyncio.run(store.blobs.put(f"{attempt.id}/2-3.0", b"stored, and then refused"))
    assert len(swept()) == 3
    store.write(lifecycle.expire_leases, POLICY, LATER)
    assert swept() == {each.blob_key for each in store.write(attempts.chunks, attempt.id, "")}
    assert store.log(attempt) == b"kept"
