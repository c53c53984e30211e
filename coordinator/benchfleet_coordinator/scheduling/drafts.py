"""A run that is ready to be queued: its commits pinned, and its suite planned."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from sqlmodel import Session

from benchfleet_coordinator.scheduling.commits import History
from benchfleet_coordinator.scheduling.requirements import Requirements
from benchfleet_coordinator.store import lifecycle, repositories, runs
from benchfleet_coordinator.store.github_tables import Trigger
from benchfleet_coordinator.store.tables import Job, Queue, Repository, Run
from benchfleet_shared.errors import ConflictError
from benchfleet_shared.plan import Adjustments
from benchfleet_shared.states import State
from benchfleet_shared.suite.model import Suite
from benchfleet_shared.suite.planning import make_plan
from benchfleet_shared.v1 import jobs_pb2
from benchfleet_shared.wire import to_message


@dataclass(frozen=True)
class Pinned:
    sha: str
    ref: str = ""
    """What to call it."""


@dataclass(frozen=True)
class Wanted:
    suite_name: str
    suite: Suite
    head: Pinned
    base: Pinned | None
    """Used only by a suite whose sides are commits."""
    submitted_by: str
    inputs: Mapping[str, str] = field(default_factory=dict)
    adjustments: Adjustments = field(default_factory=Adjustments)
    caveats: tuple[str, ...] = ()


@dataclass(frozen=True)
class Draft:
    run: Run
    job: Job
    queue: Queue

    def enqueue(self, session: Session, now: datetime, trigger: Trigger | None = None) -> Run:
        session.merge(self.queue)
        lifecycle.enqueue(session, self.run, [self.job], now, trigger)
        return self.run


def draft(wanted: Wanted, repository: Repository, history: History, now: datetime) -> Draft:
    suite, head, base, caveats = wanted.suite, wanted.head, wanted.base, list(wanted.caveats)
    if wanted.adjustments.against_itself:
        base = head
    elif suite.sides == "head":
        base = None
    elif suite.sides != "commits":
        base = head
        caveats.append("The sides are two variants of one commit.")
    plan = make_plan(
        wanted.suite_name,
        suite,
        repository_url=repository.url,
        head=head.sha,
        base=base.sha if base else None,
        inputs=wanted.inputs,
        adjustments=wanted.adjustments,
    )
    run = Run(
        repository_id=repository.id,
        suite=wanted.suite_name,
        state=State.QUEUED,
        head_sha=head.sha,
        head_ref=head.ref,
        base_sha=base.sha if base else None,
        base_ref=base.ref if base else "",
        trusted=all(history.is_on_a_branch(each.sha) for each in (head, base) if each),
        inputs=dict(wanted.inputs),
        caveats=caveats,
        submitted_by=wanted.submitted_by,
        created_at=now,
    )
    queue = Requirements(
        repository.name, list(suite.runs_on.labels), run.trusted, plan.gpus
    ).queue()
    job = Job(
        run_id=run.id,
        queue_id=queue.id,
        cell={},
        plan=to_message(plan, jobs_pb2.Plan),
        state=State.QUEUED,
        created_at=now,
    )
    return Draft(run, job, queue)


def retry(session: Session, run_id: str, submitted_by: str, now: datetime) -> Run:
    """A new run of the same commits and plans, approved if that one was. It keeps its results."""
    old = runs.find(session, run_id)
    if not old.state.is_final:
        raise ConflictError(f"run {old.id} is still {old.state}; wait for it, or cancel it first")
    repositories.find(session, session.get_one(Repository, old.repository_id).name)
    run = Run(
        **old.model_dump(exclude={"id", "finished_at", "submitted_by"}), submitted_by=submitted_by
    )
    jobs = [
        Job(**job.model_dump(exclude={"id", "run_id", "cancel_requested"}), run_id=run.id)
        for job in runs.jobs_of(session, old.id)
    ]
    trigger = session.get(Trigger, old.id)
    if trigger:
        trigger = Trigger(**trigger.model_dump(exclude={"run_id", "log_key"}), run_id=run.id)
    lifecycle.enqueue(session, run, jobs, now, trigger)
    return run
