"""Runs as the rows of a list. A page of them takes two queries, however many cells they have."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlmodel import Session, col, select

from benchfleet_coordinator.store.tables.core import Job, Repository, Result, Run
from benchfleet_shared.model.states import State
from benchfleet_shared.model.verdicts import Verdict
from benchfleet_shared.reports.answer import counts_to_report
from benchfleet_shared.rpc.convert import enum_member
from benchfleet_shared.v1 import verdicts_pb2

PAGE_SIZE = 25


@dataclass
class Listed:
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
    def tally(self) -> dict[Verdict, int]:
        """The number of rows with each verdict, worst first."""
        counts = {
            verdict: count
            for number, count in self.verdicts.items()
            if (verdict := enum_member(number, Verdict, verdicts_pb2.Verdict))
        }
        return counts_to_report(counts)


def page_of_runs(
    session: Session, repositories: Sequence[Repository], state: State | None, page: int
) -> tuple[list[Listed], bool]:
    """Newest first; and whether there are older ones."""
    names = {each.id: each.name for each in repositories}
    owner = col(Run.repository_id)
    # For several, an expression keeps the planner on the index of dates, which needs no sorting.
    query = select(Run).where((owner.concat("") if len(names) > 1 else owner).in_(names))
    if state:
        query = query.where(Run.state == state)
    query = query.order_by(col(Run.created_at).desc()).offset((page - 1) * PAGE_SIZE)
    found = session.exec(query.limit(PAGE_SIZE + 1)).all()
    rows = {run.id: Listed(run, names[run.repository_id]) for run in found[:PAGE_SIZE]}
    cells = select(Job.run_id, col(Job.state), col(Result.comparison)).outerjoin(Result)
    for run_id, its_state, comparison in session.exec(
        cells.where(col(Job.run_id).in_(rows), ~col(Job.collects))
    ):
        row = rows[run_id]
        row.cells[its_state] += 1
        if comparison and its_state == State.SUCCEEDED:
            row.verdicts.update([each.verdict for each in comparison.findings])
            row.gate_failed |= comparison.gate == verdicts_pb2.GATE_RESULT_FAILED
            row.unjudged |= bool(comparison.unjudged)
    return list(rows.values()), len(found) > PAGE_SIZE
