"""Runs jobs on a fleet of real processes while breaking it, then checks that nothing was lost.

python -m benchmarks.faults [--seed N] [--jobs 2000]

It needs PostgreSQL's programs, nginx, and root, to mount a small file system for the blobs.
"""

import argparse
import os
import re
import secrets
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchfleet_shared.git.command import OWN_IDENTITY
from tests.faults import campaign
from tests.faults.checks import violations
from tests.faults.cluster import OLD_RELEASE
from tests.faults.plan import Wave
from tests.faults.volume import CAN_MOUNT
from tests.support.services import HAS_POSTGRES, NGINX

COORDINATORS, AGENTS = 3, 4


def tally(title: str, counts: Counter[str]) -> None:
    print(f"{counts.total()} {title}")
    for name, count in counts.most_common():
        print(f"  {count:5} {name}")


def show_figures(outcome: campaign.CampaignResult) -> None:
    evidence, db = outcome.evidence, outcome.evidence.db
    tally("faults while work was under way", outcome.faults)
    tally("runs", Counter(str(run.state) for run in db.runs))
    tally("jobs", Counter(str(job.state) for job in db.jobs))
    causes = (re.split(r"[;:]| from ", each.lost_because)[0] for each in db.attempts)
    tally("attempts", Counter(re.sub(r"agent-\d+", "lost: its agent", e) or "kept" for e in causes))
    if old := {each.id for each in db.agents if each.name in outcome.old_agents}:
        count = sum(attempt.agent_id in old for _, _, attempt in evidence.concluded())
        print(f"{count} jobs were finished by an agent of release {OLD_RELEASE}")
    else:
        print(f"no agent was of release {OLD_RELEASE}, since this clone lacks that commit")
    print(f"the most attempts at one job: {max(each.number for each in db.attempts)}")
    print(f"{len(evidence.pulls)} pull requests, {len(db.rounds)} rounds, {len(db.points)} points")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seed", type=int, default=secrets.randbelow(1_000_000))
    parser.add_argument("--jobs", type=int, default=2000)
    options = parser.parse_args()
    if not (CAN_MOUNT and HAS_POSTGRES and NGINX):
        parser.error("it needs root, PostgreSQL and nginx; install both, and run it with sudo")
    os.environ.update(OWN_IDENTITY)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that all is cleared away.
    folder, started = Path(tempfile.mkdtemp(prefix="faults-")), time.monotonic()
    print(f"seed {options.seed}; the logs are in {folder}, and stay if a check fails", flush=True)

    def on_wave(number: int, wave: Wave) -> None:
        elapsed = time.monotonic() - started
        print(f"{elapsed:4.0f} s  wave {number}: {', '.join(wave.faults)}", file=sys.stderr)

    outcome = campaign.run(folder, options.seed, options.jobs, COORDINATORS, AGENTS, on_wave)
    show_figures(outcome)
    found = violations(outcome.evidence)
    print(*found, f"{len(found)} violations, in {time.monotonic() - started:.0f} s", sep="\n")
    if not found:
        shutil.rmtree(folder)
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
