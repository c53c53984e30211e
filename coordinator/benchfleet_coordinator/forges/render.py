"""Renders comments and commit statuses from the database as it is now."""

from dataclasses import dataclass
from datetime import datetime

from sqlmodel import Session

from benchfleet_coordinator.forges.contract import CommitStatus, StatusWarning
from benchfleet_coordinator.forges.links import run_links
from benchfleet_coordinator.store import runs, triggered
from benchfleet_coordinator.store.tables.batches import Batch, BisectionPlan
from benchfleet_coordinator.store.tables.core import Run
from benchfleet_coordinator.store.tables.forge import Pull
from benchfleet_coordinator.store.tables.triggers import Trigger, TriggerCause
from benchfleet_coordinator.views import messages
from benchfleet_shared.model.states import State
from benchfleet_shared.reports import answer, markdown, phrases
from benchfleet_shared.v1 import control_pb2


@dataclass(frozen=True)
class MessageRenderer:
    """The writer of the reports and statuses that go to a forge."""

    public_url: str | None

    def report(self, session: Session, repository_id: str, number: int, now: datetime) -> str:
        """The text of a pull request's one comment."""
        pull = session.get_one(Pull, (repository_id, number))
        found = triggered.of_pull(session, repository_id, number)
        # However late an older commit is run again, the newest commit's runs come first.
        by_age = sorted(found, key=lambda each: each[0].head_sha == pull.head_sha)
        entries = [
            self._entry(session, run, now, outdated=run.head_sha != pull.head_sha)
            for run, _ in triggered.newest_of_each_suite(session, by_age)
        ]
        if not (entries or pull.problem):
            return "### The suite file is in order, and no suite runs for this commit."
        return markdown.render(entries, pull.problem)

    def run_status(self, session: Session, run_id: str, now: datetime) -> CommitStatus:
        run = session.get_one(Run, run_id)
        entry = self._entry(session, run, now)
        view = entry.run
        name = _status_name(session, run, session.get_one(Trigger, run.id))
        on_commit = triggered.of_commit(session, run.repository_id, run.head_sha)
        *_, newest = (
            each for each, trigger in on_commit if _status_name(session, each, trigger) == name
        )
        return CommitStatus(
            sha=run.head_sha,
            name=name,
            key=run.id,
            state=run.state,
            warning=_warning(run, view),
            title=markdown.headline(view),
            summary=markdown.render([entry]),
            url=entry.links.page or None,
            superseded=newest.id != run.id,
        )

    def commit_comment(self, session: Session, run_id: str, now: datetime) -> tuple[str, str]:
        """A run's commit, and the text of a comment on it."""
        run = session.get_one(Run, run_id)
        mentions = " ".join(f"@{each}" for each in session.get_one(Trigger, run_id).notify)
        max_bytes = markdown.MAX_BYTES - len(mentions)
        report = markdown.render([self._entry(session, run, now)], max_bytes=max_bytes)
        return run.head_sha, f"{report}\n{mentions}"

    def culprit_comment(self, session: Session, batch_id: str, sha: str, now: datetime) -> str:
        """The text of the comment on a commit that a bisection has found."""
        batch = messages.batch(session, session.get_one(Batch, batch_id), now)
        source = session.get_one(BisectionPlan, batch_id).source_run_id
        trigger = session.get(Trigger, source) if source else None
        mentions = " ".join(f"@{each}" for each in (trigger.notify if trigger else ()))
        url = f"{self.public_url.rstrip('/')}/batches/{batch_id}" if self.public_url else ""
        return f"{markdown.render_culprit(batch, sha, url)}\n{mentions}"

    def _entry(
        self, session: Session, run: Run, now: datetime, outdated: bool = False
    ) -> markdown.ReportedRun:
        view = messages.run(session, run, now)
        if not self.public_url:
            return markdown.ReportedRun(view, outdated)
        links = run_links(session, run, view, self.public_url.rstrip("/"))
        view.log_url = f"{links.page}/log?key={session.get_one(Trigger, run.id).log_key}"
        return markdown.ReportedRun(view, outdated, links)


def _status_name(session: Session, run: Run, trigger: Trigger) -> str:
    """The name of a run's status. Only a run that may allow a merge gets the plain one.

    A push has rules of its own, and `--bench` leaves benchmarks out.
    """
    if runs.has_selection(session, run.id):
        return f"benchfleet / {run.suite} (selected)"
    guards_merging = trigger.cause not in (
        TriggerCause.PUSH,
        TriggerCause.WORKFLOW,
        TriggerCause.SCHEDULE,
    )
    return f"benchfleet / {run.suite}" + ("" if guards_merging else f" ({trigger.cause})")


def _warning(run: Run, view: control_pb2.Run) -> StatusWarning | None:
    if phrases.fails_gate(view):
        return StatusWarning.GATE_FAILED
    if run.state != State.SUCCEEDED:
        return None
    if phrases.is_unjudged(view):
        return StatusWarning.UNJUDGED
    return (
        StatusWarning.INCONCLUSIVE if answer.leaves_doubt(phrases.merged_comparison(view)) else None
    )


def problem_status(sha: str, problem: str) -> CommitStatus:
    """The status that reports a broken suite file, or a mended one if `problem` is empty."""
    title = problem or "The suite file is in order."
    return CommitStatus(
        sha=sha,
        name="benchfleet",
        key=sha,
        state=State.FAILED if problem else State.SUCCEEDED,
        title=title,
        summary=markdown.render([], problem) if problem else title,
    )
