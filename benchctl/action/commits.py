"""Fetches the commits of a change into the runner's checkout, which is usually shallow."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from benchctl.action.events import Change, MergeGroup, PullRequest
from benchctl.local.repository import LocalRepository
from benchfleet_shared.errors import InputError, UnavailableError
from benchfleet_shared.git.command import (
    Git,
    GitError,
    is_sha,
    setting_environment,
    token_environment,
)
from benchfleet_shared.v1.control_pb2 import Commit

_FETCH_SECONDS = 900
_DEEPENINGS = ("--deepen=16", "--deepen=128", "--deepen=1024", "--unshallow")
_FETCHED = "refs/benchfleet/fetched"


@dataclass(frozen=True)
class Commits:
    """The commits of a change, all of which the checkout has."""

    head: Commit
    base: Commit
    target: Commit | None = None
    """The tip of the branch that head is to be merged into, whose suite file sets the rules."""


def find_repository() -> LocalRepository:
    """The checkout that holds the current folder."""
    root = next((e for e in (Path.cwd(), *Path.cwd().parents) if (e / ".git").exists()), None)
    if root is None:
        raise InputError("there is no checkout; put `actions/checkout` before this step")
    # In a `container` job the runner's user owns the checkout, so git would refuse it.
    os.environ.update(setting_environment("safe.directory", str(root)))
    return LocalRepository.containing(Path())


class Checkout:
    """The repository in the runner's workspace."""

    def __init__(self, repository: LocalRepository, server_url: str, token: str) -> None:
        self.repository = repository
        self.credentials = token_environment(f"{server_url}/", token)
        git = replace(repository.git, timeout_seconds=_FETCH_SECONDS)
        url = git.text_or_none("remote", "get-url", "origin") or ""
        # actions/checkout usually leaves a token in place, and GitHub refuses a second one.
        has_token = url and git.text_or_none("config", "--get-urlmatch", "http.extraheader", url)
        if url.startswith(f"{server_url}/") and not has_token:
            git = replace(git, env={**git.env, **self.credentials})
        self._git: Git = git
        self._url = url

    def committed_file(self, sha: str, path: str, max_bytes: int) -> bytes | None:
        return self._git.file(sha, path, max_bytes)

    def commits_of(self, change: Change, base_ref: str) -> Commits | None:
        """None if there is nothing to compare. A `base_ref` replaces the event's base."""
        if change.head is None:
            return None
        named = Commit(sha=self._fetch(base_ref), ref=base_ref) if base_ref else None
        if isinstance(change, PullRequest):
            return self._of_pull_request(change, named)
        head = Commit(sha=self._fetch(change.head))
        if isinstance(change, MergeGroup):
            head.ref = "merge queue"
            target = Commit(sha=self._fetch(change.base))
            return Commits(head, named or target, target)
        base = named or self._before_push(head.sha, change.before) or self._parent(head.sha)
        return Commits(head, base) if base else None

    def _of_pull_request(self, pull: PullRequest, named: Commit | None) -> Commits:
        head = Commit(sha=self._fetch(pull.head), ref=f"pull request {pull.number}")
        target = Commit(sha=self._fetch(f"refs/heads/{pull.base_branch}"), ref=pull.base_branch)
        if named:
            return Commits(head, named, target)
        base = self._merge_base(head.sha, target.sha)
        if base == head.sha:  # It has been merged since the event.
            target.sha = self._fetch(pull.base)
            base = self._merge_base(head.sha, target.sha)
        if base is None:
            raise InputError(f"head shares no history with {target.ref}; set the input `base`")
        ref = target.ref if base == target.sha else f"merge base with {target.ref}"
        return Commits(head, Commit(sha=base, ref=ref), target)

    def _before_push(self, head: str, before: str | None) -> Commit | None:
        """None after a force push, when what the branch held says nothing of this change."""
        if before is None:
            return None
        try:
            self._fetch(before)
        except UnavailableError:
            return None  # The commit is gone.
        is_ancestor = before != head and self._merge_base(head, before) == before
        return Commit(sha=before, ref="before the push") if is_ancestor else None

    def _parent(self, head: str) -> Commit | None:
        if head in self._shallow_ends():
            self._run_fetch(["--deepen=1"], head)
        parent = self._git.commit(f"{head}^")
        return Commit(sha=parent, ref="head's parent") if parent else None

    def _merge_base(self, one: str, other: str) -> str | None:
        """Fetch more history until no better merge base can lie beyond its end."""
        for deepening in _DEEPENINGS:
            base = self._git.ask("merge-base", one, other)
            after_base = self._git.text("rev-list", one, other, *([f"^{base}"] if base else []))
            if self._shallow_ends().isdisjoint(after_base.split()):
                return base
            self._run_fetch([deepening], one, other)
        return self._git.ask("merge-base", one, other)

    def _fetch(self, ref: str) -> str:
        """Return the commit of a SHA, or of a branch or tag as origin has it now."""
        if is_sha(ref) and self._git.commit(ref):
            return ref
        if not (
            is_sha(ref) or self._git.text_or_none("check-ref-format", "--allow-onelevel", ref) == ""
        ):
            raise InputError(f"{ref!r} is not a branch, a tag or a full SHA; give one of those")
        # A depth would make a whole clone shallow.
        self._run_fetch(["--depth=1"] if self._shallow_ends() else [], f"+{ref}:{_FETCHED}")
        return self.repository.resolve(_FETCHED)

    def _shallow_ends(self) -> set[str]:
        """The commits whose parents have not been fetched."""
        path = self.repository.path_in_git_dir("shallow")
        return set(path.read_text().split()) if path.exists() else set()

    def _run_fetch(self, options: list[str], *refspecs: str) -> None:
        options = ["--progress", "--no-tags", "--no-recurse-submodules", *options]
        try:
            self._git.transfer(self._url, "fetch", *options, "--", "origin", *refspecs)
        except GitError as error:
            raise UnavailableError(
                f"cannot fetch from origin: {error}; check the name, and that the job has the "
                "permission `contents: read`"
            ) from error
