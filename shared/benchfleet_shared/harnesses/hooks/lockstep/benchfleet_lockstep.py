"""Lets a Python benchmark take turns with its copy on the other side. See docs/lockstep.md.

    from benchfleet_lockstep import measure

    print(f"parse,{measure('parse', lambda: parse(TEXT))}")

benchfleet puts this file on PYTHONPATH. It needs only the standard library, so you can also copy
it into your project.
"""

from __future__ import annotations

import contextlib
import os
import re
import resource
import sys
import time
from typing import Any, Callable  # noqa: UP035

FOLDER = os.environ.get("BENCH_LOCKSTEP")
"""Holds the two named pipes to the agent. It is set only in a lockstep round."""
_IS_PROFILED = "BENCH_PROFILE_CALLS" in os.environ
_SECONDS_ALONE = 0.1
_BRIEF = 1e-4
"""A stretch of time that is too short to hold another process's turn on the core."""
_THREAD_WAKING = 1e-5
"""The least CPU time that shows that another thread has run."""


def measure(
    name: str, function: Callable[[], object], synchronize: Callable[[], object] | None = None
) -> float:
    """Calls `function` many times, and returns the mean seconds for one call.

    `name` must be the benchmark's name in your results. `synchronize` waits for work that a call
    has queued on a device; PyTorch's current CUDA device needs none.
    """

    def run(calls: int, stopwatch: Stopwatch) -> None:
        with stopwatch:
            for _ in range(calls):
                function()

    if (FOLDER or _IS_PROFILED) and can_announce(name):
        return take_turns(name, run, synchronize=synchronize)
    if "BENCH_TAKES_TURNS" in os.environ:
        open(os.environ["BENCH_TAKES_TURNS"], "w").close()
    return _measure_alone(run, synchronize)


def can_announce(name: str) -> bool:
    """Whether a line of the protocol can hold the name."""
    return len(name.encode()) < 4000


def take_turns(
    name: str,
    run: Callable[[int, Stopwatch], object],
    total_calls: int | None = None,
    synchronize: Callable[[], object] | None = None,
) -> float:
    """Runs the slices that the agent asks for, and returns its figure for one call.

    `run(calls, stopwatch)` is one slice. With `total_calls`, the slices add up to exactly that.
    """
    name = re.sub(r"[\t\r\n]+", " ", name)  # As benchfleet does when it reads the results.
    if _IS_PROFILED:
        from benchfleet_profile import profile_calls

        return float(profile_calls(name, lambda n: run(n, _Clock(synchronize)), total_calls))
    cpus = os.sched_getaffinity(0)
    with open(f"{FOLDER}/to-agent", "wb", 0) as to_agent:  # noqa: SIM117
        with open(f"{FOLDER}/from-agent", "rb", 0) as from_agent:

            def ask(line: str) -> list[bytes]:
                to_agent.write(f"{line}\n".encode())
                return from_agent.read(256).split()

            try:
                reply = ask(f"exactly {total_calls} {name}" if total_calls else f"ready {name}")
                while reply[0] == b"run":
                    _keep_to({int(reply[2])} if len(reply) > 2 else cpus)
                    stopwatch = Stopwatch(synchronize)
                    run(int(reply[1]), stopwatch)
                    reply = ask(f"took {stopwatch.seconds!r} {stopwatch.kind}")
            except BaseException:
                to_agent.write(b"failed\n")
                raise
            finally:
                _keep_to(cpus)
    return float(reply[1])


