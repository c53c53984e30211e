"""How well step detection does: on real histories, on series with no change, and on planted steps.

    python -m benchmarks.steps [--data FOLDER] [--trials N]

The folder holds `workloads/` with the real histories, and `noise/` with the recordings that
benchmarks/replay.py describes. Without it, only made-up series are tried.
"""

import argparse
import os
import statistics
import timeit
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from benchctl.history_files.options import ImportOptions
from benchctl.history_files.read_file import read_history
from benchfleet_coordinator.history.change_points import ChangePoint
from benchfleet_coordinator.history.long_series import search
from benchfleet_coordinator.history.segments import Array
from benchfleet_shared.v1.history_pb2 import Point
from benchmarks import replay

REAL_STEP = "2023-11-13"
LENGTHS = (12, 30, 100, 300, 1000)
SIZES = (0.01, 0.03, 0.05, 0.1, 0.2, 0.5)
PROCESSES_IN_A_JOB = 9

Noise = Callable[[np.random.Generator, int], Array]


def _with_memory(share: float) -> Noise:
    gain = np.sqrt(1 - share**2)
    return lambda random, n: lfilter([gain], [1, -share], random.normal(size=n + 50))[50:]


NOISES: dict[str, Noise] = {
    "normal": lambda random, n: random.normal(size=n),
    "heavy tails": lambda random, n: random.standard_t(2, n),
    "skewed": lambda random, n: random.exponential(size=n),
    "two modes": lambda random, n: 0.3 * random.normal(size=n) + 5 * (random.random(n) < 0.3),
    "autocorrelation 0.5": _with_memory(0.5),
    "autocorrelation 0.8": _with_memory(0.8),
}


def steps_of(values: Iterable[float]) -> list[ChangePoint]:
    return search(list(values), exact=False).change_points


def histories(path: Path) -> Iterator[tuple[str, list[Point]]]:
    records = read_history(path.read_bytes(), path.name, ImportOptions()).records
    for series, own in groupby(records, lambda record: record.series):
        name = f"{series.benchmark.rpartition('::')[2]} {series.variant}".strip()
        yield name, [record.point for record in own]


def print_history(path: Path) -> list[str]:
    """Returns the day of each step."""
    days, quiet = [], 0
    print(f"{path.name}:")
    for name, points in histories(path):
        steps = steps_of(point.value for point in points)
        quiet += not steps
        for step in steps:
            days.append(points[step.index].measured_at.ToJsonString()[:10])
            print(
                f"  {name}: {step.before:.4g} to {step.after:.4g}"
                f" ({step.after / step.before - 1:+.0%}) at point {step.index}, {days[-1]}"
            )
    print(f"  {quiet} series have no step")
    return days


def print_false_steps(name: str, by_length: Iterable[Sequence[Iterable[float]]]) -> None:
    shares = [
        f"{statistics.fmean(bool(steps_of(each)) for each in series):7.1%}" if series else " " * 7
        for series in by_length
    ]
    print(f"  {name:32}{''.join(shares)}")


def print_recordings(data: Path) -> None:
    for name, path in replay.find_recordings(data).items():
        processes = replay.read_recording(path)
        whole = [[process[key] for process in processes] for key in processes[0]]
        jobs = [list(map(statistics.median, _windows(each, PROCESSES_IN_A_JOB))) for each in whole]
        for label, series in (("a point a process", whole), ("a point a job", jobs)):
            windows = ([part for each in series for part in _windows(each, n)] for n in LENGTHS)
            print_false_steps(f"{name}, {label}", windows)
            raised = sum(len(steps_of(each)) for each in series)
            print(f"    whole: {raised} steps in {len(series)} series of {len(series[0])} points")


def _windows(values: list[float], size: int) -> list[list[float]]:
    return [values[start : start + size] for start in range(0, len(values) - size + 1, size)]


def print_planted(random: np.random.Generator, trials: int) -> None:
    print(f"{'Planted steps found within 2 points, in 2% noise':54}", end="")
    print("".join(f"{size:6.0%}" for size in SIZES))
    for kind in ("normal", "heavy tails", "autocorrelation 0.5"):
        for before, after in ((50, 50), (50, 6), (10, 10)):
            print(f"  {f'{kind}, {before} points before and {after} after':52}", end="")
            for size in SIZES:
                levels = np.repeat([1, 1 + size], [before, after])
                noises = (NOISES[kind](random, before + after) for _ in range(trials))
                found = (steps_of(levels * np.exp(0.02 * noise)) for noise in noises)
                hits = sum(any(abs(step.index - before) <= 2 for step in steps) for steps in found)
                print(f"{hits / trials:6.0%}", end="")
            print()


def print_times(random: np.random.Generator) -> None:
    noise = 0.02 * random.normal(size=1000)
    for name, logs in {
        "no step": noise,
        "19 steps": noise + np.repeat(np.arange(20) % 3, 50) * 0.2,
        "a random walk": np.cumsum(noise),
    }.items():
        values = np.exp(logs).tolist()
        times = timeit.repeat(lambda values=values: steps_of(values), number=1, repeat=15)
        print(f"1,000 points, {name}: {statistics.median(times) * 1000:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get(replay.DATA_VARIABLE))
    parser.add_argument("--trials", type=int, default=200, help="of each made-up kind")
    arguments = parser.parse_args()
    data, trials, random = arguments.data, arguments.trials, np.random.default_rng(0)
    if data and not (data / "workloads").is_dir():
        parser.error(f"{data} has no workloads/; name the folder above it with --data")

    if data:
        days = print_history(data / "workloads/check-shapes/history.csv")
        real = days.count(REAL_STEP)
        print(f"  {real} steps are on {REAL_STEP}, and {len(days) - real} others are raised")
        for path in sorted(data.glob("workloads/mpact/*data.js")):
            print_history(path)
    print(f"{'Any false step, by length':34}{''.join(f'{length:7}' for length in LENGTHS)}")
    for kind, noise in NOISES.items():
        made = ([np.exp(0.05 * noise(random, n)) for _ in range(trials)] for n in LENGTHS)
        print_false_steps(kind, made)
    if data:
        print_recordings(data)
    print_planted(random, trials)
    print_times(random)


if __name__ == "__main__":
    main()
