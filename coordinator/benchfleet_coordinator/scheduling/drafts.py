"""A run that is ready to be queued: its commits pinned, and its suite planned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlmodel import Session

from benchfleet_coordinator.scheduling.commits import History
from benchfleet_coordinator.scheduling.requirements import Priority, Requirements
from benchfleet_coordinator.store import lifecycle, publications, repositories, runs
from benchfleet_coordinator.store.columns import digest
from benchfleet_coordinator.store.github_tables import Trigger
from benchfleet_coordinator.store.tables import Job, Queue, Repository, Run
from benchfleet_shared.cells import file_name
from benchfleet_shared.errors import ConflictError
from benchfleet_shared.plan import Adjustments
from benchfleet_shared.states import State
from benchfleet_shared.suite.inputs import departures
from benchfleet_shared.suite.model import Reference, Suite, Variants
from benchfleet_shared.suite.placeholders import Filler
from benchfleet_shared.suite.planning import Occasion, plan_jobs, publications_of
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
    priority: Priority = Priority.AWAITED
    branch: str | None = None
    """The one whose history it is to be part of."""


@dataclass(frozen=True)
class Draft:
    run: Run
    jobs: Sequence[Job]
    queues: Sequence[Queue]

    def enqueue(self, session: Session, now: datetime, trigger: Trigger | None = None) -> Run:
        for queue in self.queues:
            session.merge(queue)
        lifecycle.enqueue(session, self.run, self.jobs, now, trigger)
        return self.run


def draft(wanted: Wanted, repository: Repository, history: History, now: datetime) -> Draft:
    run = _run(wanted, repository, history, now)
    occasion = Occasion(
        suite_name=run.suite,
        repository_url=repository.url,
        head=run.head_sha,
        base=run.base_sha,
        trusted=run.trusted,
        inputs=run.inputs,
        adjustments=wanted.adjustments,
        scheduled=wanted.priority == Priority.SCHEDULED,
        publishes=bool(run.publications),
    )
    jobs, queues = [], {}
    for position, (plan, labels) in enumerate(plan_jobs(wanted.suite, occasion)):
        queue = Requirements(
            repository.name,
            [*labels],
            run.trusted,
            plan.gpus,
            bool(plan.container),
            wanted.priority,
        ).queue()
        queues[queue.id] = queue
        job = Job(
            run_id=run.id,
            queue_id=queue.id,
            cell=dict(plan.cell),
            plan=to_message(plan, jobs_pb2.Plan),
            state=State.QUEUED,
            position=position,
            collects=bool(plan.collect),
        )
        jobs.append(job)
    return Draft(run, jobs, list(queues.values()))


def _run(wanted: Wanted, repository: Repository, history: History, now: datetime) -> Run:
    suite, head, base, caveats = wanted.suite, wanted.head, wanted.base, list(wanted.caveats)
    if isinstance(suite.sides, Reference):
        base = None
        caveats.append("Base is the reference that the harness reports, in its own order.")
    elif wanted.adjustments.against_itself:
        base = head
    elif suite.sides == "head":
        base = None
    elif isinstance(suite.sides, Variants):
        base = head
        names = f"{suite.sides.base.name or 'base'} and {suite.sides.head.name or 'head'}"
        caveats.append(f"The sides, {names}, are two variants of one commit.")
    trusted = all(history.is_on_a_branch(each.sha) for each in (head, base) if each)
    if suite.secrets and not trusted:
        caveats.append("A commit is on none of the repository's branches, so it gets no secrets.")
    run = Run(
        repository_id=repository.id,
        suite=wanted.suite_name,
        state=State.QUEUED,
        head_sha=head.sha,
        head_ref=head.ref,
        base_sha=base.sha if base else None,
        base_ref=base.ref if base else "",
        trusted=trusted,
        inputs=dict(wanted.inputs),
        departures=departures(suite, wanted.inputs),
        concurrency=suite.concurrency
        and Filler(wanted.inputs).text(suite.concurrency, "concurrency"),
        caveats=caveats,
        submitted_by=wanted.submitted_by,
        created_at=now,
    )
    if wanted.branch and trusted and not wanted.adjustments.against_itself:
        run.branch, run.depth = wanted.branch, history.depth(head.sha)
        run.subject = history.subject(head.sha)
        run.publications = _publications(suite, run, history) if suite.publish else []
    if run.concurrency and not trusted:
        # Or a stranger's commit could cancel the repository's own runs.
        run.concurrency = f"{head.ref}: {run.concurrency}"
    # An input can be longer than an index takes.
    run.concurrency = run.concurrency and digest(run.concurrency)
    return run


def _publications(suite: Suite, run: Run, history: History) -> list[dict[str, Any]]:
    """Another branch's site goes below the default branch's."""
    assert run.branch
    below = "" if run.branch == history.default_branch() else f"/branches/{file_name(run.branch)}"
    return [
        publications.settings_of(
            each.model_copy(update={"path": each.path.rstrip("/") + below}) if each.branch else each
        )
        for each in publications_of(suite, run.inputs)
    ]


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
        for job in runs.jobs_of(session, old.id)[: len(runs.cells_of(session, old.id)) + 1]
    ]
    trigger = session.get(Trigger, old.id)
    if trigger:
        trigger = Trigger(**trigger.model_dump(exclude={"run_id", "log_key"}), run_id=run.id)
    lifecycle.enqueue(session, run, jobs, now, trigger)
    return run
