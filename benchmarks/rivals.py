"""benchfleet, `asv continuous` and the run-once rule, on the same commits and the same noise."""

import json
import re
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from benchmarks import planted
from tests.support.programs import benchctl
from tests.support.repos import Repo

SLOWED = "time_loop"
RUN_ONCE_LIMIT = 1.2

# The run-once rule's harness: five timed calls of each function.
HARNESS = """
import json, sys, timeit
sys.path.insert(0, "benchmarks")
import suite

names = [name for name in vars(suite) if name.startswith("time_")]
print(json.dumps([
    {"name": name, "unit": "s", "value": seconds}
    for name in names for seconds in timeit.repeat(getattr(suite, name), number=1, repeat=5)
]))
"""


def ask_asv(asv: str, repo: Repo, head: str) -> dict[str, str]:
    done = subprocess.run(
        [asv, "continuous", "main", head], cwd=repo.path, capture_output=True, text=True
    )
    assert done.returncode in (0, 1), done.stdout + done.stderr
    assert "SIGNIFICANTLY" in done.stdout or "PERFORMANCE" in done.stdout, done.stdout
    rows = re.findall(r"^\| ([+-]) .*suite\.(time_\w+)", done.stdout, re.M)
    return {name: "regressed" if sign == "+" else "improved" for sign, name in rows}


def ask_benchfleet(repo: Repo, head: str, seconds: float) -> dict[str, str]:
    result = benchctl("compare", "main", head, f"--budget={seconds:.0f}s", "--json", cwd=repo.path)
    return {
        name.removeprefix("suite."): verdict
        for name, verdict in result.verdicts.items()
        if verdict in ("regressed", "improved")
    }


def ask_run_once(repo: Repo, head: str, seconds: float) -> dict[str, str]:
    """All of base, then all of head; alert when a mean passes 120%."""
    means = []
    for ref in ("main", head):
        repo.git("checkout", "--quiet", ref)
        totals, runs, ends = Counter[str](), 0, time.monotonic() + seconds / 2
        while time.monotonic() < ends:
            runs += 1
            for row in json.loads(
                subprocess.check_output([sys.executable, "-S", "-c", HARNESS], cwd=repo.path)
            ):
                totals[row["name"]] += row["value"]
        means.append({name: total / runs for name, total in totals.items()})
    base, new = means
    return {name: "regressed" for name in base if new[name] / base[name] > RUN_ONCE_LIMIT}


def side_by_side(asv: str, folder: Path, trials: int) -> None:
    repo = planted.make_repository("asv", folder)
    same, slower = planted.plant(repo, 0), planted.plant(repo, 0.05)
    subprocess.run([asv, "machine", "--yes"], cwd=repo.path, capture_output=True, check=True)
    ask_asv(asv, repo, same)  # Makes asv's environment, which is no part of its time.
    false_alarms, caught, seconds = Counter[str](), Counter[str](), []
    for _ in range(trials):
        for head in (same, slower):
            started = time.monotonic()
            flags = {"asv continuous": ask_asv(asv, repo, head)}
            seconds.append(time.monotonic() - started)
            flags["benchfleet"] = ask_benchfleet(repo, head, seconds[-1])
            flags["run once, 120%"] = ask_run_once(repo, head, seconds[-1])
            for tool, found in flags.items():
                false_alarms[tool] += head == same and bool(found)
                caught[tool] += head == slower and found.get(SLOWED) == "regressed"
    print(f"Each tool had the time that asv took: {sum(seconds) / len(seconds):.0f} s on average.")
    for tool in flags:
        print(
            f"{tool:16} no change, any flag: {false_alarms[tool]} of {trials}; "
            f"5% caught: {caught[tool]} of {trials}"
        )
