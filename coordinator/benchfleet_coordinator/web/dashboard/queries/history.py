"""What the pages of trends show."""

from dataclasses import dataclass, replace

from sqlmodel import Session, select

from benchfleet_coordinator.batches.bisection_planner import BisectionRequest
from benchfleet_coordinator.history import joins, listing, overhead, trends
from benchfleet_coordinator.history.suite_settings import SuiteSettings
from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.history import SeriesCriteria
from benchfleet_coordinator.store import repositories, series, steps
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_coordinator.store.tables.history import Series
from benchfleet_coordinator.views.redaction import redact_trend
from benchfleet_shared.errors import NotFoundError
from benchfleet_shared.model.plan import MeasureOptions
from benchfleet_shared.v1 import history_pb2
from benchfleet_shared.v1.history_pb2 import Trend

_POINTS_PER_PAGE = trends.DEFAULT_POINTS
_SERIES_PER_PAGE = 20
_SPARKLINE_POINTS = 60
_SLOWDOWNS_SHOWN = 5
_OTHER_STEPS_SHOWN = 50


@dataclass(frozen=True)
class TrendsPage:
    """One page of a repository's series."""

    repository: Repository
    rows: list[tuple[history_pb2.Series, Trend]]
    """Each series as it is listed, with its recent points."""
    total: int
    unsearched: int
    has_more: bool
    choices: dict[str, list[str]]
    """The values that the filters for branch, suite and metric offer."""


@dataclass(frozen=True)
class SeriesPage:
    """One page of a trend's points."""

    repository: Repository
    trend: Trend
    other_steps: list[history_pb2.Series]
    """The steps on its other pages, as a list has them."""
    overhead: Trend | None
    """Head over base, if the trend is that of a variant."""


@dataclass(frozen=True)
class Slowdowns:
    """The series of a repository that have got worse lately."""

    worst: list[history_pb2.Series]
    total: int
    unsearched: int
    commit_url: str


def trends_page(session: Session, actor: Actor, query: SeriesCriteria, page: int) -> TrendsPage:
    """Read a page of the matching series. The query's benchmark matches any part of a name."""
    repository = actor.find_repository(session, query.repository)
    query = replace(query, benchmark=f"*{query.benchmark.strip()}*", without_continued=True)
    end = page * _SERIES_PER_PAGE
    found = listing.listed(session, query.as_filter(_SERIES_PER_PAGE, end - _SERIES_PER_PAGE))
    shown = [
        (each, actor.view_trend(session, each.id, _SPARKLINE_POINTS, joined=True, may_lag=True))
        for each in found.series
    ]
    kinds = select(Series.branch, Series.suite, Series.metric).distinct()
    rows = session.exec(kinds.where(Series.repository_id == repository.id)).all()
    choices = {
        name: sorted({row[index] for row in rows})
        for index, name in enumerate(("branch", "suite", "metric"))
    }
    return TrendsPage(repository, shown, found.total, found.unsearched, found.total > end, choices)


def slowdowns(session: Session, actor: Actor, name: str) -> Slowdowns | None:
    """Read what has got slower lately. None if the repository has no history."""
    repository = actor.find_repository(session, name)
    if not session.exec(select(Series.id).filter_by(repository_id=repository.id).limit(1)).first():
        return None
    worst, total = listing.slower_lately(session, repository, _SLOWDOWNS_SHOWN)
    unsearched = steps.count_changed(session, repository.id)
    return Slowdowns(worst, total, unsearched, repositories.commit_url(repository))


def repository_of_series(session: Session, actor: Actor, series_id: str) -> Repository:
    repository = actor.repository_of_series(session, series_id)
    if repository is None:
        raise NotFoundError(f"no series has the id {series_id!r}; see the repository's trends")
    return repository


def series_page(session: Session, actor: Actor, series_id: str, page: int) -> SeriesPage:
    """Read a page of the whole trend that a series is part of."""
    repository = repository_of_series(session, actor, series_id)
    chain = joins.chain_of(session, series.present(session, session.get_one(Series, series_id)))
    skip = (page - 1) * _POINTS_PER_PAGE
    trend, elsewhere = trends.of_chain(session, chain, _POINTS_PER_PAGE, skip)
    if actor.is_visitor:
        redact_trend(trend)
    others = [
        history_pb2.Series(unit=trend.series.unit, step=step)
        for step in reversed(elsewhere[-_OTHER_STEPS_SHOWN:])
    ]
    sides = [
        trend
        if each.id == trend.series.id
        else actor.view_trend(session, each.id, _POINTS_PER_PAGE, skip, joined=True, may_lag=True)
        for each in _base_and_head(session, chain[-1][0])
    ]
    return SeriesPage(repository, trend, others, overhead.of_pair(*sides) if sides else None)


def _base_and_head(session: Session, row: Series) -> list[Series]:
    """The series of the two variants, if `row` is one of them."""
    found = series.variants_of(session, row) if row.variant else {}
    if len(found) < 2:
        return []
    # Until the suite has run, the order of the names decides: off and on, or False and True.
    names = SuiteSettings(session, row.repository_id).variants(row) or sorted(found)
    is_pair = len(names) == 2 and row.variant in names and found.keys() >= {*names}
    return [found[name] for name in names] if is_pair else []


def bisection_of_series(
    session: Session, actor: Actor, series_id: str, good: str, bad: str
) -> BisectionRequest:
    """The request that searches two commits for a change of this series' benchmark."""
    repository = repository_of_series(session, actor, series_id)
    row = session.get_one(Series, series_id)
    # A command that is timed whole is named after its suite, and has nothing to select.
    options = MeasureOptions(benchmarks=() if row.benchmark == row.suite else (row.benchmark,))
    return BisectionRequest(repository.name, good, bad, row.suite, cell=row.cell, options=options)
