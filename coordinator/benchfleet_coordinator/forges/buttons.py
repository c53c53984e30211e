"""The buttons on a commit's status: Re-run and Approve."""

from datetime import datetime

from sqlmodel import Session

from benchfleet_coordinator.forges.context import Effect, EventContext, describe
from benchfleet_coordinator.forges.errors import IgnoredError
from benchfleet_coordinator.forges.events import Button, ButtonPressed
from benchfleet_coordinator.scheduling.planner import retry
from benchfleet_coordinator.scheduling.submission import check_still_trusted
from benchfleet_coordinator.store import lifecycle, triggered
from benchfleet_coordinator.store.tables.core import Run
from benchfleet_coordinator.store.tables.forge import Pull
from benchfleet_coordinator.store.tables.triggers import Trigger
from benchfleet_shared.model.states import State


async def on_button(context: EventContext, event: ButtonPressed) -> Effect:
    """Approve or repeat the runs that the button belongs to, if its user may."""
    approving = event.button == Button.APPROVE
    found = await context.database.read(triggered.of_commit, context.repository.id, event.head_sha)
    if event.run_id is not None:
        found = [(run, trigger) for run, trigger in found if run.id == event.run_id]
    if not found:
        raise IgnoredError("the check is not one of ours")
    newest = await context.database.read(triggered.newest_of_each_suite, found)
    login = event.sender
    permitted = [
        (run.id, trigger) for run, trigger in newest if await context.permits(login, trigger.allow)
    ]
    if not permitted:
        raise IgnoredError(f"{login} may not approve or start runs")
    if not approving:
        for run_id, _ in permitted:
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
