"""How often verdicts are right: on recorded noise, and live beside a bursty neighbour.

    python -m benchmarks.verdicts [replay] [speed] [duet] [rivals] [--data FOLDER] [--asv PROGRAM]

All four take about an hour. `replay` needs the recordings that benchmarks/replay.py describes, and
`rivals` needs asv (`pip install asv`).
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchfleet_shared.git.command import OWN_IDENTITY
from benchfleet_shared.model.policy import Summary
from benchmarks import replay, rivals
from benchmarks.neighbour import bursty_neighbour
from tests.support.programs import benchctl
from tests.support.repos import Repo

CASES = ("replay", "speed", "duet", "rivals")
WORK = "total = 0\nfor n in range({}): total += n * n % 7\n"
STEPS = 3_000_000  # About 0.3 s.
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    parser.add_argument("--data", type=Path, default=os.environ.get(replay.DATA_VARIABLE))
    parser.add_argument("--asv", default=shutil.which("asv"))
    parser.add_argument("--trials", type=int, default=10, help="of each kind, for rivals")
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
    with tempfile.TemporaryDirectory() as folder, bursty_neighbour():
        # asv keeps a file about the machine in the home folder.
        os.environ.update(OWN_IDENTITY, HOME=folder)
        if "duet" in cases:
            live_duets(Path(folder, "duet"))
        if "rivals" in cases:
            rivals.side_by_side(arguments.asv, Path(folder, "rivals"), arguments.trials)


if __name__ == "__main__":
    main()
