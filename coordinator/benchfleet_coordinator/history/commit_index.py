"""The commits of a branch with their dates and depths, read from git once for a whole import."""

import bisect
import itertools
from collections import Counter, deque
from collections.abc import Mapping

from benchfleet_coordinator.git.repository import DatedCommit, GitRepository

_SHORTEST_SHA = 7


class CommitIndex:
    """A branch's tip and its ancestors, for looking up a commit by its SHA or by a time."""

    def __init__(self, tip: str | None, commits: Mapping[str, DatedCommit]) -> None:
        """`commits` has each one after its parents."""
        self.tip = tip
        self.dates = {sha: commit.time for sha, commit in commits.items()}
        self.depths = _depths(commits)
        self._shas = list(commits)
        self._by_prefix = {sha[:_SHORTEST_SHA]: sha for sha in commits}
        self._rising_dates = list(itertools.accumulate(self.dates.values(), max))

    def named(self, commit: str) -> str | None:
        """The full SHA, if the branch has a commit with this whole or shortened one."""
        sha = commit if commit in self.dates else self._by_prefix.get(commit[:_SHORTEST_SHA])
        return sha if sha and sha.startswith(commit) else None

    def at(self, seconds: int) -> str | None:
        """The commit that the branch had at that Unix time."""
        made = bisect.bisect(self._rising_dates, seconds)
        return self._shas[made - 1] if made else None


_recent: deque[CommitIndex] = deque(maxlen=2)
"""A tip's SHA determines all of its history, so these cannot go stale."""


def index_of(git: GitRepository, tip: str | None) -> CommitIndex:
    if tip is None:
        return CommitIndex(None, {})
    if index := next((each for each in list(_recent) if each.tip == tip), None):
        return index
    _recent.append(index := CommitIndex(tip, git.ancestry(tip)))
    return index


def _depths(commits: Mapping[str, DatedCommit]) -> dict[str, int]:
    """How many commits lead up to each one, itself included, as `git rev-list --count` says.

    That is its position in the list, less the earlier commits that are not its ancestors. Those
    are kept as bits, the nearest lowest, so the number is small unless an old branch is unmerged.
    """
    children = Counter(parent for commit in commits.values() for parent in commit.parents)
    awaiting_children: dict[str, tuple[int, int]] = {}
    depths = {}
    for position, (sha, commit) in enumerate(commits.items()):
        unrelated = -1 if commit.parents else (1 << position) - 1
        for parent in commit.parents:
            its_position, its_unrelated = awaiting_children[parent]
            distance = position - its_position
            unrelated &= its_unrelated << distance | (1 << distance - 1) - 1
            children[parent] -= 1
            if not children[parent]:
                del awaiting_children[parent]
        awaiting_children[sha] = position, unrelated
        depths[sha] = position + 1 - unrelated.bit_count()
    return depths
