"""What the lists of runs show. A page's rows take two queries, however many cells they have."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlmodel import Session, col, select

from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.store.tables.core import Job, Repository, Result, Run
from benchfleet_shared.model.states import State
from benchfleet_shared.model.verdicts import Verdict
from benchfleet_shared.reports.answer import counts_to_report
from benchfleet_shared.rpc.convert import enum_member
from benchfleet_shared.v1 import verdicts_pb2

_PAGE_SIZE = 25


@dataclass
class RunListRow:
    """A run in a list, with its cells counted by state and its findings by verdict."""

    run: Run
    repository: str
    cells: Counter[State] = field(default_factory=Counter)
    verdicts: Counter[int] = field(default_factory=Counter)
    gate_failed: bool = False
    unjudged: bool = False

    @property
    def state(self) -> str:
        if self.run.state == State.SUCCEEDED and (self.gate_failed or self.unjudged):
            return "gate failed" if self.gate_failed else "not judged"
        return self.run.state

    @property
    def verdict_counts(self) -> dict[Verdict, int]:
        """The number of rows with each verdict, worst first."""
        counts = {
            verdict: count
            for number, count in self.verdicts.items()
            if (verdict := enum_member(number, Verdict, verdicts_pb2.Verdict))
        }
        return counts_to_report(counts)


@dataclass(frozen=True)
class RunListPage:
    """One page of the runs of some repositories, newest first."""

    repositories: Sequence[Repository]
    rows: list[RunListRow]
    has_older: bool


def runs_of_all(session: Session, actor: Actor, state: State | None, page: int) -> RunListPage:
    """Read a page of the runs of every repository that the actor can see."""
    repositories = actor.visible_repositories(session)
    if not repositories:
        actor.require_token()
    return _run_list(session, repositories, state, page)


def runs_of_repository(
    session: Session, actor: Actor, name: str, state: State | None, page: int
) -> RunListPage:
    return _run_list(session, [actor.find_repository(session, name)], state, page)


def _run_list(
    session: Session, repositories: Sequence[Repository], state: State | None, page: int
) -> RunListPage:
    names = {each.id: each.name for each in repositories}
    owner = col(Run.repository_id)
    # With several repositories, `concat` makes the database use the index of dates, and not sort.
    query = select(Run).where((owner.concat("") if len(names) > 1 else owner).in_(names))
    if state:
        query = query.where(Run.state == state)
    query = query.order_by(col(Run.created_at).desc()).offset((page - 1) * _PAGE_SIZE)
    found = session.exec(query.limit(_PAGE_SIZE + 1)).all()
    rows = {run.id: RunListRow(run, names[run.repository_id]) for run in found[:_PAGE_SIZE]}
    cells = select(Job.run_id, col(Job.state), col(Result.comparison)).outerjoin(Result)
    for run_id, cell_state, comparison in session.exec(
        cells.where(col(Job.run_id).in_(rows), ~col(Job.collects))
    ):
        row = rows[run_id]
        row.cells[cell_state] += 1
        if comparison and cell_state == State.SUCCEEDED:
            row.verdicts.update([each.verdict for each in comparison.findings])
            row.gate_failed |= comparison.gate == verdicts_pb2.GATE_RESULT_FAILED
            row.unjudged |= bool(comparison.unjudged)
    return RunListPage(repositories, list(rows.values()), len(found) > _PAGE_SIZE)
