"""Makes asv's `time_` benchmarks take turns. Set-up and teardown still run when asv runs them."""

from __future__ import annotations

import itertools
import os
import signal
import time
from types import SimpleNamespace
from typing import Any

from asv_runner import server
from asv_runner.benchmarks.time import TimeBenchmark, wall_timer
from benchfleet_lockstep import Stopwatch, can_announce, take_turns

_set_param_idx, _run = TimeBenchmark.set_param_idx, TimeBenchmark.run


def set_param_idx(self: Any, index: int) -> None:
    _set_param_idx(self, index)
    values = next(itertools.islice(itertools.product(*self.params), index, None))
    self._lockstep_name = f"{self.name}({', '.join(values)})"


def run(self: Any, *params: Any) -> Any:
    name = getattr(self, "_lockstep_name", self.name)
    # A subclass, such as that of `timeraw_`, does its own timing.
    if type(self) is not TimeBenchmark or self.timer is not wall_timer or not can_announce(name):
        return _run(self, *params)
    current = [Stopwatch()]

    def timing(timer: Any, *_: Any, number: int, **__: Any) -> tuple[list[float], int]:
        """With a `number`, each sample makes exactly that many calls after its set-up."""

        def run_slice(calls: int, stopwatch: Stopwatch) -> None:
            current[0] = stopwatch
            for _ in range(calls if number else 1):
                timer.timeit(number or calls)

        return [take_turns(name, run_slice)], number or 1

    self.timer = lambda: current[0].timer()
    self.benchmark_timing = timing
    return _run(self, *params)


def wait_for_child(seconds: float) -> None:
    """Replaces the sleep in asv's fork server, which polls its child every millisecond.

    That would interrupt the other side's slices, and can look like work in the background.
    """
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD})
    if os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        time.sleep(seconds)  # The child that has ended may be another one, which asv never reaps.
    else:
        signal.sigtimedwait({signal.SIGCHLD}, 0.5)  # asv then checks its own timeout.
    signal.pthread_sigmask(signal.SIG_SETMASK, before)


TimeBenchmark.set_param_idx, TimeBenchmark.run = set_param_idx, run
server.time = SimpleNamespace(**{**vars(time), "sleep": wait_for_child})
