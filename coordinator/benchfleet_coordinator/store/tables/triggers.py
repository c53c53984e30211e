"""The table of what started each automatic run: an event on a forge, or a schedule."""

import secrets
from enum import StrEnum

import sqlalchemy as sa
from sqlmodel import Field

from benchfleet_coordinator.store.columns import (
    TableRow,
    column,
    text_enum,
)


class TriggerCause(StrEnum):
    """The kind of event that started a run."""

    PULL_REQUEST = "pull-request"
    COMMENT = "comment"
    MERGE_QUEUE = "merge-queue"
    PUSH = "push"
    WORKFLOW = "workflow"
    SCHEDULE = "schedule"


class Trigger(TableRow, table=True):
    """The cause of an automatic run, and the rules that held when it started."""

    __tablename__ = "triggers"
    __table_args__ = (
        sa.Index(None, "repository_id", "pull_number"),
        sa.Index(None, "repository_id", "key"),
    )

    run_id: str = Field(foreign_key="runs.id", primary_key=True)
    repository_id: str = Field(foreign_key="repositories.id")
    cause: TriggerCause = column(text_enum(TriggerCause))
    key: str
    """Identifies the event, so that one that is delivered twice starts a suite once."""
    pull_number: int | None = None
    command: str = ""
    allow: list[str] | None = column(sa.JSON(none_as_null=True), default=None)
    """Who may give commands; None for all who may write to the repository."""
    notify: list[str] = column(sa.JSON, default_factory=list)
    log_key: str = Field(default_factory=lambda: secrets.token_urlsafe(16))
    """Whoever has the link that holds this may read the run's log."""
