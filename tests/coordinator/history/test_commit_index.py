"""The depths of all of a branch's commits, from one listing."""

import random
import subprocess

from benchfleet_coordinator.git.repository import DatedCommit
from benchfleet_coordinator.history.commit_index import CommitIndex


def test_each_depth_is_what_git_counts_through_merges_and_several_roots(repo):
    rng = random.Random(0)
    script = ""
    for number in range(1, 41):
        parents = rng.sample(range(1, number), min(number - 1, rng.choice([0, 1, 1, 2, 3])))
        script += f"commit refs/heads/b{number}\nmark :{number}\n"
        script += f"committer A <a@example.com> {10**9 + rng.randrange(999)} +0000\ndata 0\n"
        script += "".join(f"{'merge' if n else 'from'} :{e}\n" for n, e in enumerate(parents))
    subprocess.run(["git", "fast-import"], input=script.encode(), cwd=repo.path, check=True)
    listing = repo.git("rev-list", "--date-order", "--reverse", "--parents", "--all")
    commits = {sha: DatedCommit(0, rest) for sha, *rest in map(str.split, listing.splitlines())}

    counted = {sha: int(repo.git("rev-list", "--count", sha)) for sha in commits}
    assert CommitIndex(None, commits).depths == counted
