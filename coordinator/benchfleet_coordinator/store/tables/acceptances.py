"""The table of regressions that somebody has accepted."""

from datetime import datetime

import sqlalchemy as sa
from sqlmodel import Field

from benchfleet_coordinator.store.columns import Proto, TableRow, UtcDateTime, column, random_id
from benchfleet_shared.v1 import verdicts_pb2


class AcceptedRegression(TableRow, table=True):
    """One row of one job that was accepted, by hand or because an earlier acceptance covers it."""

    __tablename__ = "acceptances"
    __table_args__ = (sa.Index(None, "repository_id", "suite", "benchmark"),)

    id: str = random_id()
    repository_id: str = Field(foreign_key="repositories.id")
    run_id: str = Field(foreign_key="runs.id")
    head_sha: str
    pull_number: int | None
    suite: str
    cell: dict[str, str] = column(sa.JSON)
    benchmark: str
    finding: verdicts_pb2.Finding = column(Proto(verdicts_pb2.Finding))
    """The row that was accepted by hand, so that the limit cannot grow from run to run."""
    at: datetime = column(UtcDateTime)
