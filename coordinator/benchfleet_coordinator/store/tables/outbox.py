"""The table of messages that wait to be sent to other systems."""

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


class OutboxKind(StrEnum):
    """The kind of an outbox message, which decides its sender and what its subject is."""

    COMMENT = "comment"
    """The report on a pull request. Subject: its number."""
    CHECK = "check"
    """A run's status on its commit. Subject: the run's id."""
    PROBLEM = "problem"
    """A commit status that says the suite file is broken, or mended. Subject: the commit."""
    COMMIT_COMMENT = "commit-comment"
    """The report on a commit that fails the gate. Subject: the run's id."""
    CULPRIT = "culprit"
    """The comment on a commit that a bisection has found. Subject: `BATCH_ID/SHA`."""
    REACTION = "reaction"
    """The acknowledgement of a command. Subject: the comment's id."""
    REPLY = "reply"
    """The answer to a command. Subject: `NUMBER/COMMENT_ID`."""
    PUBLICATION = "publication"
    """A run's files, for a branch or the Hub. Subject: the publication's id."""
    EVENT = "event"
    """Something that may call for notifications. Subject: see `notify_events.EventSource`."""
    NOTIFICATION = "notification"
    """A message for chat, mail or a webhook, whose text is stored. Subject: `SECRET/ID`."""


class OutboxMessage(TableRow, table=True):
    """A message to another system. Its content is rendered when it is sent."""

    __tablename__ = "outbox"

    repository_id: str = Field(foreign_key="repositories.id", primary_key=True)
    post: OutboxKind = column(text_enum(OutboxKind), primary_key=True)
    """The kind."""
    subject: str = Field(primary_key=True)
    """What the message is about; see `OutboxKind`."""
    text: str = column(SanitizedText, default="")
    version: int = 0
    """Goes up with each change, so that one made during a send is sent too."""
    wanted_at: datetime = column(UtcDateTime)
    """When it was last enqueued."""
    due_at: datetime | None = column(UtcDateTime, index=True)
    """None once it has been delivered or given up."""
    tries: int = 0
    error: str | None = column(SanitizedText, default=None)
    remote_id: int | None = column(sa.BigInteger, default=None)
    """The other system's id of what was created, for updating it later."""
    sent_digest: str | None = None
    """A digest of the content that the other system shows, so that it is not sent again."""
