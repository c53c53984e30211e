"""Plans a run: from a suite and its commits to the rows of the run, its jobs and their queues."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from sqlmodel import Session

from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.scheduling.requirements import AgentRequirements, Priority
from benchfleet_coordinator.store import lifecycle, publications, repositories, runs
from benchfleet_coordinator.store.columns import digest
from benchfleet_coordinator.store.tables.core import Job, Queue, Repository, Run
from benchfleet_coordinator.store.tables.triggers import Trigger
from benchfleet_shared.errors import ConflictError, UnavailableError
from benchfleet_shared.model.cells import file_name
from benchfleet_shared.model.plan import MeasureOptions
from benchfleet_shared.model.states import State
from benchfleet_shared.rpc.convert import to_message
from benchfleet_shared.suite.inputs import non_default_inputs
from benchfleet_shared.suite.model import Reference, Suite, Variants
from benchfleet_shared.suite.placeholders import PlaceholderFiller
from benchfleet_shared.suite.planning import RunParameters, plan_jobs, publications_of
from benchfleet_shared.v1 import jobs_pb2

_MAX_NEW_COMMITS = 500


@dataclass(frozen=True)
class ResolvedRef:
    """A commit, with the name by which reports call it."""

    sha: str
    ref: str = ""


@dataclass(frozen=True)
class RunRequest:
    """A request to run a suite on some commits."""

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
    """The branch whose history the run is to belong to."""
    files_commit: str | None = None
    """The commit from which both sides get the `from-head` paths. None for head."""
    merges: tuple[str, ...] | None = None
    """For a merge queue's commit, the heads of the pull requests that it stands for."""
    by_dependabot: bool = False
    """Such a run is untrusted, whatever its branch is called."""


@dataclass(frozen=True)
class PlannedRun:
    """The rows of a run, its jobs and their queues, not yet stored."""

    run: Run
    jobs: Sequence[Job]
    queues: Sequence[Queue]

    def enqueue(self, session: Session, now: datetime, trigger: Trigger | None = None) -> Run:
        name = session.get_one(Repository, self.run.repository_id).name
        for queue in self.queues:
            if queue.requirements["repository"] != name:
                raise UnavailableError(f"the repository has just been renamed to {name}; try again")
            runs.add_queue(session, queue)
        lifecycle.enqueue(session, self.run, self.jobs, now, trigger)
        return self.run


def plan_run(
    request: RunRequest, repository: Repository, git: GitRepository, now: datetime
) -> PlannedRun:
    request = _without_addresses(request, git)
    run = _new_run(request, repository, git, now)
    parameters = RunParameters(
        suite_name=run.suite,
        repository_url=repository.url,
        head=run.head_sha,
        base=run.base_sha,
        trusted=run.trusted,
        inputs=run.inputs,
        adjustments=request.adjustments,
        scheduled=request.priority == Priority.SCHEDULED,
        publishing_branch=_publishing_branch(run, git),
        files_commit=request.files_commit,
    )
    jobs = []
    queues = {}
    for position, (plan, labels) in enumerate(plan_jobs(request.suite, parameters)):
        queue = AgentRequirements(
            repository.name,
            [*labels],
            run.trusted,
            plan.gpus,
            bool(plan.container),
            request.priority,
            plan.required_features,
        ).queue()
        queues[queue.id] = queue
        job = Job(
            run_id=run.id,
            queue_id=queue.id,
            cell=dict(plan.cell),
            plan=to_message(replace(plan, list_packages=bool(run.branch)), jobs_pb2.Plan),
            state=State.QUEUED,
            position=position,
            collects=bool(plan.collect),
        )
        jobs.append(job)
    return PlannedRun(run, jobs, list(queues.values()))


def _without_addresses(request: RunRequest, git: GitRepository) -> RunRequest:
    """Withhold the secrets that hold addresses for notifications, whichever file asks for them."""
    asked = request.suite.secrets
    addresses = {*git.notify_secrets()} & {*asked} if asked else set()
    if not addresses:
        return request
    kept = tuple(each for each in asked if each not in addresses)
    caveat = f"No job gets {', '.join(sorted(addresses))}, since `notify` uses it as an address."
    suite = request.suite.model_copy(update={"secrets": kept})
    return replace(request, suite=suite, caveats=(*request.caveats, caveat))


def _publishing_branch(run: Run, git: GitRepository) -> str | None:
    """The publishing branch whose content `collect` gets; only on the default branch."""
    branch = next((each["branch"] for each in run.publications if "branch" in each), None)
    return branch if branch and run.branch == git.default_branch() else None


