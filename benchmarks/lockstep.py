"""What `mode: auto` gains on each harness, and how often it finds a planted slowdown."""

import csv
import math
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.planted import PROJECTS, plant
from tests.support.programs import benchctl
from tests.support.repos import Repo

_FLAGS = ("regressed", "improved")
_FEWEST_ROUNDS = 3


class Case(NamedTuple):
    """A slowdown to plant, and how to look for it."""

    more_work: float
    threshold: str
    budget_seconds: int
    harnesses: tuple[str, ...]


CASES = {
    "five": Case(0.05, "2%", 19, ("pytest", "asv")),
    "five-compiled": Case(0.05, "2%", 30, ("go", "google-benchmark")),
    "same": Case(0, "2%", 19, tuple(PROJECTS)),
    "same-long": Case(0, "2%", 60, ("pytest", "asv")),
    "one": Case(0.01, "0.5%", 120, ("pytest", "google-benchmark")),
    "ten": Case(0.1, "2%", 19, tuple(PROJECTS)),
}


def print_gain(harness: str, repo: Repo, budget_seconds: int) -> None:
    """The time to an answer is proportional to a round's variance times its seconds."""
    costs = {}
    for mode in ("interleaved", "auto"):
        with tempfile.TemporaryDirectory() as saved:
            # With so small a threshold, no benchmark settles and leaves the rounds.
            options = [f"--mode={mode}", "--threshold=0.001%", f"--save={saved}/run"]
            job = _compare(repo, "main", budget_seconds, *options)
            if job["rounds"] < _FEWEST_ROUNDS:
                print(f"{harness}, {job['mode']}: too few rounds to show a spread")
                continue
            spread = _median_spread(Path(saved, "run/samples.csv"))
        seconds = budget_seconds / job["rounds"]
        costs[mode] = spread**2 * seconds
        print(f"{harness}, {job['mode']}: {seconds:.2f} s a round, spread {spread:.2%}")
        _print_fallbacks([job])
    if costs.keys() == {"interleaved", "auto"}:
        gain = costs["interleaved"] / costs["auto"]
        print(f"{harness}: an answer in {gain:.1f} times less time")


def print_verdicts(harness: str, repo: Repo, case: Case, trials: int) -> None:
    head, threshold = plant(repo, case.more_work), f"--threshold={case.threshold}"
    jobs = [_compare(repo, head, case.budget_seconds, threshold) for _ in range(trials)]
    rows = [[row for row in job["benchmarks"] if row["primary"]] for job in jobs]
    planted = PROJECTS[harness].planted if case.more_work else None
    others = [[row["verdict"] for row in each if row["name"] != planted] for each in rows]
    print(
        f"{harness}, {case.more_work:.0%} more work, threshold {case.threshold}, "
        f"{case.budget_seconds} s, {statistics.median(job['rounds'] for job in jobs):.0f} rounds:"
    )
    if slowed := [row for each in rows for row in each if row["name"] == planted]:
        changes = [row["change"] or 0 for row in slowed]
        verdicts = dict(Counter(row["verdict"] for row in slowed))
        print(
            f"  the slower benchmark: {verdicts}, read as {min(changes):.1%} to {max(changes):.1%}"
        )
    false_alarms = sum(any(verdict in _FLAGS for verdict in each) for each in others)
    verdicts = dict(Counter(verdict for each in others for verdict in each))
    print(f"  the same code: {verdicts}, with a false alarm in {false_alarms} of {trials}")
    _print_fallbacks(jobs)


def _compare(repo: Repo, head: str, budget_seconds: int, *options: str) -> dict[str, Any]:
    budget = f"--budget={budget_seconds}s"
    started = time.monotonic()
    result = benchctl("compare", "main", head, budget, *options, "--json", cwd=repo.path)
    seconds, verdicts = time.monotonic() - started, dict(Counter(result.verdicts.values()))
    print(f"{result.job['rounds']} rounds, {seconds:.0f} s in all: {verdicts}", file=sys.stderr)
    return result.job


def _print_fallbacks(jobs: list[dict[str, Any]]) -> None:
    caveats = Counter(
        each for job in jobs for each in job["caveats"] if "ran one after the other" in each
    )
    for caveat, count in caveats.items():
        print(f"  in {count} of {len(jobs)}: {caveat}")


def _median_spread(samples: Path) -> float:
    """The standard deviation of a round's log-ratio, as the median over the benchmarks."""
    ratios: defaultdict[str, Counter[str]] = defaultdict(Counter)
    with samples.open() as file:
        for row in csv.DictReader(file):
            if row["primary"] == "true":
                sign = 1 if row["side"] == "head" else -1
                ratios[row["benchmark"]][row["round"]] += sign * math.log(float(row["value"]))
    return statistics.median(statistics.stdev(each.values()) for each in ratios.values())
