"""Pull requests. Events come late and in any order, so each is read as a state, not a step."""

import dataclasses
from datetime import datetime

from sqlmodel import Session

from benchfleet_coordinator.forges.commands import StartCommand
from benchfleet_coordinator.forges.context import Effect, EventContext, PlannedTrigger
from benchfleet_coordinator.forges.errors import IgnoredError
from benchfleet_coordinator.forges.events import PullRequest, PullRequestChanged
from benchfleet_coordinator.forges.suites import PullSuites
from benchfleet_coordinator.git import dependabot
from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.scheduling.planner import ResolvedRef, RunRequest, plan_run
from benchfleet_coordinator.scheduling.submission import base_on
from benchfleet_coordinator.store import lifecycle, outbox, triggered
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.tables.forge import Pull
from benchfleet_coordinator.store.tables.outbox import OutboxKind, OutboxMessage
from benchfleet_coordinator.store.tables.triggers import TriggerCause
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.limits import SUITE_FILE
from benchfleet_shared.model.plan import MeasureOptions
from benchfleet_shared.suite.inputs import resolve_inputs
from benchfleet_shared.suite.model import Suite
from benchfleet_shared.suite.triggers import PullRequestTrigger


@dataclasses.dataclass
class _SuiteSelection:
    """Which suites run for a pull request, and why the others do not."""

    planned: list[PlannedTrigger] = dataclasses.field(default_factory=list)
    skipped: list[str] = dataclasses.field(default_factory=list)
    problem: str | None = None


async def on_pull_request(context: EventContext, event: PullRequestChanged) -> Effect:
    """Record the pull request's new state, and start the suites that it calls for."""
    pull = event.pull
    known = await known_pull(context, pull.number)
    if known and await _is_outdated(context, known, pull, event.reopened):
        raise IgnoredError(f"#{pull.number} has moved on since this event")
    selection = _SuiteSelection()
    if pull.is_open:
        selection = await context.mirrors.read(
            context.repository, lambda git: _select_suites(context, pull, event.sender, git)
        )

    def apply(session: Session, now: datetime) -> str:
        row, outcomes = record_pull(session, context, pull, now)
        report_problem(session, row, selection.problem, now)
        outcomes += [
            each.enqueue_once(session, row.key, now, row.number) for each in selection.planned
        ]
        outcomes += [selection.problem] if selection.problem else selection.skipped
        state = "open" if pull.is_open else "closed"
        return f"#{row.number}: {'; '.join(outcomes) or state}"

    return apply


async def known_pull(context: EventContext, number: int) -> Pull | None:
    return await context.database.read(lambda s: s.get(Pull, (context.repository.id, number)))


async def _is_outdated(
    context: EventContext, known: Pull, pull: PullRequest, reopened: bool
) -> bool:
    """Whether an event shows an older state of the pull request than the one we have stored."""
    if not _differs(known, pull):
        return False
    if pull.updated_at != known.updated_at:
        return pull.updated_at < known.updated_at
    # A forge's times are whole seconds, so two events may share one.
    if not known.is_open:
        return not reopened
    if not pull.is_open or pull.head_sha == known.head_sha:
        return False

    def known_head_is_newer(git: GitRepository) -> bool:
        if tip := git.fetch_ref(context.api.pull_request_ref(pull.number)):
            return tip == known.head_sha
        return git.is_ancestor(pull.head_sha, known.head_sha)

    return await context.mirrors.read(context.repository, known_head_is_newer)


def _differs(known: Pull, pull: PullRequest) -> bool:
    state = pull.is_open, pull.head_sha, pull.base_branch
    return (known.is_open, known.head_sha, known.base_ref) != state


