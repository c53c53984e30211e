"""What happens on a forge, in terms that are the same for every forge."""

from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto


@dataclass(frozen=True)
class HostedRepository:
    """A repository as its forge identifies it."""

    id: int
    """Unlike the name, it never changes or passes to another repository."""
    name: str
    """OWNER/NAME."""
    default_branch: str = ""
    """Empty if the forge did not say."""


@dataclass(frozen=True, kw_only=True)
class PullRequest:
    """The state of a pull request at one moment."""

    number: int
    is_open: bool
    head_sha: str
    base_branch: str
    is_fork: bool
    """True unless the head is known to be in the repository itself. True for Dependabot's too."""
    updated_at: datetime
    is_draft: bool = False
    labels: tuple[str, ...] = ()
    author: str = ""
    dependabot_branch: str | None = None
    """The branch of its head, if Dependabot opened it."""
    merge_commit: str | None = None
    """Once it is merged, the newest commit that it added to its base branch."""


@dataclass(frozen=True, kw_only=True)
class Comment:
    """A comment on a pull request or on a commit."""

    id: int
    """A later comment has a higher one."""
    body: str
    author: str
    by_bot: bool
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True)
class _Event:
    repository: HostedRepository
    sender: str
    """The login of whoever caused it."""


@dataclass(frozen=True)
class PullRequestChanged(_Event):
    """A pull request was opened, pushed to, edited, labelled, closed or reopened."""

    pull: PullRequest
    reopened: bool = False


@dataclass(frozen=True)
class CommentCreated(_Event):
    """Somebody commented on a pull request."""

    number: int
    comment: Comment


@dataclass(frozen=True)
class CommentDeleted(_Event):
    """Somebody deleted a comment on a pull request."""

    number: int
    comment_id: int


@dataclass(frozen=True)
class BranchPushed(_Event):
    """A branch was created or moved."""

    branch: str
    before: str | None
    """None for a new branch."""
    after: str


@dataclass(frozen=True)
class MergeGroupCreated(_Event):
    """A merge queue asks for checks on a commit that it intends to merge."""

    head_sha: str
    base_sha: str
    base_branch: str
    pull_number: int | None = None
    """The pull request that the commit adds, if the forge says."""


@dataclass(frozen=True)
class MergeGroupRemoved(_Event):
    """A merge queue has merged or dropped a commit, and needs no more checks on it."""

    head_sha: str


@dataclass(frozen=True)
class WorkflowSucceeded(_Event):
    """A run of one of the repository's CI workflows succeeded."""

    key: str
    """Identifies this attempt of this workflow run."""
    workflow_name: str
    run_name: str
    title: str
    head_sha: str
    is_fork: bool
    public_cause: str | None
    """What started it, if that is something whose title anybody can write, such as an issue."""


class Button(Enum):
    """A button that a forge may show on a commit's status."""

    APPROVE = auto()
    RERUN = auto()


@dataclass(frozen=True)
class ButtonPressed(_Event):
    """Somebody pressed a button on a commit's status."""

    button: Button
    head_sha: str
    run_id: str | None
    """None for all of the commit's runs."""


@dataclass(frozen=True)
class OtherEvent(_Event):
    """An event that starts nothing. It still tells us the repository's current name."""

    reason: str


ForgeEvent = (
    PullRequestChanged
    | CommentCreated
    | CommentDeleted
    | BranchPushed
    | MergeGroupCreated
    | MergeGroupRemoved
    | WorkflowSucceeded
    | ButtonPressed
    | OtherEvent
)
