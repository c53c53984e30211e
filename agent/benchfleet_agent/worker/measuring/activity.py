"""Finds out whether a command computes on one thread, waits, or works in parallel.

It polls the states of the command's threads. The ratio of CPU time to wall time would not do: on a
busy machine, a thread that waits for a core looks just like one that sleeps.
"""

import os
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

MIN_POLLS = 10
"""Fewer polls are too few to conclude anything."""
_POLLS_BETWEEN_MEMORY_READINGS = 10
_RESIDENT_PAGES = 21


@dataclass(frozen=True)
class Activity:
    """What a command's threads were doing, as shares of the time for which they were watched."""

    polls: int = 0
    waiting: float = 0
    """No thread was runnable."""
    parallel: float = 0
    """Several threads were runnable, or one that is not the busiest of its process."""
    concurrent: float = 0
    """Several threads were runnable."""
    peak_memory_bytes: int = 0
    """The most resident memory that its processes had together."""


class ActivityMonitor:
    """A monitor that polls /proc for the states of a command's threads."""

    period_seconds = 0.002

    def __init__(self) -> None:
        self._other_pids = _pids()
        self._command_pids: set[int] = set()
        self._peak_pages = 0
        self._polled_at: float | None = None
        self._polls: list[tuple[float, list[tuple[int, int]]]] = []
        """The seconds since the poll before, and the runnable (process, thread) pairs."""

    def poll(self, parent_pids: Sequence[int]) -> None:
        present = _pids()
        for pid in sorted(present - self._other_pids - self._command_pids):
            parent = int(_stat(f"/proc/{pid}/stat")[1])
            if parent in parent_pids or parent in self._command_pids:
                self._command_pids.add(pid)
            else:
                self._other_pids.add(pid)
        self._command_pids &= present
        runnable = [(pid, tid) for pid in self._command_pids for tid in _runnable_threads(pid)]
        if len(self._polls) % _POLLS_BETWEEN_MEMORY_READINGS == 0:
            stats = (_stat(f"/proc/{pid}/stat") for pid in self._command_pids)
            pages = sum(int(each[_RESIDENT_PAGES]) for each in stats if each[0] != b"X")
            self._peak_pages = max(self._peak_pages, pages)
        now = time.monotonic()
        # A command that has ended, but has not been reaped yet, is not waiting.
        states = (_stat(f"/proc/{pid}/stat")[0] for pid in self._command_pids)
        is_alive = runnable or any(each not in (b"Z", b"X") for each in states)
        if is_alive and self._polled_at is not None:
            self._polls.append((now - self._polled_at, runnable))
        self._polled_at = now

    def activity(self) -> Activity:
        seen = Counter(thread for _, runnable in self._polls for thread in runnable)
        busiest = dict(thread for thread, _ in reversed(seen.most_common()))
        total = sum(seconds for seconds, _ in self._polls) or 1
        waiting = sum(seconds for seconds, runnable in self._polls if not runnable)
        parallel = sum(
            seconds
            for seconds, runnable in self._polls
            if len(runnable) > 1 or any(busiest[pid] != tid for pid, tid in runnable)
        )
        concurrent = sum(seconds for seconds, runnable in self._polls if len(runnable) > 1)
        memory = self._peak_pages * os.sysconf("SC_PAGE_SIZE")
        return Activity(
            len(self._polls), waiting / total, parallel / total, concurrent / total, memory
        )


def _pids(folder: str = "/proc") -> set[int]:
    try:
        return {int(name) for name in os.listdir(folder) if name.isdecimal()}  # noqa: PTH208
    except OSError:
        return set()


def _runnable_threads(pid: int) -> list[int]:
    tasks = f"/proc/{pid}/task"
    return [tid for tid in _pids(tasks) if _stat(f"{tasks}/{tid}/stat")[0] == b"R"]


def _stat(path: str) -> list[bytes]:
    """The fields of a `stat` file from the state on. A task that has ended has the state X."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return file.read(1024).rpartition(b")")[2].split() or [b"X", b"0"]
    except OSError:
        return [b"X", b"0"]
