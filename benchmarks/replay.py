"""False alarms and catches on replayed recordings of a noisy machine.

A recording is `noise/NAME.jsonl.gz`: one unchanged program started again and again, a line a
process, as `{"us": {"benchmark": [microseconds of each iteration, ...]}}`. A trial pairs off a
window of lines into rounds, gives them to the sides by the agent's own coin, and slows one
benchmark on head. Windows overlap, so rates are good to a few points.
"""

import argparse
import gzip
import json
import os
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

from benchfleet_shared.model.order import first_sides
from benchfleet_shared.model.policy import Policy, Summary
from benchfleet_shared.model.samples import TIME, Better, Sample, Side
from benchfleet_shared.model.verdicts import Verdict
from benchfleet_shared.stats.comparison import compare
from benchfleet_shared.stats.stopping import replay
from benchfleet_shared.stats.summary import summarise

DATA_VARIABLE = "BENCHFLEET_REFERENCE_DATA"
SLOWDOWNS = (0.10, 0.05, 0.03)
_FLAGS = (Verdict.REGRESSED, Verdict.IMPROVED)

Process = dict[str, float]
"""Each benchmark's value, in seconds."""
Rule = Callable[[Sequence[Process], str, float, int], dict[str, Verdict]]
"""Verdicts by benchmark, from the processes, the benchmark to slow, by how much, and a seed."""


@dataclass(frozen=True)
class Rates:
    false_flag: float
    """The share of comparisons with no change in which any benchmark is flagged."""
    caught: tuple[float, ...]
    """The share in which the slowed benchmark is called `regressed`, for each of SLOWDOWNS."""


def find_recordings(data: Path) -> dict[str, Path]:
    return {path.name.split(".")[0]: path for path in sorted(data.glob("noise/*.jsonl.gz"))}


def read_recording(path: Path, summary: Summary = Summary.BEST) -> list[Process]:
    with gzip.open(path, "rt") as lines:
        return [
            {name: summarise(us, Better.LOWER, summary) / 1e6 for name, us in line["us"].items()}
            for line in map(json.loads, lines)
        ]


def paired_samples(
    processes: Sequence[Process], slowed: str, slowdown: float, seed: int, rounds: int = 200
) -> list[Sample]:
    window = _window(processes, 2 * rounds, seed)
    pairs = zip(window[::2], window[1::2], first_sides(seed), strict=False)
    samples = []
    for number, (earlier, later, first) in enumerate(pairs, 1):
        base, head = (earlier, later) if first is Side.BASE else (later, earlier)
        head = head | {slowed: head[slowed] * (1 + slowdown)}
        for side, process in ((Side.BASE, base), (Side.HEAD, head)):
            samples += [Sample(number, side, name, TIME, "s", v) for name, v in process.items()]
    return samples


def benchfleet_rule(
    processes: Sequence[Process], slowed: str, slowdown: float, seed: int
) -> dict[str, Verdict]:
    comparison, _ = replay(paired_samples(processes, slowed, slowdown, seed), Policy())
    return {finding.name: finding.verdict for finding in comparison.findings}


def run_once_rule(
    processes: Sequence[Process], slowed: str, slowdown: float, seed: int
) -> dict[str, Verdict]:
    """Ten runs of base, then ten of head, and an alert when head's mean is past 120% of base's."""
    window = _window(processes, 20, seed)
    verdicts = {}
    for name in window[0]:
        ratio = fmean(p[name] for p in window[10:]) / fmean(p[name] for p in window[:10])
        ratio *= 1 + slowdown * (name == slowed)
        verdicts[name] = Verdict.REGRESSED if ratio > 1.2 else Verdict.UNCHANGED
    return verdicts


def measure(rule: Rule, processes: Sequence[Process], unchanged: int, slowed: int) -> Rates:
    """From `unchanged` trials with no change, and `slowed` trials of each slowdown."""
    names = list(processes[0])

    def flags_anything(seed: int) -> bool:
        return any(verdict in _FLAGS for verdict in rule(processes, names[0], 0, seed).values())

    def catches(slowdown: float, seed: int) -> bool:
        name = names[seed % len(names)]
        return rule(processes, name, slowdown, seed)[name] is Verdict.REGRESSED

    return Rates(
        fmean(map(flags_anything, range(unchanged))),
        tuple(fmean(catches(size, seed) for seed in range(slowed)) for size in SLOWDOWNS),
    )


def pooled(rates: Sequence[Rates]) -> Rates:
    caught = zip(*(rate.caught for rate in rates), strict=True)
    return Rates(fmean(rate.false_flag for rate in rates), tuple(map(fmean, caught)))


def time_large_suite(benchmarks: int = 5000, rounds: int = 30) -> dict[str, float]:
    """Median seconds of three calls, on noise that leaves every row open to the last round."""
    noise = random.Random(0)
    samples = [
        Sample(number, side, f"benchmark {index}", TIME, "s", noise.lognormvariate(0, 0.05))
        for number in range(1, rounds + 1)
        for side in Side
        for index in range(benchmarks)
    ]

    def seconds(analyse: Callable[[list[Sample], Policy], object]) -> float:
        start = time.perf_counter()
        analyse(samples, Policy())
        return time.perf_counter() - start

    return {f.__name__: median(seconds(f) for _ in range(3)) for f in (compare, replay)}


def print_rates(data: Path, unchanged: int, slowed: int, summaries: Sequence[Summary]) -> None:
    """A Markdown table, a row at a time."""
    caught = " | ".join(f"{size:.0%} caught" for size in SLOWDOWNS)
    print(f"| Rule | Recording | Any false flag | {caught} |")
    print("|---" * (3 + len(SLOWDOWNS)) + "|")
    rules: list[tuple[str, Rule, Summary]] = [
        (f"benchfleet, {summary} iteration", benchfleet_rule, summary) for summary in summaries
    ]
    for title, rule, summary in (*rules, ("Run once, 120%", run_once_rule, Summary.BEST)):
        rates = {
            name: measure(rule, read_recording(path, summary), unchanged, slowed)
            for name, path in find_recordings(data).items()
        }
        for name, rate in (*rates.items(), ("all", pooled(list(rates.values())))):
            cells = " | ".join(f"{share:.1%}" for share in (rate.false_flag, *rate.caught))
            print(f"| {title} | {name} | {cells} |", flush=True)


def _window(processes: Sequence[Process], length: int, seed: int) -> Sequence[Process]:
    start = random.Random(f"window {seed}").randint(0, max(len(processes) - length, 0))
    return processes[start : start + length]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=os.environ.get(DATA_VARIABLE))
    parser.add_argument("--unchanged", type=int, default=1000, help="trials with no change")
    parser.add_argument("--slowed", type=int, default=300, help="trials of each slowdown")
    parser.add_argument("--summaries", action="store_true", help="try every per-process summary")
    options = parser.parse_args()
    if not options.data or not find_recordings(options.data):
        parser.error(f"no noise/*.jsonl.gz found; name its folder with --data or {DATA_VARIABLE}")

    summaries = list(Summary) if options.summaries else [Summary.BEST]
    print_rates(options.data, options.unchanged, options.slowed, summaries)
    print()
    for name, seconds in time_large_suite().items():
        print(f"5,000 benchmarks, 30 rounds: {name} takes {seconds:.2f} s")


if __name__ == "__main__":
    main()
