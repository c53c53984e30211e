"""Fetches what a job needs into the agent's git mirrors."""

import os
import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchfleet_agent.errors import InterruptedAttemptError
from benchfleet_shared.git.command import Git, GitError, SilentHostError, is_local
from benchfleet_shared.git.mirror import Mirror

_FETCH_RETRY_SECONDS = 2
_TO_BE_WHOLE = "benchfleet-needs-every-file"


@dataclass(frozen=True)
class Wanted:
    """What a job reads from a repository, beside the commits and trees of its whole history."""

    commits: Sequence[str]
    """It reads their files."""
    branch: str | None = None
    """It reads the files of every commit of this branch, if there is one."""
    default_submodules: bool = False
    """It reads the default branch's .gitmodules."""


def fetch(url: str, wanted: Wanted, mirrors: Git, *, whole: bool) -> Mirror:
    """Fetch what the mirror lacks. With `whole`, that is every file of every commit."""
    mirror = Mirror(url, mirrors)
    # A local clone links the objects, and so costs nothing.
    partial = not (whole or is_local(url) or (mirror.path / _TO_BE_WHOLE).exists())
    try:
        try:
            _bring(mirror, wanted, partial)
        except SilentHostError:
            raise
        except GitError:
            # Otherwise a brief outage would use up all the job's attempts within a second.
            time.sleep(_FETCH_RETRY_SECONDS)
            _bring(mirror, wanted, partial)
    except GitError as error:
        remedy = (
            "check that host, or raise the agent's --git-timeout"
            if isinstance(error, SilentHostError)
            else "check that the commit is pushed and that the agent may read it"
        )
        raise InterruptedAttemptError(f"cannot fetch from {url}: {error}; {remedy}") from error
    os.utime(mirror.path)  # For `changed_at`, and since the least recently used is evicted first.
    return mirror


def mark_to_be_whole(mirror_paths: Iterable[Path]) -> None:
    """Make the next fetch into each of these mirrors bring every file."""
    for path in mirror_paths:
        (path / _TO_BE_WHOLE).touch()


def _bring(mirror: Mirror, wanted: Wanted, partial: bool) -> None:
    if mirror.is_partial and not partial:
        mirror.clone()
    missing = None if wanted.branch else _missing_files(mirror, wanted)
    if missing is None:
        _bring_commits(mirror, wanted, partial)
        missing = _missing_files(mirror, wanted)
    if missing is None or (missing and not mirror.is_partial):
        # It is damaged, or is a copy of a clone that has since fetched more.
        mirror.clone(partial=partial)
        _bring_commits(mirror, wanted, partial)
        missing = _missing_files(mirror, wanted)
    if missing and mirror.is_partial:
        _bring_files(mirror, wanted, missing)


def _bring_files(mirror: Mirror, wanted: Wanted, missing: list[str]) -> None:
    try:
        mirror.fetch_objects(missing)
    except GitError as error:
        # Some hosts leave files out, and then refuse to send them one by one.
        if not re.search("unadvertised object|not our ref", error.output):
            raise
        mirror.clone()
        _bring_commits(mirror, wanted, partial=False)


def _bring_commits(mirror: Mirror, wanted: Wanted, partial: bool) -> None:
    mirror.update(partial=partial)
    if strays := {sha for sha in wanted.commits if not _has(mirror, sha)}:
        mirror.fetch(*(f"{sha}:refs/fetched/{sha}" for sha in strays))


def _has(mirror: Mirror, sha: str) -> bool:
    return mirror.git.text_or_none("cat-file", "-e", sha) is not None


def _missing_files(mirror: Mirror, wanted: Wanted) -> list[str] | None:
    """The ids of the wanted files that the mirror lacks. None if it lacks a commit."""
    git = mirror.git
    if not mirror.exists():
        return None
    try:
        missing = git.missing_objects("--no-walk", *wanted.commits)
        if wanted.branch and (tip := git.commit(f"refs/heads/{wanted.branch}")):
            missing += git.missing_objects(tip)
    except GitError:
        return None
    if set(missing) & set(wanted.commits):
        return None
    if wanted.default_submodules and mirror.is_partial:
        entry = git.text_or_none("ls-tree", "HEAD", ".gitmodules") or ""
        missing += [each for each in entry.split()[2:3] if not _has(mirror, each)]
    return missing