def record_pull(
    session: Session, context: EventContext, pull: PullRequest, now: datetime
) -> tuple[Pull, list[str]]:
    """Store the pull request's state, and cancel the runs that it makes pointless."""
    state = {"is_open": pull.is_open, "head_sha": pull.head_sha, "base_ref": pull.base_branch}
    key = {"repository_id": context.repository.id, "number": pull.number}
    row = session.get(Pull, key)
    if row is None:
        row = Pull.model_validate(
            key | state | {"head_seen_at": context.received_at, "updated_at": pull.updated_at}
        )
        session.add(row)
    row.updated_at = max(row.updated_at, pull.updated_at)
    row.dependabot_branch = pull.dependabot_branch or row.dependabot_branch
    row.merge_commit = pull.merge_commit or row.merge_commit
    if not _differs(row, pull):
        return row, []
    if row.head_sha != pull.head_sha:
        row.head_seen_at = context.received_at
    row.sqlmodel_update(state | {"revision": row.revision + 1})
    runs = triggered.of_pull(session, row.repository_id, row.number)
    unfinished = [run for run, _ in runs if not run.state.is_final]
    for run in unfinished:
        lifecycle.cancel(session, run, "a newer push" if row.is_open else "closing", now)
    if runs and row.is_open:
        outbox.enqueue(session, row.repository_id, OutboxKind.COMMENT, row.number, now)
    return row, [f"cancelled run {run.id}" for run in unfinished]


def report_problem(session: Session, row: Pull, problem: str | None, now: datetime) -> None:
    """Update the report and the commit's status if the suite file's problem has changed."""
    if row.is_open and problem != row.problem:
        row.problem = problem
        outbox.enqueue(session, row.repository_id, OutboxKind.COMMENT, row.number, now)
    reported = session.get(OutboxMessage, (row.repository_id, OutboxKind.PROBLEM, row.head_sha))
    if row.is_open and (problem or "") != (reported.text if reported else ""):
        outbox.enqueue(
            session, row.repository_id, OutboxKind.PROBLEM, row.head_sha, now, problem or ""
        )


def _select_suites(
    context: EventContext, pull: PullRequest, sender: str, git: GitRepository
) -> _SuiteSelection:
    available = PullSuites.read(pull, context.api.pull_request_ref(pull.number), git)
    if available.problem:
        return _SuiteSelection(problem=available.problem)
    selection = _SuiteSelection(
        skipped=[] if available.suites else [f"{pull.base_branch} has no {SUITE_FILE}"]
    )
    for name, suite in available.suites.items():
        try:
            if reason := _skip_reason(suite, pull, git):
                selection.skipped.append(f"{name}: skipped, as {reason}")
            else:
                planned = plan_for_pull(context, pull, name, suite, StartCommand(), sender, git)
                selection.planned.append(planned)
        except InputError as error:
            selection.problem = f"{SUITE_FILE}: suite {name}: {error}"
    return selection


def _skip_reason(suite: Suite, pull: PullRequest, git: GitRepository) -> str | None:
    trigger = suite.triggers.pull_request
    if trigger is None:
        return "it has no pull-request trigger"
    since = git.merge_base(pull.head_sha, git.resolve(pull.base_branch))
    changed = git.changed_paths(since, pull.head_sha)
    return trigger.skip_reason(pull.base_branch, pull.labels, pull.is_draft, changed)


def plan_for_pull(
    context: EventContext,
    pull: PullRequest,
    name: str,
    suite: Suite,
    command: StartCommand,
    by: str,
    git: GitRepository,
) -> PlannedTrigger:
    """Plan one suite's run of the pull request's head, and decide whether it needs approval."""
    head = ResolvedRef(pull.head_sha, f"pull request {pull.number}")
    base = base_on(pull.base_branch, head.sha, suite, git)
    inputs = resolve_inputs(suite, command.inputs)
    options = MeasureOptions(benchmarks=command.benchmarks)
    by_dependabot = pull.author == dependabot.LOGIN
    request = RunRequest(name, suite, head, base, by, inputs, options, by_dependabot=by_dependabot)
    planned = plan_run(request, context.repository, git, now())
    approval = (suite.triggers.pull_request or PullRequestTrigger()).approval
    from_outside = pull.is_fork or not planned.run.trusted
    planned.run.needs_approval = approval == "always" or (approval == "forks" and from_outside)
    return PlannedTrigger(planned, suite, TriggerCause.PULL_REQUEST)
