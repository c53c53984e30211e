"""What a forge must provide. tests/coordinator/forges/test_contract.py holds each one to it.

A call that reaches the forge may raise the errors of `forges.errors`. No call repeats a write.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from benchfleet_coordinator.forges.events import Comment, ForgeEvent, HostedRepository, PullRequest
from benchfleet_shared.model.states import State

CATCH_UP_SECONDS = 300
"""How often a forge is asked for what its webhooks may not have brought."""


@dataclass(frozen=True)
class Webhook:
    """A webhook request whose signature has been verified."""

    id: str
    """The forge's id for the event, which a redelivery keeps."""
    event: str
    """The forge's name for the kind of event."""
    repository: str
    payload: bytes
    """JSON."""


class StatusWarning(Enum):
    """What a run's results add to its state."""

    GATE_FAILED = auto()
    UNJUDGED = auto()
    """The run succeeded, but no benchmark could be compared."""
    INCONCLUSIVE = auto()
    """The run succeeded, but its results could hide a regression."""


@dataclass(frozen=True, kw_only=True)
class CommitStatus:
    """A named result to show on a commit, which a branch's rules can require."""

    sha: str
    name: str
    key: str
    """Tells apart statuses of one name. A button's event returns it as `run_id`."""
    state: State
    warning: StatusWarning | None = None
    title: str
    summary: str
    """Markdown."""
    url: str | None = None
    superseded: bool = False
    """A newer run has this name on this commit. This status must not be shown in its place."""


class ForgeRepository(Protocol):
    """The API client of one repository on a forge."""

    async def describe(self) -> HostedRepository:
        """The repository's id, current name and default branch."""

    async def pull_request(self, number: int) -> PullRequest: ...

    async def open_pull_requests(self) -> list[PullRequest]: ...

    def pull_request_ref(self, number: int) -> str:
        """The git ref from which a pull request's head can be fetched, even a fork's."""

    async def may_write(self, login: str) -> bool:
        """Whether this user may push to the repository. An unknown user may not."""

    async def comments(self, number: int) -> list[Comment]:
        """All of a pull request's comments, oldest first."""

    async def create_comment(self, number: int, body: str) -> Comment: ...

    async def update_comment(self, comment_id: int, body: str) -> None:
        """Replace a comment's text. Raises ForgeNotFoundError if it has been deleted."""

    async def react(self, comment_id: int) -> None:
        """Show that a command has been seen. Repeating this changes nothing."""

    async def commit_comments(self, sha: str) -> list[Comment]:
        """The comments about a commit. A forge that has none on commits keeps them elsewhere."""

    async def create_commit_comment(self, sha: str, body: str) -> Comment: ...

    async def set_status(
        self, status: CommitStatus, remote_id: int | None = None, is_retry: bool = False
    ) -> int | None:
        """Show a status. What this returns is the `remote_id` of the next call for the same key.

        `is_retry` says that the last call may have taken effect without returning.
        """

    async def agent_token(self) -> str | None:
        """A read-only git password that lasts 30 minutes or more, if there is one."""

    async def fetch_token(self) -> str | None:
        """A git password for the coordinator's own fetches. It may allow more than reading."""

    async def push_token(self) -> str:
        """A git password for publishing to a branch."""


class Forge(Protocol):
    """One code host, such as github.com."""

    name: str
    """Its webhooks arrive at /webhooks/NAME."""
    delivery_prefix: str
    """Starts the stored id of each of its deliveries. No two forges may have the same one."""
    poll_seconds: float | None
    """How often to ask it for changes; None to rely on webhooks."""

    def accept_webhook(self, headers: Mapping[str, str], body: bytes) -> Webhook:
        """Verify a request, whose headers are looked up in lower case.

        Raises AuthenticationError for a wrong signature, and InputError for a malformed request.
        """

    def parse_event(self, event: str, payload: bytes) -> ForgeEvent:
        """Translate a stored `Webhook`.

        Raises IgnoredError for a kind that is never used, and InputError for a malformed payload.
        """

    def name_in_url(self, url: str) -> str | None:
        """OWNER/NAME, if this git URL is on this forge."""

    def repository(self, name: str) -> ForgeRepository:
        """The client for OWNER/NAME. Raises InputError if no repository can have that name."""

    async def login(self) -> str:
        """The author of our comments."""

    async def recover_missed_events(self) -> None:
        """Keep asking for webhooks that did not arrive. Returns at once if the forge cannot."""

    async def close(self) -> None: ...
