"""What each message of the outbox says, rendered from the database as it is now."""

from dataclasses import dataclass
from datetime import datetime

from sqlmodel import Session

from benchfleet_coordinator.forges.buttons import APPROVE
from benchfleet_coordinator.forges.github.api import (
    Action,
    Check,
    CheckStatus,
    Conclusion,
    StatusState,
)
from benchfleet_coordinator.store import runs, triggered
from benchfleet_coordinator.store.tables.core import Run
from benchfleet_coordinator.store.tables.forge import Pull
from benchfleet_coordinator.store.tables.triggers import Trigger, TriggerCause
from benchfleet_coordinator.views import messages
from benchfleet_shared.model.states import State
from benchfleet_shared.reports import answer, markdown, phrases
from benchfleet_shared.v1 import control_pb2

_CHECKS: dict[State, tuple[CheckStatus, Conclusion | None, StatusState]] = {
    # GitHub shows a check's buttons only once it is complete.
    State.AWAITING_APPROVAL: ("completed", "action_required", "pending"),
    State.QUEUED: ("queued", None, "pending"),
    State.RUNNING: ("in_progress", None, "pending"),
    State.SUCCEEDED: ("completed", "success", "success"),
    State.FAILED: ("completed", "failure", "error"),
    State.TIMED_OUT: ("completed", "timed_out", "error"),
    State.CANCELLED: ("completed", "cancelled", "error"),
}
_APPROVE = Action("Approve and run", "Run this commit, and no later one", APPROVE)


@dataclass(frozen=True)
class Standing:
    """A commit's standing, as an App's check or as a token's status."""

    sha: str
    check: Check
    status: StatusState
    superseded: bool = False
    """A newer run has the same name on this commit, where GitHub shows what came last."""


@dataclass(frozen=True)
class Posts:
    public_url: str | None

    def comment(self, session: Session, repository_id: str, number: int, now: datetime) -> str:
        pull = session.get_one(Pull, (repository_id, number))
        found = triggered.of_pull(session, repository_id, number)
        # However late an older commit is run again, the newest commit's runs come first.
        by_age = sorted(found, key=lambda each: each[0].head_sha == pull.head_sha)
        entries = [
            markdown.ReportedRun(self._view(session, run, now), run.head_sha != pull.head_sha)
            for run, _ in triggered.newest_of_each_suite(session, by_age)
        ]
        if not (entries or pull.problem):
            return "### The suite file is in order, and no suite runs for this commit."
        return markdown.render(entries, pull.problem)

    def standing(self, session: Session, run_id: str, now: datetime) -> Standing:
        run = session.get_one(Run, run_id)
        view = self._view(session, run, now)
        status, conclusion, state = _CHECKS[run.state]
        if phrases.fails_gate(view):
            conclusion, state = "failure", "failure"
        elif run.state == State.SUCCEEDED and phrases.is_unjudged(view):
            conclusion, state = "failure", "error"
        elif run.state == State.SUCCEEDED and answer.leaves_doubt(phrases.merged_comparison(view)):
            conclusion = "neutral"  # A commit status has no such state.
        waiting = run.state == State.AWAITING_APPROVAL
        check = Check(
            name=_check_name(session, run, session.get_one(Trigger, run.id)),
            external_id=run.id,
            status=status,
            conclusion=conclusion,
            title=markdown.headline(view),
            summary=markdown.render([markdown.ReportedRun(view)]),
            details_url=view.log_url or None,
            actions=(_APPROVE,) if waiting else (),
        )
        on_commit = triggered.of_commit(session, run.repository_id, run.head_sha)
        *_, newest = (
            each for each, trigger in on_commit if _check_name(session, each, trigger) == check.name
        )
        return Standing(run.head_sha, check, state, superseded=newest.id != run.id)

    def commit_comment(self, session: Session, run_id: str, now: datetime) -> tuple[str, str]:
        """The commit, and the text."""
        run = session.get_one(Run, run_id)
        mentions = " ".join(f"@{each}" for each in session.get_one(Trigger, run_id).notify)
        room = markdown.MAX_BYTES - len(mentions)
        report = markdown.render(
            [markdown.ReportedRun(self._view(session, run, now))], max_bytes=room
        )
        return run.head_sha, f"{report}\n{mentions}"

    def _view(self, session: Session, run: Run, now: datetime) -> control_pb2.Run:
        view = messages.run(session, run, now)
        if self.public_url:
            key = session.get_one(Trigger, run.id).log_key
            view.log_url = f"{self.public_url.rstrip('/')}/runs/{run.id}/log?key={key}"
        return view


def _check_name(session: Session, run: Run, trigger: Trigger) -> str:
    """A push has its own rules and `--bench` leaves rows out, so neither may guard merging."""
    if runs.has_selection(session, run.id):
        return f"benchfleet / {run.suite} (selected)"
    guards_merging = trigger.cause not in (
        TriggerCause.PUSH,
        TriggerCause.WORKFLOW,
        TriggerCause.SCHEDULE,
    )
    return f"benchfleet / {run.suite}" + ("" if guards_merging else f" ({trigger.cause})")


def problem_standing(sha: str, problem: str) -> Standing:
    if not problem:
        mended = "The suite file is in order."
        return Standing(
            sha, Check("benchfleet", sha, "completed", "success", mended, mended), "success"
        )
    summary = markdown.render([], problem)
    check = Check("benchfleet", sha, "completed", "failure", problem, summary)
    return Standing(sha, check, "error")
