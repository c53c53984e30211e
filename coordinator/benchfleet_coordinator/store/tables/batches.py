"""The table of bisections and backfills."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlmodel import Field

from benchfleet_coordinator.store.columns import (
    Proto,
    TableRow,
    UtcDateTime,
    column,
    random_id,
    text_enum,
)
from benchfleet_shared.model.states import State
from benchfleet_shared.v1 import control_pb2, jobs_pb2


class Batch(TableRow, table=True):
    """Runs that are started, followed and cancelled as one: a bisection or a backfill."""

    __tablename__ = "batches"

    id: str = random_id()
    repository_id: str = Field(foreign_key="repositories.id")
    suite: str
    state: State = column(text_enum(State), default=State.RUNNING)
    cancel_requested: bool = False
    submitted_by: str
    created_at: datetime = column(UtcDateTime)
    finished_at: datetime | None = column(UtcDateTime, default=None, index=True)
    backfill: control_pb2.Backfill | None = column(Proto(control_pb2.Backfill), default=None)
    bisection: control_pb2.Bisection | None = column(Proto(control_pb2.Bisection), default=None)
    """Exactly one of these two is set."""


class BisectionPlan(TableRow, table=True):
    """All that a bisection needs to queue its steps, so that no step has to wait for git."""

    __tablename__ = "bisection_plans"

    batch_id: str = Field(foreign_key="batches.id", primary_key=True)
    commits: dict[str, Any] = column(sa.JSON)
    """The parents and the subject of each commit between the ends, by SHA."""
    plan: jobs_pb2.Plan = column(Proto(jobs_pb2.Plan))
    """The plan that compares the ends. Each step's is a changed copy."""
    queue_id: str = Field(foreign_key="queues.id")
    inputs: dict[str, str] = column(sa.JSON)
    source_run_id: str | None = Field(default=None, foreign_key="runs.id", index=True)
    """The run of a push or a schedule whose regression started the bisection, if one did."""
