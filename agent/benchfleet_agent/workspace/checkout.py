"""Checks a commit out of the agent's mirrors, with its submodules."""

import dataclasses
import time
from collections.abc import Sequence
from pathlib import Path

from benchfleet_agent.endings import InterruptedAttemptError, JobFailedError
from benchfleet_shared.git import Git, GitError, Mirror, is_local
from benchfleet_shared.submodules import submodules_at

_FETCH_RETRY_SECONDS = 2


def check_out(mirror: Mirror, commit: str, directory: Path, mirrors: Git) -> None:
    """The mirror has the commit already; submodules are fetched as they are met."""
    _check_out(mirror, mirror.url, commit, directory, mirrors)


def _check_out(mirror: Mirror, url: str, commit: str, directory: Path, mirrors: Git) -> None:
    git = dataclasses.replace(mirrors, directory=directory)
    try:
        # Shared: the checkout borrows the mirror's objects, and so costs no more than its files.
        options = ["--quiet", "--shared", "--no-checkout", "--template="]
        mirrors.run("clone", *options, "--", mirror.path, directory)
        git.run("config", "remote.origin.url", url)
        if (mirror.path / "shallow").exists():
            # git cannot share a shallow mirror, and copies only what its branches hold.
            git.run("fetch", "--quiet", "--update-shallow", "--", mirror.path, commit)
        git.run("checkout", "--quiet", "--detach", commit)
        # git succeeds even when it could not read a file's content, as in a partial clone.
        if missing := git.records("ls-files", "--deleted", "-z"):
            raise GitError(f"the repository lacks the content of {missing[0]}; use a full clone")
    except GitError as error:
        raise JobFailedError(f"cannot check out {commit[:10]} of {url}: {error}") from error
    if not (directory / ".gitmodules").exists():
        return
    for submodule in submodules_at(git, commit, url):
        # A snapshot of a working tree carries its submodules' commits with it.
        source = mirror
        if not mirror.git.commit(submodule.commit):
            if is_local(submodule.url) and not is_local(url):
                raise JobFailedError(
                    f"submodule {submodule.path} points at a path on the agent; give it a URL"
                )
            source = fetch(submodule.url, [submodule.commit], mirrors)
        _check_out(source, submodule.url, submodule.commit, directory / submodule.path, mirrors)


def fetch(url: str, commits: Sequence[str], mirrors: Git) -> Mirror:
    mirror = Mirror(url, mirrors)
    try:
        try:
            mirror.ensure(commits)
        except GitError:
            # Or a moment's outage would use up all the job's attempts within a second.
            time.sleep(_FETCH_RETRY_SECONDS)
            mirror.ensure(commits)
    except GitError as error:
        raise InterruptedAttemptError(
            f"cannot fetch from {url}: {error}; "
            "check that the commit is pushed and that the agent may read it"
        ) from error
    return mirror
