"""How often verdicts are right: on recorded noise, and live beside a bursty neighbour.

    python -m benchmarks.verdicts [CASE ...] [--harness NAME] [--trials N] [--data FOLDER]

All the cases take several hours. `replay` needs the recordings that benchmarks/replay.py describes,
and `rivals` needs asv (`pip install asv`). `gain` and the cases in benchmarks/lockstep.py need each
harness's tools, and a package index.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from benchfleet_shared.git.command import OWN_IDENTITY
from benchfleet_shared.model.policy import Summary
from benchmarks import lockstep, planted, replay, rivals
from benchmarks.neighbour import bursty_neighbour
from tests.support.programs import benchctl
from tests.support.repos import Repo

CASES = ("replay", "speed", "duet", "rivals", "gain", *lockstep.CASES)
WORK = "total = 0\nfor n in range({}): total += n * n % 7\n"
STEPS = 3_000_000  # About 0.3 s.
GAIN_SECONDS = 40
# More work, threshold, budget, trials.
DUETS = [(0.04, "2%", "30s", 20), (0.0, "2%", "30s", 40), (0.01, "0.5%", "120s", 10)]


def live_duets(folder: Path) -> None:
    repo = Repo(folder)
    base = repo.commit({"work.py": WORK.format(STEPS)})
    for more, threshold, budget, trials in DUETS:
        head = repo.commit({"work.py": WORK.format(round(STEPS * (1 + more)))})
        options = ["--mode=duet", f"--threshold={threshold}", f"--budget={budget}", "--json"]
        jobs = [
            benchctl(
                "compare", base, head, *options, "--", sys.executable, "-S", "work.py", cwd=folder
            ).job
            for _ in range(trials)
        ]
        rows = [job["benchmarks"][0] for job in jobs]
        verdicts = Counter(row["verdict"] for row in rows)
        print(
            f"{more:.0%} more work, threshold {threshold}, budget {budget}: "
            f"{dict(verdicts)} of {trials}; "
            f"{sum(job['mode'] == 'duet' for job in jobs)} ran as duets; "
            f"medians: {statistics.median(job['rounds'] for job in jobs):.0f} rounds, "
            f"{statistics.median(row['base'] for row in rows):.2f} s a run, "
            f"{statistics.median(row['change'] for row in rows):+.1%}"
        )


def live_lockstep(harness: str, folder: Path, names: Collection[str], trials: int) -> None:
    cases = [e for name, e in lockstep.CASES.items() if name in names and harness in e.harnesses]
    if not (cases or "gain" in names):
        return
    repo = planted.make_repository(harness, folder)
    with bursty_neighbour():
        if "gain" in names:
            lockstep.print_gain(harness, repo, GAIN_SECONDS)
        for case in cases:
            lockstep.print_verdicts(harness, repo, case, trials)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    parser.add_argument("--data", type=Path, default=os.environ.get(replay.DATA_VARIABLE))
    parser.add_argument("--asv", default=shutil.which("asv"))
    parser.add_argument("--trials", type=int, default=10, help="for each live case but duet")
    parser.add_argument("--harness", choices=planted.PROJECTS, action="append")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep projects and builds")
    arguments = parser.parse_args()
    cases = arguments.cases or CASES
    if unknown := set(cases) - set(CASES):
        parser.error(f"no case is named {unknown.pop()}; choose from {', '.join(CASES)}")
    if "replay" in cases and not (arguments.data and replay.find_recordings(arguments.data)):
        parser.error("replay needs recordings; name the folder above noise/ with --data")
    if "rivals" in cases and not arguments.asv:
        parser.error("rivals needs asv; install it, or name it with --asv")

    if "replay" in cases:
        replay.print_rates(arguments.data, 1000, 300, list(Summary))
    if "speed" in cases:
        for name, seconds in replay.time_large_suite().items():
            print(f"5,000 benchmarks, 30 rounds: {name} takes {seconds:.2f} s")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        (folder / "home").mkdir(parents=True, exist_ok=True)
        # asv keeps a file about the machine in the home folder.
        os.environ.update(OWN_IDENTITY, HOME=str(folder / "home"))
        if "duet" in cases:
            with bursty_neighbour():
                live_duets(Path(scratch, "duet"))
        if "rivals" in cases:
            with bursty_neighbour():
                rivals.side_by_side(arguments.asv, Path(scratch, "rivals"), arguments.trials)
        for harness in arguments.harness or planted.PROJECTS:
            live_lockstep(harness, folder / harness, cases, arguments.trials)


if __name__ == "__main__":
    main()
