"""A run that is ready to be queued: its commits pinned, and its suite planned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sqlmodel import Session

from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.scheduling.requirements import AgentRequirements, Priority
from benchfleet_coordinator.store import lifecycle, publications, repositories, runs
from benchfleet_coordinator.store.columns import digest
from benchfleet_coordinator.store.tables.core import Job, Queue, Repository, Run
from benchfleet_coordinator.store.tables.triggers import Trigger
from benchfleet_shared.errors import ConflictError
from benchfleet_shared.model.cells import file_name
from benchfleet_shared.model.plan import MeasureOptions
from benchfleet_shared.model.states import State
from benchfleet_shared.rpc.convert import to_message
from benchfleet_shared.suite.inputs import non_default_inputs
from benchfleet_shared.suite.model import Reference, Suite, Variants
from benchfleet_shared.suite.placeholders import PlaceholderFiller
from benchfleet_shared.suite.planning import RunParameters, plan_jobs, publications_of
from benchfleet_shared.v1 import jobs_pb2


@dataclass(frozen=True)
class ResolvedRef:
    sha: str
    ref: str = ""
    """What to call it."""


@dataclass(frozen=True)
class RunRequest:
    suite_name: str
    suite: Suite
    head: ResolvedRef
    base: ResolvedRef | None
    """Used only by a suite whose sides are commits."""
    submitted_by: str
    inputs: Mapping[str, str] = field(default_factory=dict)
    adjustments: MeasureOptions = field(default_factory=MeasureOptions)
    caveats: tuple[str, ...] = ()
    priority: Priority = Priority.AWAITED
    branch: str | None = None
    """The one whose history it is to be part of."""


@dataclass(frozen=True)
class PlannedRun:
    run: Run
    jobs: Sequence[Job]
    queues: Sequence[Queue]

    def enqueue(self, session: Session, now: datetime, trigger: Trigger | None = None) -> Run:
        for queue in self.queues:
            session.merge(queue)
        lifecycle.enqueue(session, self.run, self.jobs, now, trigger)
        return self.run


def plan_run(
    wanted: RunRequest, repository: Repository, history: GitRepository, now: datetime
) -> PlannedRun:
    run = _run(wanted, repository, history, now)
    occasion = RunParameters(
        suite_name=run.suite,
        repository_url=repository.url,
        head=run.head_sha,
        base=run.base_sha,
        trusted=run.trusted,
        inputs=run.inputs,
        adjustments=wanted.adjustments,
        scheduled=wanted.priority == Priority.SCHEDULED,
        publishing_branch=_collects_for(run, history),
    )
    jobs, queues = [], {}
    for position, (plan, labels) in enumerate(plan_jobs(wanted.suite, occasion)):
        queue = AgentRequirements(
            repository.name,
            [*labels],
            run.trusted,
            plan.gpus,
            bool(plan.container),
            wanted.priority,
            plan.required_features,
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
    return PlannedRun(run, jobs, list(queues.values()))


def _collects_for(run: Run, history: GitRepository) -> str | None:
    branch = next((each["branch"] for each in run.publications if "branch" in each), None)
    return branch if branch and run.branch == history.default_branch() else None


def _run(wanted: RunRequest, repository: Repository, history: GitRepository, now: datetime) -> Run:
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
        departures=non_default_inputs(suite, wanted.inputs),
        caveats=caveats,
        submitted_by=wanted.submitted_by,
        created_at=now,
    )
    # A run of some benchmarks would make its commit count as measured, and publish only those.
    selection = wanted.adjustments.benchmarks
    if wanted.branch and trusted and not (wanted.adjustments.against_itself or selection):
        run.branch, run.depth = wanted.branch, history.depth(head.sha)
        run.subject = history.subject(head.sha)
        _plan_publishing(run, suite, history)
    if suite.concurrency and not selection:
        # Each branch and pull request has its own groups, so a stranger cancels nobody else's runs.
        group = PlaceholderFiller(wanted.inputs).text(suite.concurrency, "concurrency")
        run.concurrency = digest([run.suite, run.branch, None if run.branch else head.ref, group])
    return run


def _plan_publishing(run: Run, own: Suite, history: GitRepository) -> None:
    """The default branch names the places, since the coordinator's credential pushes to them."""
    default = history.default_branch()
    if not (own.publish and default and run.branch):
        return
    tip = history.resolve(default)
    suite = own if tip == run.head_sha else history.suites_at(tip).get(run.suite)
    if not (suite and suite.publish):
        run.caveats.append(f"Nothing is published until `publish` is on {default}.")
        return
    for each in publications_of(suite, run.inputs):
        if each.branch == run.branch:
            run.caveats.append(f"Nothing is published to {run.branch}, which would then run again.")
        elif run.branch == default:
            run.publications.append(publications.settings_of(each))
        elif each.branch and each.site:
            below = f"{each.path.rstrip('/')}/branches/{file_name(run.branch)}"
            site_alone = each.model_copy(update={"path": below, "files": ()})
            run.publications.append(publications.settings_of(site_alone))


def retry(session: Session, run_id: str, submitted_by: str, now: datetime) -> Run:
    """A new run of the same commits and plans, approved if that one was. It keeps its results."""
    old = runs.find(session, run_id)
    if not old.state.is_final:
        raise ConflictError(f"run {old.id} is still {old.state}; wait for it, or cancel it first")
    repositories.find(session, session.get_one(Repository, old.repository_id).name)
    run = Run(
        **old.model_dump(exclude={"id", "finished_at", "submitted_by"}), submitted_by=submitted_by
    )
    run.first_created_at = old.first_created_at or old.created_at
    jobs = [
        Job(**job.model_dump(exclude={"id", "run_id", "cancel_requested"}), run_id=run.id)
        for job in runs.jobs_of(session, old.id)[: len(runs.cells_of(session, old.id)) + 1]
    ]
    trigger = session.get(Trigger, old.id)
    if trigger:
        trigger = Trigger(**trigger.model_dump(exclude={"run_id", "log_key"}), run_id=run.id)
    lifecycle.enqueue(session, run, jobs, now, trigger)
    return run
