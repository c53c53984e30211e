"""The little that we read of GitHub's JSON, in webhooks and in REST answers alike.

Only what identifies a thing is required. A missing field reads as its most cautious value.
"""

import re
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    AliasPath,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic_core import PydanticUseDefault

from benchfleet_shared.errors import InputError
from benchfleet_shared.git.command import is_sha

NO_COMMIT = "0" * 40


def _checked_sha(text: str) -> str:
    if not is_sha(text):
        raise ValueError("expected a commit's full SHA, in hex")
    return text


def _default_if_null(value: object) -> object:
    if value is None:
        raise PydanticUseDefault
    return value


def _name_of(label: object) -> object:
    return label.get("name") if isinstance(label, dict) else label


def _now() -> datetime:
    return datetime.now(UTC)


_NULLABLE = BeforeValidator(_default_if_null)

Sha = Annotated[str, AfterValidator(_checked_sha)]
Id = Annotated[int, Field(ge=0, lt=2**63)]
Number = Annotated[int, Field(gt=0, lt=2**31)]
Text = Annotated[str, _NULLABLE]
Label = Annotated[str, BeforeValidator(_name_of)]
Time = Annotated[datetime, AfterValidator(lambda time: time.replace(tzinfo=time.tzinfo or UTC))]


class Payload(BaseModel):
    """The base of the models of GitHub's JSON."""

    model_config = ConfigDict(frozen=True, extra="ignore", validate_by_name=True, defer_build=True)


class UserPayload(Payload):
    """A user or a bot."""

    login: str
    type: Text = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot" or self.login.endswith("[bot]")


GHOST = UserPayload(login="ghost")
"""GitHub's stand-in for a deleted account."""


class RepositoryPayload(Payload):
    """A repository."""

    id: Id
    full_name: str
    # Empty where GitHub abridges a repository, as it does a workflow run's.
    default_branch: Text = ""
    clone_url: Text = ""
    html_url: Text = ""


def _is_fork(head: RepositoryPayload | None, base: RepositoryPayload | None) -> bool:
    """Whether head is in another repository. One that we cannot see counts as another."""
    if head is None or base is None:
        return True
    return (head.id, head.full_name.lower()) != (base.id, base.full_name.lower())


class BranchPayload(Payload):
    """One end of a pull request."""

    ref: str
    sha: Sha
    repo: RepositoryPayload | None = None


class PullRequestPayload(Payload):
    """A pull request."""

    number: Number
    state: Text = "open"
    draft: Annotated[bool, _NULLABLE] = False
    title: Text = ""
    updated_at: Time = Field(default_factory=_now)
    labels: Annotated[tuple[Label, ...], _NULLABLE] = ()
    user: Annotated[UserPayload, _NULLABLE] = GHOST
    head: BranchPayload
    base: BranchPayload
    merge_commit_sha: Text | None = None
    """While the pull request is open, this is only a trial merge."""

    @property
    def is_fork(self) -> bool:
        return _is_fork(self.head.repo, self.base.repo)


class CommentPayload(Payload):
    """A comment on an issue, a pull request or a commit."""

    id: Id
    body: Text = ""
    user: Annotated[UserPayload, _NULLABLE] = GHOST
    created_at: Time = Field(default_factory=_now)
    updated_at: Time = Field(default_factory=_now)


class _Event(Payload):
    repository: RepositoryPayload
    sender: Annotated[UserPayload, _NULLABLE] = GHOST


class PullRequestEvent(_Event):
    """The `pull_request` webhook."""

    action: str
    pull_request: PullRequestPayload
    label: Label | None = None
    """The label that was added or removed."""

    @model_validator(mode="before")
    @classmethod
    def _base_is_in_the_repository(cls, fields: Any) -> Any:
        match fields:
            case {"repository": repository, "pull_request": {"base": dict(base)} as pull}:
                return fields | {"pull_request": {**pull, "base": {"repo": repository} | base}}
        return fields


class IssueCommentEvent(_Event):
    """The `issue_comment` webhook, which also covers comments on pull requests."""

    action: str
    comment: CommentPayload
    number: Number = Field(validation_alias=AliasPath("issue", "number"))
    on_pull_request: Annotated[bool, BeforeValidator(lambda links: links not in (None, False))] = (
        Field(default=False, validation_alias=AliasPath("issue", "pull_request"))
    )


