"""What the pages of trends and scoreboards show."""

from dataclasses import dataclass, replace

from sqlmodel import Session, col, select

from benchfleet_coordinator.batches.bisection_planner import BisectionRequest
from benchfleet_coordinator.history import trends
from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.history import SeriesCriteria
from benchfleet_coordinator.store import runs
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.tables.core import Repository, Run
from benchfleet_coordinator.store.tables.history import Series
from benchfleet_coordinator.views import scoreboard
from benchfleet_shared.errors import NotFoundError
from benchfleet_shared.model.plan import MeasureOptions
from benchfleet_shared.model.states import State
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.history_pb2 import Trend

POINTS_PER_PAGE = trends.DEFAULT_POINTS
_SERIES_PER_PAGE = 20
_SPARKLINE_POINTS = 60
_USUAL_BRANCHES = ("main", "master")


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


@dataclass(frozen=True)
class ScoreboardPage:
    """One of a repository's scoreboards, and the list of them all."""

    repository: Repository
    boards: list[tuple[str, str]]
    """The branch and suite of each scoreboard."""
    board: pb.Scoreboard | None
    run: Run | None
    """The run that `board` shows."""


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


def scoreboard_page(
    session: Session, actor: Actor, name: str, branch: str, suite: str
) -> ScoreboardPage:
    """Read the matching scoreboard. Of several, prefer main or master, then the most cells."""
    repository = actor.find_repository(session, name)
    boards = scoreboard.branches_and_suites(session, repository.id)
    matching = [each for each in boards if branch in ("", each[0]) and suite in ("", each[1])]
    if (branch or suite) and not matching:
        raise NotFoundError("no run of that branch and suite has ended; choose another scoreboard")
    usual = [each for each in matching if each[0] in _USUAL_BRANCHES] or matching[:1]
    newest = filter(None, (scoreboard.newest_run(session, repository.id, *each) for each in usual))

    def cell_count(run: Run) -> int:
        return len(runs.cells_of(session, run.id))

    run = max(newest, key=cell_count, default=None)
    board = scoreboard.scoreboard(session, run, now()) if run else None
    return ScoreboardPage(repository, boards, board, run)


def run_for_badge(
    session: Session, actor: Actor, name: str, branch: str, suite: str
) -> pb.Run | None:
    """Find the run of the branch's newest measured commit. By default, of main or master."""
    query = select(Run).where(
        Run.repository_id == actor.find_repository(session, name).id,
        col(Run.branch).in_([branch] if branch else _USUAL_BRANCHES),
        col(Run.finished_at).is_not(None),
        Run.state != State.CANCELLED,
        *([Run.suite == suite] if suite else []),
    )
    newest_first = query.order_by(col(Run.depth).desc(), col(Run.created_at).desc()).limit(50)
    run = next((each for each in session.exec(newest_first) if not each.departures), None)
    return actor.view_run(session, run) if run else None
