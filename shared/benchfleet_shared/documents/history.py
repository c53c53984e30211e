"""Series and their points."""

from datetime import datetime
from typing import Any

from benchfleet_shared.documents.base import Document
from benchfleet_shared.documents.benchmarks import Acceptance
from benchfleet_shared.model.samples import Better
from benchfleet_shared.model.verdicts import Verdict


class Point(Document):
    """One job's value, or one that was imported."""

    measured_at: datetime | None
    value: float
    commit: str | None
    subject: str | None
    run_id: str | None
    environment: dict[str, str]
    samples: list[float]
    """Only an export has them."""
    accepted: Acceptance | None


class _Change(Document):
    before: float
    after: float
    change: float | None
    verdict: Verdict | None
    same_commit: bool
    """The points on both sides measured one commit, so the code is not the cause."""
    note: str | None


class ListedStep(_Change):
    """A trend's worst regression that has not been undone, or else its last step."""

    at: Point
    """The first point at the new level."""


class Series(Document):
    """One metric of one benchmark over time, on one branch and one kind of hardware."""

    id: str
    repository: str | None
    branch: str | None
    suite: str | None
    cell: dict[str, str]
    variant: str | None
    benchmark: str
    metric: str
    unit: str
    mode: str | None
    hardware: str | None
    better: Better | None
    primary: bool
    exact: bool
    former_names: list[str]
    latest: Point | None
    """This and the next two are set only in a list of series."""
    step: ListedStep | None
    continued_by: str | None
    """The series that took over, on other hardware or in another mode."""


class Step(_Change):
    """A lasting change of level."""

    index: int
    """That of the first point at the new level."""


class Join(Document):
    """Where a trend goes on with other hardware, or in another mode."""

    index: int
    """That of the first point after it."""
    note: str


class Trend(Document):
    """Consecutive points of a series, oldest first, with the steps among them."""

    series: Series
    points: list[Point]
    steps: list[Step]
    joins: list[Join]
    has_older: bool
    next_cursor: str | None
    """The `cursor` that asks for the older points; null if there are none."""

    def rows(self) -> list[dict[str, Any]]:
        """A flat dict for each point, as `pandas.DataFrame` takes them."""
        names = self.series.model_dump(include={"benchmark", "metric", "unit"})
        plain = {"measured_at", "value", "commit", "subject", "run_id"}
        return [names | each.model_dump(include=plain) for each in self.points]
