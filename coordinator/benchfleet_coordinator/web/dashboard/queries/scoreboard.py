"""What the scoreboards and badges show."""

from dataclasses import dataclass

from sqlmodel import Session, col, select

from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.store import runs
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.tables.core import Repository, Run
from benchfleet_coordinator.views import scoreboard
from benchfleet_shared.errors import NotFoundError
from benchfleet_shared.model.states import State
from benchfleet_shared.v1 import control_pb2 as pb

_USUAL_BRANCHES = ("main", "master")


@dataclass(frozen=True)
class ScoreboardPage:
    """One of a repository's scoreboards, and the list of them all."""

    repository: Repository
    boards: list[tuple[str, str]]
    """The branch and suite of each scoreboard."""
    board: pb.Scoreboard | None
    run: Run | None
    """The run that `board` shows."""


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
