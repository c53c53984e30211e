"""A few trials on recorded noise; benchmarks/replay.py runs enough to quote."""

import os
from pathlib import Path

import pytest

from benchmarks.replay import (
    DATA_VARIABLE,
    benchfleet_rule,
    find_recordings,
    measure,
    pooled,
    read_recording,
)


@pytest.mark.skipif(DATA_VARIABLE not in os.environ, reason=f"{DATA_VARIABLE} is not set")
def test_slowdowns_are_caught_in_recorded_noise_without_false_flags():
    recordings = map(read_recording, find_recordings(Path(os.environ[DATA_VARIABLE])).values())
    rates = pooled([measure(benchfleet_rule, processes, 20, 10) for processes in recordings])
    assert rates.false_flag <= 0.01
    assert all(got >= want for got, want in zip(rates.caught, (0.98, 0.8, 0.5), strict=True))
