"""How often `benchctl bisect` and `asv find` name the right commit, beside a bursty neighbour.

    python -m benchmarks.bisecting [TOOL ...] [--trials N] [--more-work FRACTION]

Each trial has 64 commits. One of them, chosen at random, adds work to a Python loop, and two others
do not build. Every tool gets the same histories. The tools are `script`, for benchfleet with a
script that uses the lockstep helper; `asv`, for benchfleet with asv; and `asv-find`.
"""

import argparse
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchfleet_shared.git.command import OWN_IDENTITY
from benchmarks import planted
from benchmarks.neighbour import bursty_neighbour
from tests.support.programs import BIN, benchctl
from tests.support.repos import Repo

COMMITS = 64
TOOLS = ("script", "asv", "asv-find")
_BENCHMARK = """
import os
from pathlib import Path

CHECKOUT = os.environ.get("ASV_BUILD_DIR") or Path(__file__).parents[1]
STEPS = int(Path(CHECKOUT, "steps").read_text())

def time_loop():
    total = 0
    for n in range(STEPS): total += n % 7
"""
_SCRIPT = """
from benchfleet_lockstep import measure
from benchmarks.suite import time_loop

print("name,time(s)")
print(f"loop,{measure('loop', time_loop)}")
"""
_SUITES = """
version: 1
suites:
  script: {build: python -S build.py, run: python -S main.py, results: {}}
  asv:
    build: python -S build.py
    run: >-
      asv run --python=same --launch-method=forkserver --record-samples
      -a rounds=1 -a repeat=3 -a warmup_time=0 -a sample_time=0.005
    results: {format: asv}
"""
_ASV_CONFIG = planted.ASV_CONFIG | {"install_command": ["python {build_dir}/build.py"]}


def make_history(folder: Path, seed: int, more_work: float) -> tuple[Repo, list[str], str]:
    """Returns the repository, its commits from the good end on, and the culprit."""
    chance, repo = random.Random(seed), Repo(folder)
    culprit = chance.randint(1, COMMITS)
    # With its parent broken, the culprit could not be told from it.
    broken = chance.sample(sorted(set(range(1, COMMITS)) - {culprit - 1, culprit}), 2)
    repo.write(
        {"benchmarks/__init__.py": "", "benchmarks/suite.py": _BENCHMARK, "main.py": _SCRIPT}
    )
    repo.write({".benchfleet.yml": _SUITES, "asv.conf.json": json.dumps(_ASV_CONFIG)})
    commits = [
        repo.commit(
            {
                "steps": str(round(planted.STEPS * (1 + more_work * (number >= culprit)))),
                "build.py": f"raise SystemExit({int(number in broken)})  # {number}\n",
            }
        )
        for number in range(COMMITS + 1)
    ]
    return repo, commits, commits[culprit]


def named_by(tool: str, repo: Repo, good: str, bad: str) -> list[str]:
    """The commits that a tool blames, or the first characters of each."""
    if tool == "asv-find":
        subprocess.run(["asv", "machine", "--yes"], cwd=repo.path, capture_output=True, check=True)
        command = ["asv", "find", f"{good}..{bad}", "time_loop"]
        done = subprocess.run(command, cwd=repo.path, capture_output=True, text=True)
        # It crashes at a commit that does not build, which counts as naming none.
        assert "Traceback" not in done.stderr or "build.py" in done.stderr, done.stderr
        return re.findall(r"Greatest regression found: (\w+)", done.stdout)
    found = benchctl(
        "bisect", good, bad, f"--suite={tool}", "--budget=60s", "--json", cwd=repo.path
    ).json
    assert not found["failure"], found["failure"]
    others = {key: len(found[key]) for key in ("runs", "ranges", "drifts", "undecided", "skipped")}
    print(others, file=sys.stderr)
    return [each["commit"] for each in found["culprits"]]


def try_tool(tool: str, folder: Path, trials: int, more_work: float) -> None:
    outcomes, seconds = Counter[str](), []
    for seed in range(trials):
        repo, commits, culprit = make_history(folder / str(seed), seed, more_work)
        started = time.monotonic()
        with bursty_neighbour():
            named = named_by(tool, repo, commits[0], commits[-1])
        seconds.append(time.monotonic() - started)
        is_right = more_work and all(culprit.startswith(each) for each in named)
        outcome = "no commit" if not named else "right" if is_right else "wrong"
        outcomes[outcome] += 1
        print(f"{tool}, trial {seed}: {outcome} in {seconds[-1]:.0f} s", file=sys.stderr)
    print(f"{tool}: {dict(outcomes)} of {trials}, in {statistics.median(seconds):.0f} s each")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", nargs="*", metavar="TOOL", help=f"of {', '.join(TOOLS)}")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--more-work", type=float, default=0.05)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # asv keeps a file about the machine in the home folder.
        os.environ.update(OWN_IDENTITY, HOME=folder, PATH=f"{BIN}:{os.environ['PATH']}")
        for tool in arguments.tools or TOOLS:
            try_tool(tool, Path(folder, tool), arguments.trials, arguments.more_work)


if __name__ == "__main__":
    main()
