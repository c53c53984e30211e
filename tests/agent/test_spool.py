"""Reading a spool, and sealing one whose worker died."""

import pytest

from benchfleet_agent import spool
from benchfleet_shared.v1.agent_pb2 import (
    ENDING_INTERRUPTED,
    ENDING_MEASURED,
    AttemptEvent,
    Outcome,
)


def write(path, *events):
    writer = spool.SpoolWriter(path)
    for event in events:
        writer.append(event)
    writer.close()


def test_a_spool_is_read_from_any_event(tmp_path):
    events = [AttemptEvent(log=bytes([n]) * 900_000) for n in range(8)]
    write(tmp_path / "spool", *events)
    reader = spool.SpoolReader(tmp_path / "spool")
    assert (reader.read(7), reader.read(1), reader.read(9)) == (events[7:], events[1:4], [])


@pytest.mark.parametrize(
    "torn", [b"", b"\x09\x00", b"\x09\x00\x00\x00half", bytes(4096)], ids=range(4)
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
