"""Plans a bisection: finds its commits and its suite, and the job that compares its ends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from sqlmodel import Session

from benchfleet_coordinator.batches import bisections
from benchfleet_coordinator.git.repository import CommitInfo, GitRepository
from benchfleet_coordinator.scheduling.planner import ResolvedRef, RunRequest, plan_run
from benchfleet_coordinator.scheduling.requirements import Priority
from benchfleet_coordinator.store import runs
from benchfleet_coordinator.store.tables.batches import Batch, BisectionPlan
from benchfleet_coordinator.store.tables.core import Job, Queue, Repository
from benchfleet_shared.errors import InputError, NotFoundError
from benchfleet_shared.model.cells import cell_label
from benchfleet_shared.model.limits import SUITE_FILE
from benchfleet_shared.model.plan import MeasureOptions, Mode
from benchfleet_shared.suite.inputs import resolve_inputs
from benchfleet_shared.suite.load import choose_suite, load_suite_file
from benchfleet_shared.suite.model import Suite
from benchfleet_shared.v1 import control_pb2 as pb

MAX_COMMITS = 10_000


@dataclass(frozen=True)
class BisectionRequest:
    """A request for a bisection, with its refs not yet resolved."""

    repository: str
    good: str
    bad: str
    suite: str | None = None
    inputs: Mapping[str, str] = field(default_factory=dict)
    cell: Mapping[str, str] = field(default_factory=dict)
    """Values that choose one cell. Any that names one of the suite's inputs sets it."""
    options: MeasureOptions = field(default_factory=MeasureOptions)


@dataclass(frozen=True)
class PlannedBisection:
    """The rows of a bisection, not yet stored."""

    batch: Batch
    plan: BisectionPlan
    queue: Queue

    def start(self, session: Session, now: datetime) -> Batch:
        runs.add_queue(session, self.queue)
        session.add(self.batch)
        session.flush()
        session.add(self.plan)
        bisections.advance(session, self.batch, now)
        return self.batch


def plan_bisection(
    request: BisectionRequest,
    suite_file: bytes | None,
    submitted_by: str,
    repository: Repository,
    git: GitRepository,
    now: datetime,
) -> PlannedBisection:
    """`suite_file` replaces the repository's own."""
    good, bad = (ResolvedRef(git.resolve(ref), ref) for ref in (request.good, request.bad))
    commits = _commits_between(good, bad, git)
    files_commit, source = (bad.sha, suite_file) if suite_file else _suite_file(bad, git)
    name, suite = choose_suite(load_suite_file(source), request.suite)
    if suite.sides not in ("commits", "head"):
        raise InputError(f"the suite {name} does not compare commits; choose another with --suite")
    as_inputs = {key: value for key, value in request.cell.items() if key in suite.inputs}
    options = request.options
    if "mode" not in suite.measure.model_fields_set:
        options = replace(options, mode=options.mode or Mode.AUTO)
    ends = RunRequest(
        suite_name=name,
        suite=_for_steps(suite, options.explain),
        head=bad,
        base=good,
        submitted_by=submitted_by,
        inputs=resolve_inputs(suite, {**request.inputs, **as_inputs}),
        adjustments=options,
        priority=Priority.BISECTION,
        files_commit=files_commit,
    )
    planned = plan_run(ends, repository, git, now)
    job = _one_cell(planned.jobs, dict(request.cell.items() - as_inputs.items()))
    job.plan.keep_builds = True
    batch = Batch(
        repository_id=repository.id, suite=name, submitted_by=submitted_by, created_at=now
    )
    batch.bisection = pb.Bisection(
        good=pb.Commit(**vars(good)),
        bad=pb.Commit(**vars(bad)),
        cell=job.cell,
        commits=len(commits),
    )
    plan = BisectionPlan(
        batch_id=batch.id,
        commits=commits,
        plan=job.plan,
        queue_id=job.queue_id,
        inputs=planned.run.inputs,
    )
    return PlannedBisection(batch, plan, next(e for e in planned.queues if e.id == job.queue_id))


def _commits_between(
    good: ResolvedRef, bad: ResolvedRef, git: GitRepository
) -> dict[str, CommitInfo]:
    if good.sha == bad.sha:
        raise InputError("GOOD and BAD are the same commit; name an older commit as GOOD")
    if git.is_ancestor(bad.sha, good.sha):
        raise InputError("GOOD is newer than BAD; name the older commit first, for a speed-up too")
    if not git.is_ancestor(good.sha, bad.sha):
        raise InputError("GOOD is not an ancestor of BAD; use their merge base as GOOD")
    commits = git.commits_between(good.sha, bad.sha, MAX_COMMITS + 1)
    if len(commits) > MAX_COMMITS:
        raise InputError(f"the ends are over {MAX_COMMITS:,} commits apart; choose a newer GOOD")
    return commits


def _suite_file(bad: ResolvedRef, git: GitRepository) -> tuple[str, bytes]:
    """The suite file of `bad`, or else of the default branch, with the commit that has it."""
    default = git.default_branch()
    for sha in filter(None, (bad.sha, default and git.resolve(default))):
        if source := git.suite_file(sha):
            return sha, source
    raise NotFoundError(
        f"{bad.ref} has no {SUITE_FILE}; write one with `benchctl init`, and push it"
    )


def _for_steps(suite: Suite, explain: bool) -> Suite:
    """The suite without all that a step must not do, such as fail a gate or cancel a run."""
    unwanted = {"gate": False, "concurrency": None, "collect": None, "artifacts": ()}
    profile = suite.profile if explain else "false"
    return suite.model_copy(update={**unwanted, "sides": "commits", "profile": profile})


def _one_cell(jobs: Sequence[Job], values: Mapping[str, str]) -> Job:
    matching = [job for job in jobs if values.items() <= job.cell.items()]
    exact = [job for job in matching if job.cell == values]
    if exact or len(matching) == 1:
        return (exact or matching)[0]
    if not jobs[0].cell:
        raise InputError("the suite has no matrix; drop --cell")
    problem = f"{len(matching)} cells match" if matching else "no cell matches"
    example = cell_label((matching or jobs)[0].cell)
    raise InputError(f"a bisection measures one cell, but {problem}; use --cell, as in {example}")
