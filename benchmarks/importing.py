"""How long `benchctl import` takes over a large history, and how much memory both programs need.

python -m benchmarks.importing [--points 100000 1000000] [--shape commits series] [--file csv]

The values are simulated. Each case has a new coordinator, on SQLite.
"""

import argparse
import io
import itertools
import json
import os
import random
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from benchctl.history_files.write_export import write_csv, write_json
from benchfleet_shared.git.command import OWN_IDENTITY
from benchfleet_shared.v1.history_pb2 import Point, Series, Trend
from benchfleet_shared.v1.samples_pb2 import BETTER_LOWER
from benchmarks.overhead import compile_programs
from tests.support.programs import BIN, Fleet
from tests.support.repos import Repo

SHAPES = ("commits", "series")
"""What there are many of. There are 100 of the other."""
FILES = ("csv", "export", "json-export")
_FEW = 100
_START, _HOUR = 1_600_000_000, 3600
_NAME, _VALUE = "a-name-to-replace", 123.25


class Cost(NamedTuple):
    """What one import took."""

    seconds: float
    benchctl_cpu_seconds: float
    benchctl_bytes: int
    coordinator_cpu_seconds: float
    coordinator_bytes: int
    together_bytes: int
    """The largest sum of the two at one moment."""
    slowest_write_seconds: float


def add_commits(repo: Repo, count: int) -> list[str]:
    script = "".join(
        f"commit refs/heads/main\ncommitter A <a@example.com> {_START + n * _HOUR} +0000\ndata 0\n"
        for n in range(count)
    )
    subprocess.run(
        ["git", "fast-import", "--quiet"], input=script.encode(), cwd=repo.path, check=True
    )
    return repo.git("rev-list", "--reverse", "main").split()


def lines_of(kind: str, commits: Sequence[str], series: int) -> Iterator[str]:
    """A dated table in the order of its commits, or an export in the order of its series."""
    noise = random.Random(0)
    names = [f"parser/case_{n:06}" for n in range(series)]
    points = [
        Point(commit=sha, measured_at={"seconds": _START + n * _HOUR}, value=_VALUE)
        for n, sha in enumerate(commits)
    ]
    if kind == "csv":
        yield "date,commit,benchmark,time_ms\n"
        for point in points:
            start = f"{point.measured_at.ToJsonString()},{point.commit}"
            yield from (f"{start},{name},{noise.gauss(10, 0.2):.6f}\n" for name in names)
        return
    # One series is exported, and its rows are repeated for each name.
    model = Series(benchmark=_NAME, metric="time", unit="s", better=BETTER_LOWER, primary=True)
    write = write_csv if kind == "export" else write_json
    write([Trend(series=model, points=points)], text := io.StringIO())
    is_json = kind == "json-export"
    header, *rows = text.getvalue().replace("},\n", "}\n").removesuffix("]\n").splitlines()
    yield header
    separators = itertools.chain(["\n"], itertools.repeat(",\n" if is_json else "\n"))
    for name, row in itertools.product(names, rows):
        value = repr(noise.gauss(0.01, 0.0002))
        yield next(separators) + row.replace(_NAME, name).replace(str(_VALUE), value)
    yield "\n]\n" if is_json else "\n"


def peak_bytes(pid: int) -> int:
    [kibibytes] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()) or [0]
    return int(kibibytes) << 10


def timed_import(fleet: Fleet, repository: str, file: Path) -> tuple[Cost, dict[str, int]]:
    """Meanwhile another client makes a write five times a second, as agents would."""
    coordinator = psutil.Process(fleet.coordinator.process.pid)
    cpu_before, started = sum(coordinator.cpu_times()[:4]), time.perf_counter()
    command = [BIN / "benchctl", "import", repository, file, "--json"]
    slowest, memory, together = 0.0, 0, 0
    with subprocess.Popen(
        command, env=os.environ | fleet.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        watched = psutil.Process(process.pid)
        while watched.status() != psutil.STATUS_ZOMBIE:
            memory = max(memory, peak_bytes(process.pid))
            together = max(together, watched.memory_info().rss + coordinator.memory_info().rss)
            asked = time.perf_counter()
            fleet.new_token("join")
            slowest = max(slowest, time.perf_counter() - asked)
            time.sleep(0.2)
        seconds, cpu = time.perf_counter() - started, sum(watched.cpu_times()[:2])
        out, errors = process.communicate()
    assert process.returncode == 0, errors.decode()
    its_cpu = sum(coordinator.cpu_times()[:4]) - cpu_before
    cost = Cost(seconds, cpu, memory, its_cpu, peak_bytes(coordinator.pid), together, slowest)
    return cost, json.loads(out)


def show(case: str, cost: Cost) -> None:
    print(
        f"{case}: {cost.seconds:.1f} s;"
        f" benchctl {cost.benchctl_cpu_seconds:.1f} s of CPU, {cost.benchctl_bytes / 1e6:.0f} MB;"
        f" coordinator {cost.coordinator_cpu_seconds:.1f} s of CPU,"
        f" {cost.coordinator_bytes / 1e6:.0f} MB;"
        f" together {cost.together_bytes / 1e6:.0f} MB;"
        f" slowest other write {cost.slowest_write_seconds:.2f} s",
        flush=True,
    )


def measure(points: int, shape: str, kind: str, *, again: bool) -> None:
    commits, series = (points // _FEW, _FEW) if shape == "commits" else (_FEW, points // _FEW)
    with tempfile.TemporaryDirectory() as folder, Fleet(Path(folder)) as fleet:
        repo, file = Repo(Path(folder, "repo")), Path(folder, "history")
        with file.open("w") as out:
            out.writelines(lines_of(kind, add_commits(repo, commits), series))
        name = fleet.add(repo)
        cost, counts = timed_import(fleet, name, file)
        assert counts["added"] == commits * series, counts
        size = file.stat().st_size / 1e6
        show(f"{commits:,} commits x {series:,} series, {kind} of {size:.0f} MB", cost)
        if again:
            cost, counts = timed_import(fleet, name, file)
            assert counts["known"] == commits * series, counts
            show("  the same again", cost)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--points", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--shape", choices=SHAPES, nargs="+", default=SHAPES)
    parser.add_argument("--file", choices=FILES, nargs="+", default=FILES[:2])
    parser.add_argument("--again", action="store_true", help="also import each file a second time")
    options = parser.parse_args()
    os.environ.update(OWN_IDENTITY)
    compile_programs()
    for case in itertools.product(options.points, options.shape, options.file):
        measure(*case, again=options.again)


if __name__ == "__main__":
    main()
