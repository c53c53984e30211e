"""The schema of the GitHub bridge."""

import secrets
from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa
from sqlmodel import Field

from benchfleet_coordinator.store.columns import (
    SanitizedText,
    TableRow,
    UtcDateTime,
    column,
    text_enum,
)


class TriggerCause(StrEnum):
    PULL_REQUEST = "pull-request"
    COMMENT = "comment"
    MERGE_QUEUE = "merge-queue"
    PUSH = "push"
    WORKFLOW = "workflow"
    SCHEDULE = "schedule"


class OutboxKind(StrEnum):
    """What a message of the outbox sends. All but the last go to GitHub's API."""

    COMMENT = "comment"
    CHECK = "check"
    PROBLEM = "problem"
    COMMIT_COMMENT = "commit-comment"
    REACTION = "reaction"
    REPLY = "reply"
    PUBLICATION = "publication"


class WebhookDelivery(TableRow, table=True):
    """An event from GitHub, by webhook or by polling, and what came of it."""

    __tablename__ = "deliveries"

    id: str = Field(primary_key=True)
    """GitHub's GUID, which a redelivery keeps."""
    event: str = column(SanitizedText)
    repository: str
    payload: bytes | None
    """Dropped once it has been acted on."""
    received_at: datetime = column(UtcDateTime, index=True)
    due_at: datetime | None = column(UtcDateTime, index=True)
    """When to act on it; None once that is done."""
    tries: int = 0
    outcome: str = column(SanitizedText, default="")


class Pull(TableRow, table=True):
    """The newest state of a pull request that we know of."""

    __tablename__ = "pulls"

    repository_id: str = Field(foreign_key="repositories.id", primary_key=True)
    number: int = Field(primary_key=True)
    is_open: bool
    head_sha: str
    base_ref: str
    head_seen_at: datetime = column(UtcDateTime)
    """By our clock."""
    updated_at: datetime = column(UtcDateTime)
    """By GitHub's."""
    revision: int = 1
    """Goes up when the pull request needs measuring anew: a push, another base, a reopening."""
    last_cancel_id: int = column(sa.BigInteger, default=0)
    """Of a comment. An earlier command that reaches us late must not undo it."""
    problem: str | None = column(SanitizedText, default=None)
    """Why nothing could be started for this revision."""

    @property
    def key(self) -> str:
        return f"pull:{self.number}:{self.revision}"


class Trigger(TableRow, table=True):
    """What started a run that nobody submitted, and the rules that held at the time."""

    __tablename__ = "triggers"
    __table_args__ = (
        sa.Index(None, "repository_id", "pull_number"),
        sa.Index(None, "repository_id", "key"),
    )

    run_id: str = Field(foreign_key="runs.id", primary_key=True)
    repository_id: str = Field(foreign_key="repositories.id")
    cause: TriggerCause = column(text_enum(TriggerCause))
    key: str
    """The same for every report of one happening, so that it starts a suite once."""
    pull_number: int | None = None
    command: str = ""
    allow: list[str] | None = column(sa.JSON(none_as_null=True), default=None)
    """Who may give commands; None for all who may write to the repository."""
    notify: list[str] = column(sa.JSON, default_factory=list)
    log_key: str = Field(default_factory=lambda: secrets.token_urlsafe(16))
    """Whoever has the link that holds this may read the run's log."""


class OutboxMessage(TableRow, table=True):
    """Something to be shown elsewhere. It is rendered when it is sent, from the state then."""

    __tablename__ = "outbox"

    repository_id: str = Field(foreign_key="repositories.id", primary_key=True)
    post: OutboxKind = column(text_enum(OutboxKind), primary_key=True)
    subject: str = Field(primary_key=True)
    """A pull request's number, a run's id, a commit or a comment's id, as `post` needs."""
    text: str = column(SanitizedText, default="")
    version: int = 0
    """Goes up with each change, so that one made during a send is sent too."""
    wanted_at: datetime = column(UtcDateTime)
    due_at: datetime | None = column(UtcDateTime, index=True)
    """None once it has been delivered or given up."""
    tries: int = 0
    error: str | None = column(SanitizedText, default=None)
    remote_id: int | None = column(sa.BigInteger, default=None)
