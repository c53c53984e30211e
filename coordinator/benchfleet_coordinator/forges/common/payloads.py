"""The little that we read of a forge's JSON, in webhooks and in REST answers alike.

Only what identifies a thing is required. A missing field reads as its most cautious value.
"""

import json
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    AliasPath,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from pydantic_core import PydanticUseDefault

from benchfleet_coordinator.git import dependabot
from benchfleet_shared.errors import InputError
from benchfleet_shared.git.command import is_sha
from benchfleet_shared.text.sanitize import one_line

E = TypeVar("E", bound="EventBase")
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


NULLABLE = BeforeValidator(_default_if_null)

Sha = Annotated[str, AfterValidator(_checked_sha)]
Id = Annotated[int, Field(ge=0, lt=2**63)]
Number = Annotated[int, Field(gt=0, lt=2**31)]
Text = Annotated[str, NULLABLE]
Label = Annotated[str, BeforeValidator(_name_of)]
Time = Annotated[datetime, AfterValidator(lambda time: time.replace(tzinfo=time.tzinfo or UTC))]


class Payload(BaseModel):
    """The base of the models of a forge's JSON."""

    model_config = ConfigDict(frozen=True, extra="ignore", validate_by_name=True, defer_build=True)


class UserPayload(Payload):
    """A user or a bot."""

    login: str
    type: Text = "User"
    id: int = 0

    @property
    def is_bot(self) -> bool:
        # Gitea's own accounts, such as that of its Actions, have negative ids.
        return self.type == "Bot" or self.id < 0 or self.login.endswith("[bot]")


GHOST = UserPayload(login="ghost")
"""The stand-in for a deleted account."""


class RepositoryPayload(Payload):
    """A repository."""

    id: Id
    full_name: str
    # Empty where GitHub abridges a repository, as it does a workflow run's.
    default_branch: Text = ""
    clone_url: Text = ""
    html_url: Text = ""


def is_fork(head: RepositoryPayload | None, base: RepositoryPayload | None) -> bool:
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
    draft: Annotated[bool, NULLABLE] = False
    title: Text = ""
    updated_at: Time = Field(default_factory=_now)
    labels: Annotated[tuple[Label, ...], NULLABLE] = ()
    user: Annotated[UserPayload, NULLABLE] = GHOST
    head: BranchPayload
    base: BranchPayload
    merge_commit_sha: Text | None = None
    """While the pull request is open, this is only a trial merge."""

    @property
    def is_fork(self) -> bool:
        # On Gitea, anybody who can read may push a pull request that has no branch (AGit).
        has_no_branch = self.head.ref == f"refs/pull/{self.number}/head"
        by_dependabot = self.user.login == dependabot.LOGIN
        return has_no_branch or by_dependabot or is_fork(self.head.repo, self.base.repo)


class CommentPayload(Payload):
    """A comment on an issue, a pull request or a commit."""

    id: Id
    body: Text = ""
    user: Annotated[UserPayload, NULLABLE] = GHOST
    created_at: Time = Field(default_factory=_now)
    updated_at: Time = Field(default_factory=_now)


class EventBase(Payload):
    """What every webhook about a repository has."""

    repository: RepositoryPayload
    sender: Annotated[UserPayload, NULLABLE] = GHOST


class PullRequestEvent(EventBase):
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


class IssueCommentEvent(EventBase):
    """The `issue_comment` webhook, which also covers comments on pull requests."""

    action: str
    comment: CommentPayload
    number: Number = Field(validation_alias=AliasPath("issue", "number"))
    on_pull_request: Annotated[bool, BeforeValidator(lambda links: links not in (None, False))] = (
        Field(default=False, validation_alias=AliasPath("issue", "pull_request"))
    )


class PushEvent(EventBase):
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


def read_event(model: type[E], name: str, payload: bytes) -> E:
    try:
        return model.model_validate_json(payload)
    except ValidationError as error:
        raise InputError(f"malformed {name} event: {first_problem(error)}") from error


def action_and_repository(payload: bytes) -> tuple[str, str]:
    """The `action` and the repository's name in any webhook. Either may be empty."""
    try:
        fields = json.loads(payload)
        repository = (fields.get("repository") or {}).get("full_name", "")
        return one_line(str(fields.get("action") or "")), one_line(str(repository))
    except (ValueError, AttributeError, RecursionError) as error:
        raise InputError(
            "the payload is not a JSON object; check the hook's content type"
        ) from error


@cache
def adapter_for(shape: type) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def first_problem(error: ValidationError) -> str:
    """The first invalid field and what is wrong with it, without its value."""
    problem = error.errors()[0]
    field = ".".join(map(str, problem["loc"]))
    message = problem["msg"].removeprefix("Value error, ")
    return f"{field}: {message}" if field else message
