"""Keeping both sides on one core. Cores differ from moment to moment, most of all virtual ones."""

import os
from collections.abc import Collection

import psutil

from benchfleet_agent.worker.measuring.activity import MIN_POLLS, Activity

# Stricter than for a duet, which is asked for: pinning must not change what is measured.
_MAX_PARALLEL = 0.03


def is_harmless(activities: Collection[Activity]) -> bool:
    return all(each.looks >= MIN_POLLS and each.parallel <= _MAX_PARALLEL for each in activities)


def idlest_cpu() -> int:
    """Among equals the last, since the first takes more of the interrupts."""
    busy = dict(enumerate(psutil.cpu_percent(0.1, percpu=True)))
    return min(
        sorted(os.sched_getaffinity(0), reverse=True), key=lambda cpu: busy.get(cpu, 0) // 25
    )
