"""Finds the processes that a job started, to stop them or to read their CPU time."""

import contextlib
import os
import signal
import time
from collections.abc import Callable, Iterable

import psutil

GRACE_SECONDS = 5
TAG_VARIABLE = "BENCH_AGENT"
"""The variable by which a restarted agent finds the processes that its jobs left."""


def stop_descendants(ancestor: int, grace_seconds: float = GRACE_SECONDS) -> None:
    """Stop all descendants. If the ancestor called `adopt_orphans`, no double fork hides one."""
    _stop(lambda: _descendants(ancestor), grace_seconds)


def stop_tagged(process_tag: str) -> int:
    """Stop the processes with this tag, and their descendants. Returns how many there were."""
    known: set[psutil.Process] = set()

    def find() -> Iterable[psutil.Process]:
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                if (
                    process.pid != os.getpid()
                    and process.environ().get(TAG_VARIABLE) == process_tag
                ):
                    known.add(process)
        for process in [each for each in known if each.is_running()]:
            known.update(_descendants(process.pid))
        return known

    _stop(find, GRACE_SECONDS)
    return len(known)


def _stop(find: Callable[[], Iterable[psutil.Process]], grace_seconds: float) -> None:
    """Send TERM, and after the grace time send KILL to whatever is left."""
    deadline = time.monotonic() + grace_seconds
    terminated: set[psutil.Process] = set()
    # A process in uninterruptible sleep outlasts KILL, and must not hold us for ever.
    while (alive := [*filter(_is_alive, find())]) and time.monotonic() < deadline + GRACE_SECONDS:
        for process in alive:
            with contextlib.suppress(psutil.Error):
                if time.monotonic() >= deadline:
                    process.kill()
                elif process not in terminated:
                    terminated.add(process)
                    process.terminate()
                    process.send_signal(signal.SIGCONT)
        time.sleep(0.005)


def _descendants(ancestor: int) -> list[psutil.Process]:
    try:
        return psutil.Process(ancestor).children(recursive=True)
    except psutil.NoSuchProcess:
        return []


def _is_alive(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        # A zombie's other threads may still run.
        is_zombie = process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
        return process.is_running() and not is_zombie
    return False


class CpuMeter:
    """A meter of the CPU time that a process's descendants use, on all their threads."""

    def __init__(self, ancestor: int) -> None:
        self._ancestor = ancestor
        self._pids = [each.pid for each in _descendants(ancestor)]
        self._marks: dict[int, float] = {}

    def mark(self) -> None:
        """Start counting. It looks for no new process, as that would delay the start."""
        self._marks = {pid: _cpu_seconds(pid) for pid in self._pids}

    def seconds_since_mark(self) -> float:
        self._pids = [each.pid for each in _descendants(self._ancestor)]
        return sum(max(_cpu_seconds(pid) - self._marks.get(pid, 0), 0) for pid in self._pids)


def _cpu_seconds(pid: int) -> float:
    try:
        # The id that clock_getcpuclockid(3) gives. /proc counts only in ticks of 10 ms.
        return time.clock_gettime(~pid << 3 | 2)
    except OSError:
        return 0
