"""The buttons on a check: Re-run, and Approve."""

from datetime import datetime

from sqlmodel import Session

from benchfleet_coordinator.forges.context import Context, Effect, IgnoredError, describe
from benchfleet_coordinator.forges.github.payloads import CheckRunEvent, CheckSuiteEvent
from benchfleet_coordinator.scheduling.planner import retry
from benchfleet_coordinator.scheduling.submission import check_still_trusted
from benchfleet_coordinator.store import lifecycle, triggered
from benchfleet_coordinator.store.tables.core import Run
from benchfleet_coordinator.store.tables.forge import Pull
from benchfleet_coordinator.store.tables.triggers import Trigger
from benchfleet_shared.model.states import State

APPROVE = "approve"


async def on_check(context: Context, event: CheckRunEvent | CheckSuiteEvent) -> Effect:
    approving = isinstance(event, CheckRunEvent) and event.identifier == APPROVE
    if not (approving or event.action == "rerequested"):
        raise IgnoredError(f"the action {event.action} starts nothing")
    found = await context.database.read(triggered.of_commit, context.repository.id, event.head_sha)
    if isinstance(event, CheckRunEvent):
        found = [(run, trigger) for run, trigger in found if run.id == event.external_id]
    if not found:
        raise IgnoredError("the check is not one of ours")
    newest = await context.database.read(triggered.newest_of_each_suite, found)
    login = event.sender.login
    permitted = [
        (run.id, trigger) for run, trigger in newest if await context.permits(login, trigger.allow)
    ]
    if not permitted:
        raise IgnoredError(f"{login} may not approve or start runs")
    for run_id, _ in [] if approving else permitted:
        await check_still_trusted(context.database, context.mirrors, run_id)

    def apply(session: Session, now: datetime) -> str:
        act = _approve if approving else _rerun
        return "; ".join(
            act(session, session.get_one(Run, run_id), trigger, login, now)
            for run_id, trigger in permitted
        )

    return apply


def _approve(session: Session, run: Run, _trigger: Trigger, login: str, now: datetime) -> str:
    if run.state != State.AWAITING_APPROVAL:
        return f"nothing: run {run.id} is {run.state}"
    lifecycle.approve(session, run, login, now)
    return f"approve {describe(run)}"


def _rerun(session: Session, run: Run, trigger: Trigger, login: str, now: datetime) -> str:
    if not run.state.is_final:
        return f"nothing: run {run.id} is still {run.state}"
    pull = (
        session.get(Pull, (run.repository_id, trigger.pull_number)) if trigger.pull_number else None
    )
    if pull and not (pull.is_open and pull.key == trigger.key):
        return f"nothing: #{pull.number} has moved on since that run"
    return describe(retry(session, run.id, login, now))
