"""A log that passes its limit."""

from hypothesis import given, settings
from hypothesis import strategies as st

from benchfleet_agent.worker.reporting.log import CappedLog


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
