"""Notices when a force push takes measured commits off a branch, or puts them back."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlmodel import Session

from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.store import series


class MovedCommit(NamedTuple):
    """A measured commit that has left its branch, or returned to it."""

    branch: str
    sha: str
    on_branch: bool


def find_moved(
    membership: Mapping[str, set[tuple[str, bool]]], git: GitRepository
) -> list[MovedCommit]:
    """The commits of which `series.branch_membership` and git disagree.

    A deleted branch keeps its history as it was.
    """
    moved = []
    tips = git.tips()
    for branch in membership.keys() & tips.keys():
        reachable = git.reachable({sha for sha, _ in membership[branch]}, tips[branch])
        moved += [
            MovedCommit(branch, sha, sha in reachable)
            for sha, was_on_branch in membership[branch]
            if was_on_branch != (sha in reachable)
        ]
    return moved


def store_moved(session: Session, repository_id: str, moved: Collection[MovedCommit]) -> None:
    """Hide the points of commits that left their branch, and show those that returned."""
    for commit in moved:
        series.set_on_branch(session, repository_id, commit.branch, commit.sha, commit.on_branch)
    for branch in {commit.branch for commit in moved}:
        series.note_changed_branch(session, repository_id, branch)
