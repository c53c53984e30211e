"""Which ways of running a round cut noise? Each runs the same code on both sides.

The ways take turns, so that all meet the same machine. What counts is noise for the time spent:
a round's spread, scaled to one second of measuring.

    python -m benchmarks.noise [--seconds 240] [--quiet-machine]
"""

import argparse
import contextlib
import math
import os
import random
import select
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from benchfleet_agent.executors.contract import Command, RunningCommand, Usage
from benchfleet_agent.executors.process import ProcessExecutor
from benchfleet_agent.executors.side_dirs import SideDirs
from benchmarks.neighbour import bursty_neighbour

WORK = "total = 0\nfor n in range({steps}): total += n * n % 7"
COMMAND = WORK.format(steps=2_000_000)
# sched_setattr, to ask the scheduler for the shortest turns that it gives (Linux 6.12, x86-64).
SHORT_TURNS = """import ctypes, struct
ctypes.CDLL(None).syscall(314, 0, struct.pack("IIQiIQQQ", 48, 0, 0, 0, 0, 100_000, 0, 0), 0)
"""
# Like a harness: it starts up, repeats one benchmark for a while, and reports the best repeat.
HARNESS = f"""import time, timeit
{WORK.format(steps=1_000_000)}
timer, ends, best = timeit.Timer("sum(n * n for n in range(20_000))"), time.time() + {{seconds}}, 9
while time.time() < ends: best = min(best, timer.timeit(1))
print(best)
"""
Figure = Callable[[RunningCommand, Usage], float]


def wall(_running: RunningCommand, usage: Usage) -> float:
    return usage.wall_seconds


def cpu(_running: RunningCommand, usage: Usage) -> float:
    return usage.cpu_seconds


def printed(running: RunningCommand, _usage: Usage) -> float:
    return float(os.read(running.stdout, 100))


@dataclass
class Way:
    name: str
    program: str
    figure: Figure
    pinned: bool = False
    at_once: bool = False
    same_hashes: bool = True
    log_ratios: list[float] = field(default_factory=list)
    seconds: float = 0

    def run_round(self, executor: ProcessExecutor, dirs: SideDirs) -> None:
        seed = str(random.randrange(1, 2**32))
        command = Command(
            f'{sys.executable} -S -c "$PROGRAM"',
            dirs,
            {"PROGRAM": self.program, "PYTHONHASHSEED": seed if self.same_hashes else "random"},
            cpu=max(os.sched_getaffinity(0)) if self.pinned or self.at_once else None,
        )
        started = time.monotonic()
        running = (executor.start(command) for _ in range(2))
        first, second = map(self._finish, list(running) if self.at_once else running)
        self.log_ratios.append(math.log(second / first))
        self.seconds += time.monotonic() - started

    def _finish(self, running: RunningCommand) -> float:
        select.select([running.done], [], [])
        return self.figure(running, running.finish())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=240)
    parser.add_argument("--quiet-machine", action="store_true", help="start no neighbour")
    parser.add_argument("--only", default="", help="the ways with this in their name")
    arguments = parser.parse_args()
    ways = [
        Way("command, in turns", COMMAND, wall),
        Way("command, in turns, pinned", COMMAND, wall, pinned=True),
        Way("command, duet", COMMAND, cpu, at_once=True),
        Way("command, duet, unshared hash seeds", COMMAND, cpu, at_once=True, same_hashes=False),
        Way("command, duet, shortest scheduler turns", SHORT_TURNS + COMMAND, cpu, at_once=True),
        Way("harness, 1 s a benchmark", HARNESS.format(seconds=1), printed),
        Way("harness, 0.1 s a benchmark", HARNESS.format(seconds=0.1), printed),
        Way("harness, 0.1 s, pinned", HARNESS.format(seconds=0.1), printed, pinned=True),
    ]
    ways = [way for way in ways if arguments.only in way.name]
    neighbour = contextlib.nullcontext() if arguments.quiet_machine else bursty_neighbour()
    with (
        neighbour,
        contextlib.closing(ProcessExecutor()) as executor,
        tempfile.TemporaryDirectory() as folder,
    ):
        dirs = SideDirs(Path(folder), Path(folder, "inputs"), isolated=False)
        dirs.checkout.mkdir()
        while sum(way.seconds for way in ways) < arguments.seconds:
            min(ways, key=lambda way: way.seconds).run_round(executor, dirs)
    print(f"{'':42}{'rounds':>7}{'spread':>9}{'in one second':>15}")
    for way in ways:
        spread = 1.4826 * statistics.median(map(abs, way.log_ratios))
        scaled = spread * math.sqrt(way.seconds / len(way.log_ratios))
        print(f"{way.name:42}{len(way.log_ratios):7}{spread:9.1%}{scaled:15.1%}")


if __name__ == "__main__":
    main()
