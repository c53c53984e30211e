"""How often `--explain` names the function that was slowed, beside a bursty neighbour.

    python -m benchmarks.explaining [PROJECT ...] [--trials N]

A benchmark calls three functions, which take 60%, 30% and 10% of its time. Each trial slows the
next one of them, by as much as makes the benchmark 15% slower.
"""

import argparse
import itertools
import os
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchfleet_shared.git.command import OWN_IDENTITY
from benchmarks.neighbour import bursty_neighbour
from tests.support.programs import BIN, benchctl
from tests.support.repos import Repo, suite_file
from tests.support.three_functions import PROJECTS, SIZES

MORE_WORK = 0.15 * sum(SIZES.values())


def try_project(name: str, folder: Path, trials: int) -> None:
    project, repo = PROJECTS[name], Repo(folder)
    suite = suite_file(**project.suite, measure={"mode": "auto", "budget": "60s"})
    base = repo.commit({**project.files, **project.source(), ".benchfleet.yml": suite})
    outcomes, others, seconds = Counter[str](), 0, []
    for slowed in itertools.islice(itertools.cycle(reversed(SIZES)), trials):
        head = repo.commit(project.source(**{slowed: SIZES[slowed] + MORE_WORK}))
        started = time.monotonic()
        result = benchctl("compare", base, head, "--explain", "--json", cwd=folder)
        seconds.append(time.monotonic() - started)
        [row] = [each for each in result.job["benchmarks"] if each["primary"]]
        named = [each["function"].split(".")[-1] for each in row.get("causes", ())]
        print(f"{slowed}: {row['verdict']}, {named}, {seconds[-1]:.0f} s", file=sys.stderr)
        outcomes["none" if not named else "right" if named[0] == slowed else "wrong"] += 1
        others += bool(set(named) - {slowed})
    print(
        f"{name}: named first {dict(outcomes)}; another function named in {others} of {trials}; "
        f"the whole command took {statistics.median(seconds):.0f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", metavar="PROJECT", help=f"of {', '.join(PROJECTS)}")
    parser.add_argument("--trials", type=int, default=10)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, bursty_neighbour():
        os.environ.update(OWN_IDENTITY, PATH=f"{BIN}:{os.environ['PATH']}")
        for name in arguments.projects or ("pytest", "go", "google-benchmark"):
            try_project(name, Path(folder, name), arguments.trials)


if __name__ == "__main__":
    main()
