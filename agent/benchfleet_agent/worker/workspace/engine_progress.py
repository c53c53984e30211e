"""Notices when a pull or a build of an image has stopped making progress."""

import contextlib
import time
from collections.abc import Sequence

import psutil

from benchfleet_shared.host.conditions import Counters

STALL_SECONDS = 600.0
# More than a waiting process uses in that time, and more than an idle machine does.
_OWN_BYTES, _OWN_CPU_SECONDS = 256, 1
_MACHINE_BYTES, _MACHINE_CPU_SECONDS = 10e6, 60


class StalledError(Exception):
    """The error of an engine that has done nothing for `STALL_SECONDS`."""


class EngineProgress:
    """A monitor of the bytes that an engine moves and the CPU time that it uses.

    Its output would not do: an engine prints nothing while it downloads a large layer.
    """

    def __init__(self, *, works_in_daemon: bool) -> None:
        """A daemon's work is not seen in its client, so the whole machine's then counts too."""
        self.period_seconds = STALL_SECONDS / 60
        self._works_in_daemon = works_in_daemon
        self._polled_at = self._progressed_at = time.monotonic()
        self._marks: list[float] = []

    def poll(self, parent_pids: Sequence[int]) -> None:
        now = time.monotonic()
        if now - self._polled_at < self.period_seconds:
            return
        self._polled_at = now
        counts = _of_descendants(parent_pids)
        if self._works_in_daemon:
            counts += _of_machine()
        # A count also falls, when a process ends.
        changes = (abs(new - old) for new, old in zip(counts, self._marks, strict=False))
        if not self._marks or any(each >= 1 for each in changes):
            self._marks, self._progressed_at = counts, now
        elif now - self._progressed_at >= STALL_SECONDS:
            raise StalledError


def _of_descendants(parent_pids: Sequence[int]) -> list[float]:
    """Bytes and CPU time, each in units of the least that is progress."""
    moved = seconds = 0.0
    for pid in parent_pids:
        with contextlib.suppress(psutil.Error):
            for process in psutil.Process(pid).children(recursive=True):
                # Some kernels keep no counts of bytes.
                with contextlib.suppress(psutil.Error, AttributeError):
                    seconds += sum(process.cpu_times()[:4])
                    counters = process.io_counters()
                    moved += counters.read_chars + counters.write_chars
    return [moved / _OWN_BYTES, seconds / _OWN_CPU_SECONDS]


def _of_machine() -> list[float]:
    received = sum(each.bytes_recv for each in psutil.net_io_counters(pernic=True).values())
    return [received / _MACHINE_BYTES, (Counters.read().busy or 0) / _MACHINE_CPU_SECONDS]