class PushEvent(_Event):
    """The `push` webhook."""

    ref: str
    before: Sha = NO_COMMIT
    after: Sha

    @property
    def deleted(self) -> bool:
        return not self.after.strip("0")

    @property
    def branch(self) -> str | None:
        """The branch that was pushed; None for a tag."""
        return self.ref.removeprefix("refs/heads/") if self.ref.startswith("refs/heads/") else None


class MergeGroupEvent(_Event):
    """The `merge_group` webhook."""

    action: str
    head_sha: Sha = Field(validation_alias=AliasPath("merge_group", "head_sha"))
    head_ref: Text = Field(default="", validation_alias=AliasPath("merge_group", "head_ref"))
    base_sha: Sha = Field(validation_alias=AliasPath("merge_group", "base_sha"))
    base_ref: str = Field(validation_alias=AliasPath("merge_group", "base_ref"))

    @property
    def base_branch(self) -> str:
        return self.base_ref.removeprefix("refs/heads/")

    @property
    def pull_number(self) -> int | None:
        found = re.search(r"/pr-(\d{1,9})-[0-9a-f]+$", self.head_ref)
        return int(found[1]) if found else None


class WorkflowRunEvent(_Event):
    """The `workflow_run` webhook."""

    action: str
    id: Id = Field(validation_alias=AliasPath("workflow_run", "id"))
    attempt: int = Field(default=1, validation_alias=AliasPath("workflow_run", "run_attempt"))
    name: Text = Field(default="", validation_alias=AliasPath("workflow_run", "name"))
    workflow_name: Text = Field(default="", validation_alias=AliasPath("workflow", "name"))
    """The run's own `name` is usually the same, but may be empty."""
    display_title: Text = Field(
        default="", validation_alias=AliasPath("workflow_run", "display_title")
    )
    conclusion: str | None = Field(
        default=None, validation_alias=AliasPath("workflow_run", "conclusion")
    )
    event: Text = Field(default="", validation_alias=AliasPath("workflow_run", "event"))
    head_sha: Sha = Field(validation_alias=AliasPath("workflow_run", "head_sha"))
    head_repository: RepositoryPayload | None = Field(
        default=None, validation_alias=AliasPath("workflow_run", "head_repository")
    )

    @property
    def is_fork(self) -> bool:
        return _is_fork(self.head_repository, self.repository)


class CheckRunEvent(_Event):
    """The `check_run` webhook."""

    action: str
    external_id: Text = Field(default="", validation_alias=AliasPath("check_run", "external_id"))
    head_sha: Sha = Field(validation_alias=AliasPath("check_run", "head_sha"))
    identifier: str | None = Field(
        default=None, validation_alias=AliasPath("requested_action", "identifier")
    )
    """The identifier of the button that was pressed."""


class CheckSuiteEvent(_Event):
    """The `check_suite` webhook."""

    action: str
    head_sha: Sha = Field(validation_alias=AliasPath("check_suite", "head_sha"))


EventPayload = (
    PullRequestEvent
    | IssueCommentEvent
    | PushEvent
    | MergeGroupEvent
    | WorkflowRunEvent
    | CheckRunEvent
    | CheckSuiteEvent
)

EVENTS: dict[str, type[EventPayload]] = {
    "pull_request": PullRequestEvent,
    "issue_comment": IssueCommentEvent,
    "push": PushEvent,
    "merge_group": MergeGroupEvent,
    "workflow_run": WorkflowRunEvent,
    "check_run": CheckRunEvent,
    "check_suite": CheckSuiteEvent,
}


def parse_payload(name: str, payload: bytes) -> EventPayload | None:
    """Read the payload of the webhook with this name. None for a kind that we do not use."""
    if name not in EVENTS:
        return None
    try:
        return EVENTS[name].model_validate_json(payload)
    except ValidationError as error:
        raise InputError(f"malformed {name} event: {first_problem(error)}") from error


def first_problem(error: ValidationError) -> str:
    """The first invalid field and what is wrong with it, without its value."""
    problem = error.errors()[0]
    field = ".".join(map(str, problem["loc"]))
    message = problem["msg"].removeprefix("Value error, ")
    return f"{field}: {message}" if field else message
