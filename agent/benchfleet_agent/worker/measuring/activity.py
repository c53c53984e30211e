"""Watches whether a command computes on one thread, waits, or works in parallel.

CPU time over wall time cannot tell: on a busy machine a runnable thread waits for a core as long as
a sleeping one. The states of the command's threads do not depend on the load.
"""

import os
import time
from collections import Counter
from dataclasses import dataclass

MIN_POLLS = 10
"""Fewer say nothing."""


@dataclass(frozen=True)
class Activity:
    """Shares of the time for which a command was watched."""

    looks: int
    waiting: float
    """No thread could run."""
    parallel: float
    """Several could, or one other than its process's busiest."""


class ActivityMonitor:
    period_seconds = 0.002

    def __init__(self) -> None:
        self._strangers = _pids()
        self._family: set[int] = set()
        self._looked_at: float | None = None
        self._looks: list[tuple[float, list[tuple[int, int]]]] = []
        """The seconds since the look before, and the (process, thread) pairs that could run."""

    def poll(self, parent_pid: int) -> None:
        present = _pids()
        for pid in sorted(present - self._strangers - self._family):
            parent = int(_stat(f"/proc/{pid}/stat")[1])
            (
                self._family if parent == parent_pid or parent in self._family else self._strangers
            ).add(pid)
        self._family &= present
        runnable = [(pid, tid) for pid in self._family for tid in _runnable_threads(pid)]
        now = time.monotonic()
        if self._family and self._looked_at is not None:
            self._looks.append((now - self._looked_at, runnable))
        self._looked_at = now

    def activity(self) -> Activity:
        seen = Counter(thread for _, runnable in self._looks for thread in runnable)
        busiest = dict(thread for thread, _ in reversed(seen.most_common()))
        total = sum(seconds for seconds, _ in self._looks) or 1
        waiting = sum(seconds for seconds, runnable in self._looks if not runnable)
        parallel = sum(
            seconds
            for seconds, runnable in self._looks
            if len(runnable) > 1 or any(busiest[pid] != tid for pid, tid in runnable)
        )
        return Activity(len(self._looks), waiting / total, parallel / total)


def _pids(folder: str = "/proc") -> set[int]:
    try:
        return {int(name) for name in os.listdir(folder) if name.isdecimal()}  # noqa: PTH208
    except OSError:
        return set()


def _runnable_threads(pid: int) -> list[int]:
    tasks = f"/proc/{pid}/task"
    return [tid for tid in _pids(tasks) if _stat(f"{tasks}/{tid}/stat")[0] == b"R"]


def _stat(path: str) -> list[bytes]:
    """The fields after the name: state, parent and so on. A task that has gone reads as dead."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return file.read(1024).rpartition(b")")[2].split() or [b"X", b"0"]
    except OSError:
        return [b"X", b"0"]
