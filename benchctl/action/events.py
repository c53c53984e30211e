"""Reads the event that started the workflow."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import AliasPath, BaseModel, Field, ValidationError

from benchfleet_shared.errors import InputError

Sha = Annotated[str, Field(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$")]


@dataclass(frozen=True)
class PullRequest:
    """A pull request at one commit."""

    number: int
    head: str
    base_branch: str
    base: str
    """A commit of the base branch. It may be far behind the branch's tip."""
    is_fork: bool


@dataclass(frozen=True)
class MergeGroup:
    """A commit that a merge queue intends to merge."""

    head: str
    base: str


@dataclass(frozen=True)
class Push:
    """A new commit of a branch. A schedule or a manual start is a push with no `before`."""

    head: str | None
    """None if the push deleted the branch."""
    before: str | None = None


Change = PullRequest | MergeGroup | Push


class _Repository(BaseModel):
    id: int


class _Branch(BaseModel):
    ref: str
    sha: Sha
    repo: _Repository | None = None


class PullRequestPayload(BaseModel):
    """A pull request, in an event or in an answer of the API."""

    number: int
    head: _Branch
    base: _Branch

    def to_change(self) -> PullRequest:
        is_fork = self.head.repo is None or self.head.repo != self.base.repo
        return PullRequest(self.number, self.head.sha, self.base.ref, self.base.sha, is_fork)


class WorkflowRun(BaseModel):
    """The run of another workflow, whose end started this one."""

    id: int
    event: str
    conclusion: str | None = None
    head_sha: Sha
    head_repository: _Repository | None = None


class _Payload(BaseModel):
    pull_request: PullRequestPayload | None = None
    workflow_run: WorkflowRun | None = None
    group_head: Sha | None = Field(None, validation_alias=AliasPath("merge_group", "head_sha"))
    group_base: Sha | None = Field(None, validation_alias=AliasPath("merge_group", "base_sha"))
    before: Sha | None = None
    deleted: bool = False


def change_of(event_name: str, payload: bytes, sha: str) -> Change:
    """What the event asks to have measured. `sha` is the commit that the workflow runs for."""
    event = _read(payload)
    if event.pull_request:
        pull = event.pull_request.to_change()
        if pull.is_fork and event_name != "pull_request":
            raise InputError(
                f"on {event_name}, a fork's code could use this repository's secrets; "
                "start the workflow on pull_request, and comment from a second one"
            )
        return pull
    if event.group_head and event.group_base:
        return MergeGroup(event.group_head, event.group_base)
    if event_name == "push":
        # Not the payload's `after`, which for an annotated tag is no commit.
        is_new = not (event.before or "").strip("0")
        return Push(None if event.deleted else sha, None if is_new else event.before)
    if event_name not in ("schedule", "workflow_dispatch", "repository_dispatch", "release"):
        raise InputError(
            f"a {event_name} event names no change to measure; "
            "start the workflow on pull_request, merge_group, push or workflow_dispatch"
        )
    return Push(sha)


def earlier_workflow(payload: bytes) -> WorkflowRun | None:
    return _read(payload).workflow_run


def _read(payload: bytes) -> _Payload:
    try:
        return _Payload.model_validate_json(payload)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(f"cannot read the event's payload at {place!r}: {first['msg']}") from error
