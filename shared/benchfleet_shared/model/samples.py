"""Samples, the measurements from which every verdict is computed."""

from enum import StrEnum
from typing import NamedTuple

TIME = "time"
CPU_TIME = "cpu-time"
OTHER_THREADS = "other-threads"
"""A metric of lockstep's trial: the share of its CPU time that was not on the benchmark's thread.

A runtime that has threads of its own reports it, since they look like parallel work from outside.
"""
PEAK_MEMORY = "peak-memory"


class Side(StrEnum):
    """One of the two things that are compared: base is the reference, and head is judged."""

    BASE = "base"
    HEAD = "head"


class Better(StrEnum):
    """The direction in which a metric improves."""

    LOWER = "lower"
    HIGHER = "higher"


class Sample(NamedTuple):
    """What one process reported for one benchmark and metric in one round.

    It is a tuple because a large suite makes hundreds of thousands.
    """

    round: int
    side: Side
    benchmark: str
    metric: str
    unit: str
    value: float
    """NaN when the process gave no usable number."""
    better: Better | None = Better.LOWER
    """None when the direction is unknown: the metric is shown but not judged."""
    primary: bool = True
    """False for a metric shown beside its benchmark's main one."""
    exact: bool = False
    """A count or a size that has no noise, so that one round settles it."""
    failed: bool = False
    """The benchmark was tried on this side and broke."""
