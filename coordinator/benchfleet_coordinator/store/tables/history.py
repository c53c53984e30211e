"""The tables of a branch's history."""

from datetime import datetime

import sqlalchemy as sa
from sqlmodel import Field

from benchfleet_coordinator.store.columns import (
    Doubles,
    Proto,
    SanitizedText,
    TableRow,
    UtcDateTime,
    column,
    random_id,
    text_enum,
)
from benchfleet_shared.model.plan import Mode
from benchfleet_shared.model.samples import Better
from benchfleet_shared.v1.history_pb2 import StepChange, Trend


class Series(TableRow, table=True):
    """One metric of one benchmark over time, on one branch and one kind of hardware."""

    __tablename__ = "series"
    __table_args__ = (sa.Index(None, "repository_id", "branch", "suite"),)

    id: str = Field(primary_key=True)
    """A digest of the fields from `repository_id` to `hardware`."""
    repository_id: str = Field(foreign_key="repositories.id")
    branch: str
    suite: str
    cell: dict[str, str] = column(sa.JSON)
    variant: str
    benchmark: str
    metric: str
    unit: str
    mode: Mode = column(text_enum(Mode))
    hardware: str
    better: Better | None = column(text_enum(Better), default=None)
    primary: bool
    exact: bool
    successor_id: str | None = Field(default=None, index=True)
    """The series of the benchmark's present name, which shows this one's points as its own."""


class HistoryEntry(TableRow, table=True):
    """The commit and environment shared by the points of one job, or imported for one time."""

    __tablename__ = "entries"
    __table_args__ = (sa.Index(None, "repository_id", "branch", "sha"),)

    id: str = random_id()
    repository_id: str = Field(foreign_key="repositories.id")
    branch: str
    sha: str
    subject: str
    run_id: str | None = Field(default=None, foreign_key="runs.id", index=True)
    environment: dict[str, str] = column(sa.JSON)
    on_branch: bool | None
    """False once a force push has removed the commit; None if it was never seen on the branch."""
    import_id: str | None = Field(default=None, index=True)
    packages_id: str | None = None


class PackageList(TableRow, table=True):
    """The version of each installed package. It is long and seldom changes, so entries share it."""

    __tablename__ = "package_lists"

    id: str = Field(primary_key=True)
    """A digest of `versions`."""
    versions: dict[str, str] = column(sa.JSON)


class Point(TableRow, table=True):
    """One value of a series.

    The key is in a trend's order, so reading the newest points costs the same however many there
    are.
    """

    __tablename__ = "points"
    __table_args__ = ({"sqlite_with_rowid": False},)

    series_id: str = Field(foreign_key="series.id", primary_key=True)
    depth: int = Field(primary_key=True)
    """How many commits lead up to this one. Unlike a commit's date, it never runs backwards."""
    measured_at: datetime = column(UtcDateTime, primary_key=True)
    entry_id: str = Field(foreign_key="entries.id", primary_key=True)
    value: float = column(sa.Double)
    samples: list[float] = column(Doubles)


class SeriesSummary(TableRow, table=True):
    """What a search of a whole series has found. It can always be computed again."""

    __tablename__ = "series_summaries"

    series_id: str = Field(foreign_key="series.id", primary_key=True)
    first_place: str
    last_place: str
    """These two say where its points begin and end, and sort in a trend's order."""
    steps: Trend = column(Proto(Trend))
    """It has steps alone."""
    settled_steps: int
    """How many of those no new point can change."""
    resume_depth: int
    resume_skip: int
    """To search new points, start at that depth, after skipping this many points."""
    headline: StepChange | None = column(Proto(StepChange), default=None)
    """The worst regression that has not been undone, or else the last step."""
    severity: float = column(sa.Double)
    """That regression's; 0 if there is none."""
    last_regression: StepChange | None = column(Proto(StepChange), default=None)
    """The newest one that has not been undone."""


class SeriesChange(TableRow, table=True):
    """A change to a series' points that its summary does not yet reflect."""

    __tablename__ = "series_changes"

    series_id: str = Field(primary_key=True)
    id: str = random_id()
    depth: int
    """No point before this depth has changed."""


class Import(TableRow, table=True):
    """The points that one command has added to a history."""

    __tablename__ = "imports"

    id: str = random_id()
    repository_id: str = Field(foreign_key="repositories.id")
    source: str = column(SanitizedText)
    by: str
    at: datetime = column(UtcDateTime)
    points: int = 0
    suites: list[str] = column(sa.JSON, default_factory=list)
    series_ids: list[str] = column(sa.JSON, default_factory=list)
