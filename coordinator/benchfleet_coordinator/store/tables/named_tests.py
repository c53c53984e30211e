"""The tables that keep the tests of a history's entries, for later runs to compare with."""

from datetime import datetime

import sqlalchemy as sa
from sqlmodel import Field

from benchfleet_coordinator.store.columns import TableRow, UtcDateTime, column


class NameList(TableRow, table=True):
    """The names of a suite's tests. They seldom change, so nights and cells share a row."""

    __tablename__ = "test_names"

    id: str = Field(primary_key=True)
    """The SHA-256 of the names."""
    names: bytes = column(sa.LargeBinary)
    """Sorted, a line each, and compressed with zlib."""


class OutcomeList(TableRow, table=True):
    """The outcome of each test in one entry of a history."""

    __tablename__ = "test_outcomes"
    __table_args__ = (sa.Index(None, "cell_id", "depth", "measured_at"),)

    entry_id: str = Field(foreign_key="entries.id", primary_key=True)
    cell_id: str
    """A digest of the repository, branch, suite and cell."""
    depth: int
    measured_at: datetime = column(UtcDateTime)
    names_id: str = Field(foreign_key="test_names.id")
    outcomes: bytes = column(sa.LargeBinary)
    """A byte for each name, compressed with zlib: 0 passed, 1 failed, 2 skipped."""
