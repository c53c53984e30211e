"""What the scoreboards and badges show."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import Session

from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.store import branch_runs
from benchfleet_coordinator.store.branch_runs import RunGroup
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.tables.core import Repository, Run
from benchfleet_coordinator.views.scoreboard import MAX_RUNS, Scoreboard, scoreboard
from benchfleet_shared.errors import NotFoundError
from benchfleet_shared.model.cells import cell_label
from benchfleet_shared.v1 import control_pb2 as pb

_USUAL_BRANCHES = ("main", "master")


@dataclass(frozen=True)
class ScoreboardChoice:
    """Conditions on a repository's scoreboards. An empty field matches them all."""

    branch: str = ""
    suite: str = ""
    inputs: str = ""
    """The label of the inputs that are not at their defaults, such as `size=tiny`."""
    run_id: str = ""
    """A run that belongs to the scoreboard."""


@dataclass(frozen=True)
class ScoreboardPage:
    """One of a repository's scoreboards, and the list of them all."""

    repository: Repository
    boards: list[RunGroup]
    board: Scoreboard | None
    run: Run | None
    """The latest run of the commit that `board` shows."""


def scoreboard_page(
    session: Session, actor: Actor, name: str, choice: ScoreboardChoice
) -> ScoreboardPage:
    """Read the matching scoreboard.

    Of several, prefer main or master, then default inputs, then the most cells.
    """
    repository = actor.find_repository(session, name)
    boards = branch_runs.groups(session, repository.id)
    matching = _matching(session, repository, boards, choice)
    if not matching and choice != ScoreboardChoice():
        raise NotFoundError("no run has that branch, suite and inputs; choose another scoreboard")
    usual = [each for each in matching if each.branch in _USUAL_BRANCHES] or matching[:1]
    candidates = [each for each in usual if not each.inputs] or usual[:1]
    found = (
        scoreboard(session, branch_runs.newest_first(session, repository.id, each, MAX_RUNS), now())
        for each in candidates
    )
    board = max(filter(None, found), key=lambda each: len(each.scores), default=None)
    run = session.get_one(Run, board.run_id) if board else None
    return ScoreboardPage(repository, boards, board, run)


def _matching(
    session: Session, repository: Repository, boards: Sequence[RunGroup], choice: ScoreboardChoice
) -> list[RunGroup]:
    if choice.run_id:
        run = session.get(Run, choice.run_id)
        if run is None or run.repository_id != repository.id:
            return []
        group = RunGroup(run.branch or "", run.suite, run.departures)
        return [group] if group in boards else []
    return [
        each
        for each in boards
        if choice.branch in ("", each.branch)
        and choice.suite in ("", each.suite)
        and choice.inputs in ("", cell_label(each.inputs))
    ]


def run_for_badge(
    session: Session, actor: Actor, name: str, branch: str, suite: str
) -> pb.Run | None:
    """Find the run of the branch's newest measured commit. By default, of main or master."""
    repository = actor.find_repository(session, name)
    branches = [branch] if branch else _USUAL_BRANCHES
    newest = (
        branch_runs.newest_finished(session, repository.id, each)
        for each in branch_runs.groups(session, repository.id)
        if each.branch in branches and suite in ("", each.suite) and not each.inputs
    )
    run = max(filter(None, newest), key=lambda each: (each.depth, each.created_at), default=None)
    return actor.view_run(session, run) if run else None
