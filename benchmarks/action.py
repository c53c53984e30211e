"""How long the GitHub Action takes on a clean machine, for a real regression.

    python -m benchmarks.action CLONE [--no-suite-file]

CLONE is a clone of humanize. The pull request undoes the speed-up of its commit bde649f. The steps
of action.yml run against a fake GitHub, and install benchfleet from a package index.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from benchfleet_shared.git.command import OWN_IDENTITY
from tests.support.actions import FakeRunner
from tests.support.github import FakeGitHub
from tests.support.programs import BIN, benchctl
from tests.support.repos import Repo
from tests.support.waiting import run_command


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--no-suite-file", action="store_true", help="let the action work one out")
    arguments = parser.parse_args()
    os.environ.update(OWN_IDENTITY)
    folders = (each for each in os.environ["PATH"].split(os.pathsep) if each != str(BIN))
    clean = {"PATH": os.pathsep.join(folders), "PIP_NO_CACHE_DIR": "1"}
    with tempfile.TemporaryDirectory() as scratch, FakeGitHub() as github:
        folder = Path(scratch)
        run_command("git", "clone", "--quiet", arguments.clone, folder / "clone")
        repo = Repo(folder / "clone")
        repo.git("checkout", "--quiet", "-B", "main", "c3a124c")
        if not arguments.no_suite_file:
            benchctl("init", cwd=repo.path, env={"XDG_CACHE_HOME": str(folder / "own-cache")})
        remote = github.add_repository("acme/humanize", folder / "remote.git", source=repo.path)
        remote.push("main", repo.commit())
        repo.git("revert", "--no-edit", "bde649f")
        head = repo.git("rev-parse", "HEAD")

        runner = FakeRunner(folder, github, remote, installs=True)
        token = github.accounts.issue_to_workflow().secret
        started = time.monotonic()
        job = runner.run(remote.open_pull(head), token, sha=head, env=clean)
        seconds = time.monotonic() - started
        print(job.log, file=sys.stderr)
        print(job.outputs["headline"])
        print(f"Exit code {job.code}, {len(remote.comments(1))} comment, {seconds:.0f} s.")


if __name__ == "__main__":
    main()
