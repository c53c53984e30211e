"""Pull requests. Events come late and in any order, so each is read as a state, not as a step."""

import dataclasses
from datetime import datetime

from sqlmodel import Session

from benchfleet_coordinator.forges.commands import Start
from benchfleet_coordinator.forges.context import Context, Effect, IgnoredError, Launch
from benchfleet_coordinator.forges.github.payloads import PullRequest, PullRequestEvent
from benchfleet_coordinator.forges.suites import PullSuites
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

_ACTIONS = ("opened", "reopened", "synchronize", "ready_for_review", "labeled", "edited", "closed")


@dataclasses.dataclass
class _Survey:
    launches: list[Launch] = dataclasses.field(default_factory=list)
    skipped: list[str] = dataclasses.field(default_factory=list)
    problem: str | None = None


async def on_pull_request(context: Context, event: PullRequestEvent) -> Effect:
    if event.action not in _ACTIONS:
        raise IgnoredError(f"the action {event.action} starts nothing")
    pull = event.pull_request
    if event.action == "closed":
        pull = pull.model_copy(update={"state": "closed"})
    known = await known_pull(context, pull.number)
    if known and await _is_outdated(context, known, pull, reopened=event.action == "reopened"):
        raise IgnoredError(f"#{pull.number} has moved on since this event")
    survey = _Survey()
    if pull.state == "open":
        survey = await context.mirrors.read(
            context.repository, lambda history: _survey(context, pull, event.sender.login, history)
        )

    def apply(session: Session, now: datetime) -> str:
        row, outcomes = record_pull(session, context, pull, now)
        report_problem(session, row, survey.problem, now)
        outcomes += [e.enqueue_once(session, row.key, now, row.number) for e in survey.launches]
        outcomes += [survey.problem] if survey.problem else survey.skipped
        return f"#{row.number}: {'; '.join(outcomes) or pull.state}"

    return apply


async def known_pull(context: Context, number: int) -> Pull | None:
    return await context.database.read(lambda s: s.get(Pull, (context.repository.id, number)))


async def _is_outdated(context: Context, known: Pull, pull: PullRequest, reopened: bool) -> bool:
    if not _differs(known, pull):
        return False
    if pull.updated_at != known.updated_at:
        return pull.updated_at < known.updated_at
    # GitHub's times are whole seconds, so two events may share one.
    if not known.is_open:
        return not reopened
    if pull.state != "open" or pull.head.sha == known.head_sha:
        return False

    def known_head_is_newer(history: GitRepository) -> bool:
        if tip := history.pull_head(pull.number):
            return tip == known.head_sha
        return history.merge_base(pull.head.sha, known.head_sha) == pull.head.sha

    return await context.mirrors.read(context.repository, known_head_is_newer)


def _differs(known: Pull, pull: PullRequest) -> bool:
    now_is = pull.state == "open", pull.head.sha, pull.base.ref
    return (known.is_open, known.head_sha, known.base_ref) != now_is


def record_pull(
    session: Session, context: Context, pull: PullRequest, now: datetime
) -> tuple[Pull, list[str]]:
    """Store the pull request's state, and cancel the runs that it makes pointless."""
    state = {"is_open": pull.state == "open", "head_sha": pull.head.sha, "base_ref": pull.base.ref}
    key = {"repository_id": context.repository.id, "number": pull.number}
    row = session.get(Pull, key)
    if row is None:
        row = Pull.model_validate(
            key | state | {"head_seen_at": context.received_at, "updated_at": pull.updated_at}
        )
        session.add(row)
    row.updated_at = max(row.updated_at, pull.updated_at)
    if not _differs(row, pull):
        return row, []
    if row.head_sha != pull.head.sha:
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
    if row.is_open and problem != row.problem:
        row.problem = problem
        outbox.enqueue(session, row.repository_id, OutboxKind.COMMENT, row.number, now)
    reported = session.get(OutboxMessage, (row.repository_id, OutboxKind.PROBLEM, row.head_sha))
    if row.is_open and (problem or "") != (reported.text if reported else ""):
        outbox.enqueue(
            session, row.repository_id, OutboxKind.PROBLEM, row.head_sha, now, problem or ""
        )


def _survey(context: Context, pull: PullRequest, sender: str, history: GitRepository) -> _Survey:
    found = PullSuites.read(pull, history)
    if found.problem:
        return _Survey(problem=found.problem)
    survey = _Survey(skipped=[] if found.suites else [f"{pull.base.ref} has no {SUITE_FILE}"])
    for name, suite in found.suites.items():
        try:
            if objection := _objection(suite, pull, history):
                survey.skipped.append(f"{name}: skipped, as {objection}")
            else:
                launch = launch_for(context, pull, name, suite, Start(), sender, history)
                survey.launches.append(launch)
        except InputError as error:
            survey.problem = f"{SUITE_FILE}: suite {name}: {error}"
    return survey


def _objection(suite: Suite, pull: PullRequest, history: GitRepository) -> str | None:
    trigger = suite.triggers.pull_request
    if trigger is None:
        return "it has no pull-request trigger"
    since = history.merge_base(pull.head.sha, history.resolve(pull.base.ref))
    changed = history.changed_paths(since, pull.head.sha)
    return trigger.skip_reason(pull.base.ref, pull.labels, pull.draft, changed)


def launch_for(
    context: Context,
    pull: PullRequest,
    name: str,
    suite: Suite,
    asked: Start,
    by: str,
    history: GitRepository,
) -> Launch:
    head = ResolvedRef(pull.head.sha, f"pull request {pull.number}")
    base = base_on(pull.base.ref, head.sha, suite, history)
    inputs = resolve_inputs(suite, asked.inputs)
    wanted = RunRequest(
        name, suite, head, base, by, inputs, MeasureOptions(benchmarks=asked.benchmarks)
    )
    drafted = plan_run(wanted, context.repository, history, now())
    approval = (suite.triggers.pull_request or PullRequestTrigger()).approval
    from_outside = pull.is_fork or not drafted.run.trusted
    drafted.run.needs_approval = approval == "always" or (approval == "forks" and from_outside)
    return Launch(drafted, suite, TriggerCause.PULL_REQUEST)
