from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchfleet_agent import spool
from benchfleet_agent.environment import job_environment
from benchfleet_agent.executors.side_dirs import SideDirs
from benchfleet_agent.worker.reporting.log import CappedLog
from benchfleet_agent.worker.workspace.sides import Checkout
from benchfleet_shared.v1.agent_pb2 import (
    ENDING_INTERRUPTED,
    ENDING_MEASURED,
    AttemptEvent,
    Outcome,
)


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.integers(0, 70), max_size=12))
def test_a_capped_log_is_its_start_then_its_end(sizes):
    whole, kept = bytes(128 + n % 127 for n in range(sum(sizes))), []
    log, written = CappedLog(100, kept.append), 0
    for size in sizes:
        log.write(whole[written : (written := written + size)])
    caveat = log.close()
    without_notes = bytes(byte for byte in b"".join(kept) if byte >= 128)
    assert without_notes == (whole if len(whole) <= 100 else whole[:75] + whole[-25:])
    assert bool(caveat) == (len(whole) > 100)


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


@pytest.process_tag.parametrize(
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


def test_a_job_gets_neither_our_python_nor_our_tokens_unless_kept():
    environ = {
        "PATH": "/venv/bin:/usr/bin",
        "VIRTUAL_ENV": "/venv",
        "BENCHFLEET_JOIN_TOKEN": "x",
        "CC": "clang",
    }
    assert job_environment(environ, Path("/venv"), []) == {"PATH": "/usr/bin", "CC": "clang"}
    assert job_environment(environ, Path("/venv"), ["PATH"])["PATH"] == "/venv/bin:/usr/bin"


@pytest.process_tag.parametrize(
    ("pattern", "found"),
    [
        ("out/*.csv", ["out/a.csv"]),
        ("**/*.csv", ["out/a.csv", "out/deep/b.csv"]),
        ("out/**", ["out/a.csv", "out/deep/b.csv", "out/deep/c.txt"]),
        ("out/.*", ["out/.hidden.csv"]),
        ("out/circle/*.csv", ["out/circle/a.csv"]),
        ("out/away/**", []),
        ("*/*/credential", []),
    ],
)
def test_a_glob_neither_leaves_the_checkout_nor_runs_in_circles(tmp_path, pattern, found):
    dirs = SideDirs(tmp_path / "head", tmp_path / "given", isolated=True)
    (dirs.checkout / "out/deep").mkdir(parents=True)
    for name in ("a.csv", ".hidden.csv", "deep/b.csv", "deep/c.txt", "../../../credential"):
        (dirs.checkout / "out" / name).touch()
    (dirs.checkout / "out/circle").symlink_to(".")
    (dirs.checkout / "out/away").symlink_to(tmp_path)
    paths = Checkout(None, dirs, {}, {}).files(pattern)
    assert [str(path.relative_to(dirs.checkout)) for path in paths] == found