def _new_run(request: RunRequest, repository: Repository, git: GitRepository, now: datetime) -> Run:
    suite = request.suite
    head, base = request.head, request.base
    caveats = list(request.caveats)
    if isinstance(suite.sides, Reference):
        base = None
        caveats.append(
            "Base is the reference that the harness reports; the harness decides which runs first."
        )
    elif request.adjustments.against_itself:
        base = head
    elif suite.sides == "head":
        base = None
    elif isinstance(suite.sides, Variants):
        base = head
        names = f"{suite.sides.base.name or 'base'} and {suite.sides.head.name or 'head'}"
        caveats.append(f"The sides, {names}, are two variants of one commit.")
    commits = (each.sha for each in (head, base) if each)
    trusted = not request.by_dependabot and all(map(git.is_on_a_branch, commits))
    if suite.secrets and not trusted:
        by_dependabot = request.by_dependabot or git.is_dependabots(head.ref)
        cause = "Dependabot's" if by_dependabot else "on none of the repository's branches"
        caveats.append(f"A commit is {cause}, so it gets no secrets.")
    run = Run(
        repository_id=repository.id,
        suite=request.suite_name,
        state=State.QUEUED,
        head_sha=head.sha,
        head_ref=head.ref,
        base_sha=base.sha if base else None,
        base_ref=base.ref if base else "",
        trusted=trusted,
        inputs=dict(request.inputs),
        departures=non_default_inputs(suite, request.inputs),
        caveats=caveats,
        submitted_by=request.submitted_by,
        created_at=now,
    )
    # A run of only some benchmarks stays out of the history. In it, the run would make its commit
    # count as measured, and would publish partial results.
    selection = request.adjustments.benchmarks
    if request.branch and trusted and not (request.adjustments.against_itself or selection):
        run.branch = request.branch
        run.depth = git.depth(head.sha)
        run.subject = git.subject(head.sha)
        _plan_publishing(run, suite, git)
        run.new_commits = _new_commits(run, git)
        is_automatic = request.priority in (Priority.BRANCH, Priority.SCHEDULED)
        if suite.bisect and is_automatic and len(run.new_commits) > 1:
            run.bisect_due = True
    elif request.merges is not None:
        run.new_commits = [*request.merges, *_new_commits(run, git)]
    if suite.concurrency and not selection:
        # Each branch and pull request has its own groups, so a stranger cancels nobody else's runs.
        group = PlaceholderFiller(request.inputs).text(suite.concurrency, "concurrency")
        run.concurrency = digest([run.suite, run.branch, None if run.branch else head.ref, group])
    return run


def _new_commits(run: Run, git: GitRepository) -> list[str]:
    """The newest of the commits that the run's head has and its base lacks."""
    if run.base_sha in (None, run.head_sha):
        return []
    return list(git.commits_between(str(run.base_sha), run.head_sha, _MAX_NEW_COMMITS))


def _plan_publishing(run: Run, head_suite: Suite, git: GitRepository) -> None:
    """Set where the run is published, as the default branch's suite file says.

    Other branches may not choose, since the push uses the coordinator's credential.
    """
    default = git.default_branch()
    if not (head_suite.publish and default and run.branch):
        return
    tip = git.resolve(default)
    suite = head_suite if tip == run.head_sha else git.suites_at(tip).get(run.suite)
    if not (suite and suite.publish):
        run.caveats.append(f"Nothing is published until the suite has `publish` on {default}.")
        return
    for each in publications_of(suite, run.inputs):
        if each.branch == run.branch:
            run.caveats.append(
                f"Nothing is published to {run.branch}, as the push would start another run."
            )
        elif run.branch == default:
            run.publications.append(publications.settings_of(each))
        elif each.branch and each.site:
            below = f"{each.path.rstrip('/')}/branches/{file_name(run.branch)}"
            site_alone = each.model_copy(update={"path": below, "files": ()})
            run.publications.append(publications.settings_of(site_alone))


def retry(session: Session, run_id: str, submitted_by: str, now: datetime) -> Run:
    """Queue a new run of the same commits and plans, approved if the old one was."""
    old = runs.find(session, run_id)
    if not old.state.is_final:
        raise ConflictError(f"run {old.id} is still {old.state}; wait for it, or cancel it first")
    repositories.find(session, session.get_one(Repository, old.repository_id).name)
    same = old.model_dump(exclude={"id", "finished_at", "submitted_by", "batch_id", "cancelled_by"})
    run = Run(**same, submitted_by=submitted_by)
    run.retry_of = old.id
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
