"""`benchctl init`, then `benchctl compare`, with no edit, on other people's projects.

    python -m benchmarks.projects FOLDER [NAME ...] [--budget 60s] [--sleeps N]

FOLDER holds a git clone of each project; they are only read. Each project is compared with itself,
twice over the same base, and with a commit that is known to change its speed if `CHANGES` has one.
The comparisons run beside the bursty neighbour.
`--sleeps` adds N trials of a hand-written pytest suite in which a sleep has grown by half.
"""

import argparse
import os
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchfleet_shared.git.command import OWN_IDENTITY
from benchmarks.neighbour import bursty_neighbour
from tests.support.programs import Outcome, benchctl
from tests.support.repos import Repo, suite_file

# Base and head, by the clone's name.
CHANGES = {
    "humanize": ("bde649f", "bde649f^"),
    "markdown-it-py": ("c5161b5^", "c5161b5"),
    "packaging": ("cf100d20^", "cf100d20"),
    "fastjson": ("d469379^", "d469379"),
    "prometheus-cpp": ("540a5a5^", "540a5a5"),
    "ohash": ("db07edf^", "db07edf"),
}
SLEEPS = """
import time

def test_changed(benchmark):
    benchmark(time.sleep, {})

def test_same(benchmark):
    benchmark(time.sleep, 0.02)
"""


def describe(result: Outcome) -> str:
    if not result.raw or not result.job["benchmarks"]:
        return f"exit {result.code}: {result.stderr.splitlines()[-1]}"
    rows = [row for row in result.job["benchmarks"] if row["verdict"] != "measured"]
    counts = Counter(row["verdict"] for row in rows)
    words = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    flags = [row for row in rows if row["verdict"] in ("regressed", "improved") and row["change"]]
    largest = max(flags, key=lambda row: abs(row["change"]), default=None)
    example = f"; {largest['name']} {largest['change']:+.0%}" if largest else ""
    fallbacks = "".join(f"\n  {each}" for each in result.job["caveats"] if "the sides" in each)
    rounds = f"{result.job['rounds']} {result.job['mode']} rounds"
    return f"exit {result.code} after {rounds}: {words}{example}{fallbacks}"


def try_project(source: Path, folder: Path, budget: list[str]) -> None:
    def report(case: str, words: str) -> None:
        print(f"{source.name}, {case}: {words}", flush=True)

    Repo(source).git("clone", "--quiet", ".", folder)
    started = time.monotonic()
    written = benchctl("init", "--json", cwd=folder)
    if written.code:
        return report("init", f"exit {written.code}: {written.stderr.splitlines()[-1]}")
    suite = written.json["suites"][0]
    report(
        "init",
        f"{suite['benchmarks']} benchmarks, {suite['seconds_per_round']:.1f} s a round, "
        f"budget {suite['budget_seconds']:.0f} s; took {time.monotonic() - started:.0f} s",
    )

    def compare(*arguments: str) -> Outcome:
        with bursty_neighbour():
            return benchctl("compare", *arguments, "--suite", suite["name"], "--json", cwd=folder)

    report("against itself", describe(compare("HEAD", "HEAD", *budget)))
    again = compare("HEAD", "HEAD", "--budget=1s", "--verbose")
    report("a second time", f"base was {'' if 'Building base' in again.stderr else 'not '}built")
    if change := CHANGES.get(source.name):
        report(" to ".join(change), describe(compare(*change, *budget)))
    return None


def try_sleeps(folder: Path, trials: int) -> None:
    repo = Repo(folder)
    run = f'{sys.executable} -m pytest --benchmark-json="$BENCH_OUTPUT"'
    repo.commit({".benchfleet.yml": suite_file(run=run), "test_it.py": SLEEPS.format(0.02)})
    repo.write({"test_it.py": SLEEPS.format(0.03)})
    results = [benchctl("compare", "--budget=25s", "--json", cwd=folder) for _ in range(trials)]
    for name in ("test_changed", "test_same"):
        verdicts = Counter(each.verdicts[f"test_it.py::{name}"] for each in results)
        print(f"sleeps, {name}: {dict(verdicts)} of {trials}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="of clones")
    parser.add_argument("names", nargs="*", help="of the clones to try; all by default")
    parser.add_argument("--budget", help="in place of the one that init writes")
    parser.add_argument("--sleeps", type=int, default=0, metavar="N")
    arguments = parser.parse_args()
    clones = sorted(path.parent for path in arguments.folder.resolve().glob("*/.git"))
    if unknown := set(arguments.names) - {each.name for each in clones}:
        parser.error(f"{arguments.folder} has no clone named {unknown.pop()}")

    budget = ["--budget", arguments.budget] if arguments.budget else []
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(OWN_IDENTITY, XDG_CACHE_HOME=f"{folder}/cache")
        for clone in clones:
            if clone.name in arguments.names or not arguments.names:
                try_project(clone, Path(folder, clone.name), budget)
        if arguments.sleeps:
            try_sleeps(Path(folder, "sleeps"), arguments.sleeps)


if __name__ == "__main__":
    main()
