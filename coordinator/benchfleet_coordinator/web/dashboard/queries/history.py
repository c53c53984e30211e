"""What the pages of trends show."""

from dataclasses import dataclass, replace

from sqlmodel import Session, select

from benchfleet_coordinator.batches.bisection_planner import BisectionRequest
from benchfleet_coordinator.history import trends
from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.history import SeriesCriteria
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_coordinator.store.tables.history import Series
from benchfleet_shared.errors import NotFoundError
from benchfleet_shared.model.plan import MeasureOptions
from benchfleet_shared.v1.history_pb2 import Trend

POINTS_PER_PAGE = trends.DEFAULT_POINTS
_SERIES_PER_PAGE = 20
_SPARKLINE_POINTS = 60


@dataclass(frozen=True)
class TrendsPage:
    """One page of a repository's series."""

    repository: Repository
    trends: list[Trend]
    """Each has only its recent points."""
    total: int
    has_more: bool
    choices: dict[str, list[str]]
    """The values that the filters for branch, suite and metric offer."""


def trends_page(session: Session, actor: Actor, query: SeriesCriteria, page: int) -> TrendsPage:
    """Read a page of the matching series. The query's benchmark matches any part of a name."""
    repository = actor.find_repository(session, query.repository)
    query = replace(query, benchmark=f"*{query.benchmark.strip()}*")
    ids = trends.matching(session, query.as_filter())
    end = page * _SERIES_PER_PAGE
    shown = [
        actor.view_trend(session, each, _SPARKLINE_POINTS)
        for each in ids[end - _SERIES_PER_PAGE : end]
    ]
    kinds = select(Series.branch, Series.suite, Series.metric).distinct()
    rows = session.exec(kinds.where(Series.repository_id == repository.id)).all()
    choices = {
        name: sorted({row[index] for row in rows})
        for index, name in enumerate(("branch", "suite", "metric"))
    }
    return TrendsPage(repository, shown, len(ids), len(ids) > end, choices)


def repository_of_series(session: Session, actor: Actor, series_id: str) -> Repository:
    repository = actor.repository_of_series(session, series_id)
    if repository is None:
        raise NotFoundError(f"no series has the id {series_id!r}; see the repository's trends")
    return repository


def bisection_of_series(
    session: Session, actor: Actor, series_id: str, good: str, bad: str
) -> BisectionRequest:
    """The request that searches two commits for a change of this series' benchmark."""
    repository = repository_of_series(session, actor, series_id)
    row = session.get_one(Series, series_id)
    # A command that is timed whole is named after its suite, and has nothing to select.
    options = MeasureOptions(benchmarks=() if row.benchmark == row.suite else (row.benchmark,))
    return BisectionRequest(repository.name, good, bad, row.suite, cell=row.cell, options=options)