class Stopwatch:
    """Adds up wall time, less the time for which other work kept this thread from its core."""

    def __init__(self, synchronize: Callable[[], object] | None = None) -> None:
        self.seconds = 0.0
        self.kind = "serial"
        """Stays so while all the work is done on this thread, without waiting."""
        self._synchronize = synchronize
        self._started: float | None = None
        self._brief_until = -1.0
        """When it last stopped, if it has been running and stopping only briefly."""

    def __enter__(self) -> None:
        self.timer()

    def __exit__(self, *_: object) -> None:
        self.timer()

    def timer(self) -> float:
        """Starts or stops the stopwatch, and returns the time. A harness can use it as a timer."""
        if self._started is None:
            self._wait_for_device()
            # Reading the counters leaves the caches cold, which would distort a brief call.
            self._reuses_counters = time.perf_counter() - self._brief_until < _BRIEF
            if not self._reuses_counters:
                self._before = _ThreadCounters()
            self._started = time.perf_counter()
            return self._started
        now = time.perf_counter()
        if used_device := self._wait_for_device():
            now = time.perf_counter()
        started, self._started = self._started, None
        wall = now - started
        if self._reuses_counters and wall < _BRIEF:
            self.seconds += wall
        else:
            earlier = started - self._before.read_until if self._reuses_counters else 0
            self.seconds += self._on_core(wall, earlier, used_device)
        self._brief_until = time.perf_counter() if wall < _BRIEF else -1.0
        return now

    def _on_core(self, wall: float, earlier: float, used_device: bool) -> float:
        """The part of `wall` that counts. The counters also cover `earlier` seconds before it."""
        before, after = self._before, _ThreadCounters()
        cpu = after.cpu - before.cpu
        has_slept = after.sleeps > before.sleeps
        others_cpu = after.all_cpu - before.all_cpu - cpu
        used_others = others_cpu > 0.05 * wall + 1e-4
        if used_device or used_others or has_slept:
            self.kind = "concurrent"
        # These keep working while this thread is off its core, and may be what keeps it off.
        waited_for_others = has_slept and (others_cpu > _THREAD_WAKING or _has_children())
        if used_device or used_others or waited_for_others:
            return wall
        cpu -= earlier
        if has_slept:
            # The thread may also have queued while it read the counters, outside the timed calls.
            outside = after.read_until - before.read_from - wall
            queued = max(after.queued - before.queued - outside, 0)
            return min(wall, max(cpu, wall - queued))
        return min(wall, cpu) if cpu > 0 else wall  # Some kernels count CPU time in ticks.

    def _wait_for_device(self) -> bool:
        cuda: Any = sys.modules.get("torch.cuda")
        if self._synchronize:
            self._synchronize()
        elif cuda and cuda.is_initialized():
            cuda.synchronize()
        else:
            return False
        return True


class _Clock(Stopwatch):
    """A stopwatch for a profiled run. It reads no counters, which would fill the profile."""

    def timer(self) -> float:
        self._wait_for_device()
        return time.perf_counter()


class _ThreadCounters:
    """What the kernel has counted for the calling thread so far."""

    def __init__(self) -> None:
        self.read_from = time.perf_counter()
        self.sleeps = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
        self.queued = 0.0
        """Seconds spent ready to run, waiting for a core."""
        with contextlib.suppress(OSError), open("/proc/thread-self/schedstat", "rb", 0) as file:
            self.queued = int(file.read(100).split()[1]) / 1e9
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        self.all_cpu = children.ru_utime + children.ru_stime + time.process_time()
        """Of all the process's threads, and of its children that have ended."""
        self.cpu = time.thread_time()
        self.read_until = time.perf_counter()


def _has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _keep_to(cpus: set[int]) -> None:
    with contextlib.suppress(OSError):  # A container may not be allowed that core.
        os.sched_setaffinity(0, cpus)


def _measure_alone(
    run: Callable[[int, Stopwatch], object], synchronize: Callable[[], object] | None
) -> float:
    run(1, Stopwatch(synchronize))  # The first call is often slow.
    stopwatch, calls = Stopwatch(synchronize), 0
    while stopwatch.seconds < _SECONDS_ALONE:
        batch = calls // 2 + 1
        run(batch, stopwatch)
        calls += batch
    return stopwatch.seconds / calls
