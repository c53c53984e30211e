"""The tables of what forges tell us: their deliveries and their pull requests."""

from datetime import datetime

import sqlalchemy as sa
from sqlmodel import Field

from benchfleet_coordinator.store.columns import (
    SanitizedText,
    TableRow,
    UtcDateTime,
    column,
)


class WebhookDelivery(TableRow, table=True):
    """An event from a forge, received by webhook or by polling, and its outcome."""

    __tablename__ = "deliveries"

    id: str = Field(primary_key=True)
    """The forge's id for the event, which a redelivery keeps."""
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
    dependabot_branch: str | None = None
    """The branch of its head, if Dependabot opened it."""
    merge_commit: str | None = None
    """The commit by which it entered its base branch, even if it was squashed or rebased."""
    head_seen_at: datetime = column(UtcDateTime)
    """When we first saw `head_sha`, by our clock."""
    updated_at: datetime = column(UtcDateTime)
    """When it last changed, by the forge's clock."""
    revision: int = 1
    """Goes up when the pull request needs measuring anew: a push, another base, a reopening."""
    last_cancel_id: int = column(sa.BigInteger, default=0)
    """The id of the last `cancel` comment. An earlier command that arrives late is ignored."""
    problem: str | None = column(SanitizedText, default=None)
    """Why nothing could be started for this revision."""

    @property
    def key(self) -> str:
        """The `Trigger.key` of this revision's runs."""
        return f"pull:{self.number}:{self.revision}"
