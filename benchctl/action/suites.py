"""Chooses the suite file with which the runner measures a change."""

import contextlib
from typing import NamedTuple

from benchctl.action.commits import Commits
from benchctl.local.repository import LocalRepository
from benchctl.scaffold.initialise import draft_project, try_drafts
from benchctl.scaffold.rendering import render
from benchfleet_shared.errors import InputError, NotFoundError
from benchfleet_shared.git.command import GitError
from benchfleet_shared.model.limits import MAX_SUITE_FILE_BYTES, SUITE_FILE
from benchfleet_shared.suite.load import load_suite_file
from benchfleet_shared.suite.pull_requests import with_head_commands


class ChosenFile(NamedTuple):
    """A suite file, and what the report should say about where it came from."""

    data: bytes
    caveat: str = ""


def choose_file(repository: LocalRepository, commits: Commits) -> ChosenFile:
    head = _committed(repository, commits.head.sha)
    target = _committed(repository, commits.target.sha) if commits.target else None
    # A change that mends the target's broken file counts as adding the first one.
    if head and target and head != target and _is_valid(target):
        return _combined(target, head)
    if data := head or target:
        return ChosenFile(data)
    with contextlib.suppress(FileNotFoundError):
        return ChosenFile((repository.root / SUITE_FILE).read_bytes())
    return _drafted(repository)


def _is_valid(data: bytes) -> bool:
    try:
        load_suite_file(data)
    except InputError:
        return False
    return True


def _combined(target: bytes, head: bytes) -> ChosenFile:
    proposed = load_suite_file(head).suites
    data = with_head_commands(target, head)
    used = load_suite_file(data, f"the target branch's {SUITE_FILE}, with head's commands").suites
    if all(used[name] == suite for name, suite in proposed.items()):
        return ChosenFile(data)
    return ChosenFile(
        data,
        f"Head's {SUITE_FILE} differs from the target branch's. Only head's commands were used; "
        "its other keys apply after the merge.",
    )


def _committed(repository: LocalRepository, sha: str) -> bytes | None:
    with contextlib.suppress(GitError):
        blob = f"{sha}:{SUITE_FILE}"
        return repository.git.run("cat-file", "blob", blob, max_bytes=MAX_SUITE_FILE_BYTES)
    return None


def _drafted(repository: LocalRepository) -> ChosenFile:
    try:
        drafts = draft_project(repository, None, may_install=True)
    except NotFoundError as error:
        raise NotFoundError(
            f"there is no {SUITE_FILE}, and benchfleet found no benchmarks; set the input "
            "`command`, or write the file with `benchctl init`"
        ) from error
    text = render([each.draft for each in try_drafts(drafts, repository)])
    return ChosenFile(
        text.encode(),
        f"There is no {SUITE_FILE}, so this used the one that `benchctl init` would write.",
    )
