"""Reading a spool, and sealing one whose worker died."""

import struct

import pytest

from benchfleet_agent import spool
from benchfleet_shared.model.limits import MAX_PROXIED_BYTES
from benchfleet_shared.v1.agent_pb2 import (
    ENDING_INTERRUPTED,
    ENDING_MEASURED,
    AttemptEvent,
    Outcome,
    ReportRequest,
)


def write(path, *events):
    writer = spool.SpoolWriter(path, fragments=True)
    for event in events:
        writer.append(event)
    writer.close()


def test_a_spool_is_read_from_any_event(tmp_path):
    events = [AttemptEvent(log=bytes([n]) * 300_000) for n in range(8)]
    write(tmp_path / "spool", *events)
    reader = spool.SpoolReader(tmp_path / "spool")
    assert (reader.read(7), reader.read(1), reader.read(9)) == (events[7:], events[1:4], [])


@pytest.mark.parametrize(
    "torn", [b"", b"\x09\x00", b"\x09\x00\x00\x00half", bytes(4096), b"\xff" * 9], ids=range(5)
)
def test_sealing_keeps_whole_events_and_adds_an_outcome(tmp_path, torn):
    path = tmp_path / "spool"
    write(path, AttemptEvent(log=b"kept"))
    path.write_bytes(path.read_bytes() + torn)
    spool.seal(path, "power cut")
    log, last = spool.SpoolReader(path).read(0)
    assert (log.log, last.outcome.ending) == (b"kept", ENDING_INTERRUPTED)


def test_sealing_leaves_a_finished_spool_alone(tmp_path):
    finished = AttemptEvent(outcome=Outcome(ending=ENDING_MEASURED))
    write(tmp_path / "spool", finished)
    spool.seal(tmp_path / "spool", "restart")
    assert spool.SpoolReader(tmp_path / "spool").read(0) == [finished]


def all_batches(path):
    reader = spool.SpoolReader(path)
    return list(iter(lambda: reader.read(reader.events_seen), []))


@pytest.mark.parametrize(
    "last",
    [AttemptEvent(log=b"any bytes decode"), AttemptEvent(outcome={"caveats": ["a", "b"]})],
    ids=["log", "outcome"],
)
def test_an_event_that_ends_in_zeros_is_dropped_wherever_they_start(tmp_path, last):
    path = tmp_path / "spool"
    write(path, AttemptEvent(log=b"kept"))
    start = path.stat().st_size
    write(path, last)
    whole = path.read_bytes()
    for cut in range(start, len(whole)):
        path.write_bytes(whole[:cut].ljust(len(whole), b"\0"))
        spool.seal(path, "power cut")
        [[log, sealed]] = all_batches(path)
        assert (log.log, sealed.outcome.failure.message) == (b"kept", "power cut")


def test_a_torn_spool_of_the_first_release_is_recovered(tmp_path):
    path = tmp_path / "spool"
    records = [AttemptEvent(log=b"kept").SerializeToString(), b"\x2a\x08" + bytes(8)]
    path.write_bytes(b"".join(struct.pack("<I", len(each)) + each for each in records))
    spool.seal(path, "power cut")
    [[log, sealed]] = all_batches(path)
    assert (log.log, sealed.outcome.ending) == (b"kept", ENDING_INTERRUPTED)


def test_a_large_outcome_goes_in_requests_that_a_proxy_takes_and_needs_no_sealing(tmp_path):
    path = tmp_path / "spool"
    outcome = AttemptEvent(outcome={"caveats": ["x" * 3 * MAX_PROXIED_BYTES]})
    write(path, AttemptEvent(log=b"first"), outcome)
    spool.seal(path, "restart")
    batches = all_batches(path)
    assert max(ReportRequest(events=each).ByteSize() for each in batches) < MAX_PROXIED_BYTES
    pieces = [event.fragment.data for batch in batches for event in batch][1:]
    assert AttemptEvent.FromString(b"".join(pieces)) == outcome
    assert all(pieces)
