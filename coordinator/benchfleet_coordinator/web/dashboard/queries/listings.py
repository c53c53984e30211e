"""What the lists of runs show. The number of queries does not grow with their cells."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, func, select

from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.scheduling.waiting import explain_wait
from benchfleet_coordinator.store import found_verdicts, publications
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.tables.core import Job, Repository, Result, Run
from benchfleet_shared.model.run_verdicts import RunVerdict
from benchfleet_shared.model.states import State
from benchfleet_shared.model.verdicts import Verdict
from benchfleet_shared.reports.answer import counts_to_report
from benchfleet_shared.rpc.convert import enum_member
from benchfleet_shared.v1 import verdicts_pb2

_PAGE_SIZE = 25
# A list shows these in place of the state `succeeded`.
_SHOWN_AS_STATES = (RunVerdict.GATE_FAILED, RunVerdict.NOT_JUDGED)


@dataclass(frozen=True)
class RunFilter:
    """The runs that a reader asked for."""

    state: State | None = None
    verdict: RunVerdict | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        found = [col(Run.state) == self.state] if self.state else []
        if self.verdict:
            found.append(found_verdicts.has(self.verdict))
        if self.state == State.SUCCEEDED and self.verdict not in _SHOWN_AS_STATES:
            found += [~found_verdicts.has(each) for each in _SHOWN_AS_STATES]
        return found


@dataclass
class RunListRow:
    """A run in a list, with its cells counted by state and its findings by verdict."""

    run: Run
    repository: str
    cells: Counter[State] = field(default_factory=Counter)
    verdicts: Counter[int] = field(default_factory=Counter)
    gate_failed: bool = False
    unjudged: bool = False
    unpublished: bool = False
    stuck: str = ""
    """Why no agent could take one of its jobs, if that is so."""

    @property
    def state(self) -> str:
        if self.run.state == State.SUCCEEDED and (self.gate_failed or self.unjudged):
            return "gate failed" if self.gate_failed else "not judged"
        if self.run.cancelled_by and not self.run.finished_at:
            return "cancelling"
        return "stuck" if self.stuck and not self.cells[State.RUNNING] else self.run.state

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


def runs_of_all(session: Session, actor: Actor, wanted: RunFilter, page: int) -> RunListPage:
    """Read a page of the runs of every repository that the actor can see."""
    repositories = actor.visible_repositories(session)
    if not repositories:
        actor.require_token()
    return _run_list(session, actor, repositories, wanted, page)


def runs_of_repository(
    session: Session, actor: Actor, name: str, wanted: RunFilter, page: int
) -> RunListPage:
    return _run_list(session, actor, [actor.find_repository(session, name)], wanted, page)


def _run_list(
    session: Session, actor: Actor, repositories: Sequence[Repository], wanted: RunFilter, page: int
) -> RunListPage:
    names = {each.id: each.name for each in repositories}
    owner = col(Run.repository_id)
    # With several repositories, `concat` makes the database use the index of dates, and not sort.
    query = select(Run).where((owner.concat("") if len(names) > 1 else owner).in_(names))
    query = query.where(*wanted.conditions())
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
    if not actor.is_visitor:  # The reasons name agents, and publications are private.
        for run_id in publications.failing_runs(session, rows):
            rows[run_id].unpublished = True
        _mark_stuck(session, {key: row for key, row in rows.items() if row.cells[State.QUEUED]})
    return RunListPage(repositories, list(rows.values()), len(found) > _PAGE_SIZE)


def _mark_stuck(session: Session, rows: dict[str, RunListRow]) -> None:
    """Note why a job is stuck. That depends only on its queue, so each queue is asked once."""
    if not rows:
        return
    ready = select(Job.run_id, Job.queue_id, func.min(Job.id)).where(
        col(Job.run_id).in_(rows), Job.state == State.QUEUED, col(Job.ready_at).is_not(None)
    )
    reasons: dict[str, str] = {}
    for run_id, queue_id, job_id in session.exec(ready.group_by(Job.run_id, Job.queue_id)).all():
        if queue_id not in reasons:
            waiting = explain_wait(session, session.get_one(Job, job_id), now())
            reasons[queue_id] = waiting.reason if waiting.unmet else ""
        rows[run_id].stuck = rows[run_id].stuck or reasons[queue_id]
