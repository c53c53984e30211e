"""A suite's `triggers` section, and whether an event passes its filters."""

import re
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import regex
from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, model_validator

from benchfleet_shared.errors import InputError
from benchfleet_shared.suite.fields import OneOrMany, Pattern, Section, Text, matching

DEFAULT_COMMAND = "/benchmark"
COMMAND_WORD = r"[/!][\w-]{1,40}"
Texts = Annotated[tuple[Text, ...], OneOrMany]
Login = Annotated[str, matching(r"[\w.-]+(/[\w.-]+)?", "a login on the forge, without its @")]
Logins = Annotated[tuple[Login, ...], OneOrMany]


class PullRequestTrigger(Section):
    """The `pull-request` trigger, with its filters."""

    branches: Texts = ()
    paths: Texts = ()
    labels: Texts = ()
    drafts: bool = False
    approval: Literal["forks", "always", "never"] = "forks"

    def skip_reason(
        self, branch: str, labels: Collection[str], draft: bool, changed: Iterable[str]
    ) -> str | None:
        """Why this pull request does not start the suite; None if it does."""
        if self.branches and not selects(self.branches, branch):
            return f"{branch} is not among its `branches`"
        if draft and not self.drafts:
            return "the pull request is a draft"
        if self.labels and not {e.casefold() for e in self.labels} & {e.casefold() for e in labels}:
            return "the pull request has none of its `labels`"
        return _paths_skip_reason(self.paths, changed)


class BranchTrigger(Section):
    """The `push` or `merge-queue` trigger, with its filters."""

    branches: Texts = ()
    paths: Texts = ()

    def skip_reason(self, branch: str, default: str, changed: Iterable[str]) -> str | None:
        """Why this change to a branch does not start the suite; None if it does."""
        if not (selects(self.branches, branch) if self.branches else branch == default):
            return f"{branch} is not among its `branches`"
        return _paths_skip_reason(self.paths, changed)


class CommentTrigger(Section):
    """The `comment` trigger: a command in a pull request, and who may give it."""

    command: Annotated[str, matching(COMMAND_WORD, "a word that starts with / or !")] = (
        DEFAULT_COMMAND
    )
    allow: Logins | None = None


class WorkflowTrigger(Section):
    """The `workflow` trigger: a GitHub Actions workflow whose success starts the suite."""

    name: Text
    title: Pattern | None = None

    def inputs_from(self, title: str) -> dict[str, str] | None:
        """The named groups that the `title` pattern captures; None if it does not match."""
        try:
            match = regex.search(self.title or "", title, timeout=1)
        except TimeoutError as error:
            raise InputError(
                "the workflow's `title` pattern takes too long; simplify it"
            ) from error
        return {k: v for k, v in match.groupdict().items() if v is not None} if match else None


def next_firing(cron: str, after: datetime) -> datetime:
    return next(CronSim(cron, after.astimezone(UTC)))


def _cron(text: str) -> str:
    example = 'five fields, as in "17 10 * * 1" for Mondays at 10:17 UTC'
    if len(text.split()) != 5:
        raise ValueError(f"{text!r} is not a cron schedule; give {example}")
    try:
        next_firing(text, datetime.now(UTC))
    except (CronSimError, StopIteration) as error:
        cause = str(error).lower() or "it never fires"
        raise ValueError(f"{text!r} is not a cron schedule ({cause}); give {example}") from error
    return " ".join(text.split())


class Triggers(Section):
    """The `triggers` section: the events that start a suite."""

    pull_request: PullRequestTrigger | None = None
    comment: CommentTrigger | None = None
    merge_queue: BranchTrigger | None = None
    push: BranchTrigger | None = None
    workflow: WorkflowTrigger | None = None
    schedule: Annotated[tuple[Annotated[str, AfterValidator(_cron)], ...], OneOrMany] = ()

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, value: Any) -> Any:
        """Expand short forms: a bare name turns a trigger on, and `false` turns it off.

        `pull-request` turns `comment` on too.
        """
        if isinstance(value, str | list):
            value = dict.fromkeys(map(str, [value] if isinstance(value, str) else value))
        if not isinstance(value, dict):
            return value
        words: dict[Any, Any] = {None: {}, "true": {}, "false": None}
        full = {k: v if isinstance(v, dict | list) else words.get(v, v) for k, v in value.items()}
        return {"comment": {}} | full if full.get("pull-request") is not None else full


DEFAULT_TRIGGERS = Triggers.model_validate(["pull-request", "merge-queue"])


def selects(patterns: Iterable[str], name: str) -> bool:
    """Whether the patterns select a name.

    As in GitHub Actions, `*` stops at a slash, `**` does not, and a later `!` pattern excludes.
    """
    patterns = list(patterns)
    selected = all(pattern.startswith("!") for pattern in patterns)
    for pattern in patterns:
        if _matches(pattern.removeprefix("!"), name):
            selected = not pattern.startswith("!")
    return selected


def _matches(pattern: str, name: str) -> bool:
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    parts = re.split(r"(\*\*/|\*\*|\*|\?)", f"{pattern}**" if pattern.endswith("/") else pattern)
    expression = "".join(wildcards.get(part) or re.escape(part) for part in parts)
    try:
        return regex.fullmatch(expression, name, regex.DOTALL, timeout=1) is not None
    except TimeoutError as error:
        raise InputError(f"the pattern {pattern} takes too long; use fewer wildcards") from error


def _paths_skip_reason(paths: Collection[str], changed: Iterable[str]) -> str | None:
    if paths and not any(selects(paths, path) for path in changed):
        return "no changed file is among its `paths`"
    return None
