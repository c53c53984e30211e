"""Pinning both sides to one core. Cores differ in speed, virtual ones most of all."""

import os
from collections.abc import Iterable

import psutil

from benchfleet_agent.worker.measuring.activity import MIN_POLLS, Activity

# Stricter than duet mode's limit: nobody asked for pinning, so it must not change the result.
_MAX_PARALLEL = 0.03


def is_harmless(activities: Iterable[Activity]) -> bool:
    """Whether every side was seen to work on one thread."""
    return all(each.polls >= MIN_POLLS and each.parallel <= _MAX_PARALLEL for each in activities)


def idlest_cpu() -> int:
    """The least busy core. Of equally busy ones the last, since the first takes more interrupts."""
    busy = dict(enumerate(psutil.cpu_percent(0.1, percpu=True)))
    return min(
        sorted(os.sched_getaffinity(0), reverse=True), key=lambda cpu: busy.get(cpu, 0) // 25
    )
