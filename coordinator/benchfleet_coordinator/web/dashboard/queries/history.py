"""Series and scoreboards, a page at a time."""

from dataclasses import dataclass

from sqlmodel import Session, select

from benchfleet_coordinator.history import trends
from benchfleet_coordinator.store import runs
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.tables.core import Repository, Run
from benchfleet_coordinator.store.tables.history import Series
from benchfleet_coordinator.views import scoreboard
from benchfleet_coordinator.views.redaction import redact_trend
from benchfleet_coordinator.web.dashboard.viewer import Viewer
from benchfleet_shared.errors import NotFoundError
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.history_pb2 import Trend

_PAGE_SIZE = 20
_RECENT_POINTS = 60
_USUAL_BRANCHES = ("main", "master")


@dataclass(frozen=True)
class TrendsPage:
    trends: list[Trend]
    """Each with its recent points alone."""
    total: int
    has_more: bool
    choices: dict[str, list[str]]
    """What the branch, the suite and the metric can be."""


@dataclass(frozen=True)
class Boards:
    boards: list[tuple[str, str]]
    """Each branch and suite that has one."""
    board: pb.Scoreboard | None
    """The best of those that were asked for."""
    run: Run | None


def page_of_trends(
    session: Session, repository: Repository, wanted: pb.SeriesFilter, page: int
) -> TrendsPage:
    """Any part of a benchmark's name will do."""
    ids = trends.matching(
        session,
        pb.SeriesFilter(
            repository=repository.name,
            branch=wanted.branch,
            suite=wanted.suite,
            metric=wanted.metric,
            benchmark=f"*{wanted.benchmark.strip()}*",
        ),
    )
    shown = ids[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE]
    kinds = select(Series.branch, Series.suite, Series.metric).distinct()
    rows = session.exec(kinds.where(Series.repository_id == repository.id)).all()
    choices = {
        name: sorted({row[index] for row in rows})
        for index, name in enumerate(("branch", "suite", "metric"))
    }
    found = [trends.trend(session, each, _RECENT_POINTS) for each in shown]
    return TrendsPage(found, len(ids), len(ids) > page * _PAGE_SIZE, choices)


def stretch_of_trend(session: Session, viewer: Viewer, series_id: str, page: int) -> Trend:
    trend = trends.trend(session, series_id, skip=(page - 1) * trends.DEFAULT_POINTS)
    if not viewer.token:
        redact_trend(trend)
    return trend


def scoreboards(session: Session, repository: Repository, branch: str, suite: str) -> Boards:
    boards = scoreboard.boards_of(session, repository.id)
    matching = [each for each in boards if branch in ("", each[0]) and suite in ("", each[1])]
    if (branch or suite) and not matching:
        raise NotFoundError("no run of that branch and suite has ended; choose another scoreboard")
    usual = [each for each in matching if each[0] in _USUAL_BRANCHES] or matching[:1]
    newest = filter(None, (scoreboard.newest_run(session, repository.id, *each) for each in usual))

    def cells(run: Run) -> int:
        return len(runs.cells_of(session, run.id))

    run = max(newest, key=cells, default=None)
    return Boards(boards, scoreboard.scoreboard(session, run, now()) if run else None, run)
