"""Chooses the suite file with which the runner measures a change."""

import contextlib
from typing import NamedTuple

from benchctl.action.commits import Checkout, Commits
from benchctl.local.repository import LocalRepository
from benchctl.scaffold.initialise import draft_project, try_drafts
from benchctl.scaffold.rendering import render
from benchfleet_shared.errors import InputError, NotFoundError
from benchfleet_shared.model.limits import MAX_SUITE_FILE_BYTES, SUITE_FILE
from benchfleet_shared.suite.load import load_suite_file
from benchfleet_shared.suite.pull_requests import with_head_commands


class ChosenFile(NamedTuple):
    """A suite file, and what the report should say about where it came from."""

    data: bytes
    caveat: str = ""


def choose_file(checkout: Checkout, commits: Commits) -> ChosenFile:
    head, base, target = (
        checkout.committed_file(each.sha, SUITE_FILE, MAX_SUITE_FILE_BYTES) if each else None
        for each in (commits.head, commits.base, commits.target)
    )
    # A change that mends the target's broken file counts as adding the first one.
    if head and target and head != target and _is_valid(target):
        combined = _combined(target, head)
        return ChosenFile(combined.data) if head == base else combined
    if head:
        return ChosenFile(head)
    if target:
        return ChosenFile(
            target,
            f"Head has no {SUITE_FILE}, so this used the target branch's. "
            "If head lacks the benchmarks too, merge that branch or rebase onto it.",
        )
    with contextlib.suppress(FileNotFoundError):
        return ChosenFile((checkout.repository.root / SUITE_FILE).read_bytes())
    return _drafted(checkout.repository)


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
