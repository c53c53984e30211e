"""Accepts regressions that are meant, and applies an acceptance to the runs that it covers."""

import math
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, or_, select

from benchfleet_coordinator.store import audit, run_subscribers, runs
from benchfleet_coordinator.store.tables.acceptances import AcceptedRegression
from benchfleet_coordinator.store.tables.core import Job, Result, Run
from benchfleet_coordinator.store.tables.forge import Pull
from benchfleet_coordinator.store.tables.triggers import Trigger
from benchfleet_coordinator.store.wakeups import notify_on_commit, run_topic
from benchfleet_shared.errors import ConflictError, InputError
from benchfleet_shared.model import selection
from benchfleet_shared.model.policy import Policy
from benchfleet_shared.model.rules import rule_for
from benchfleet_shared.model.states import State
from benchfleet_shared.model.verdicts import Finding, GateResult
from benchfleet_shared.rpc.convert import from_message
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.text.sanitize import one_line
from benchfleet_shared.v1 import verdicts_pb2 as pb

MAX_REASON_LENGTH = 500
_LARGER = "It is larger than the regression that was accepted."
_OTHER_TESTS = "These are not the same tests as those that were accepted."


def checked_reason(reason: str) -> str:
    if not (cleaned := one_line(reason).strip()):
        raise InputError("accepting a regression needs a reason; say why it is meant")
    if len(cleaned) > MAX_REASON_LENGTH:
        raise InputError(f"a reason may have up to {MAX_REASON_LENGTH} characters; shorten it")
    return cleaned


def open_regressions(session: Session, run: Run) -> set[str]:
    """The benchmarks that regressed in the run, and that nobody has accepted."""
    results = (result for _, result in _results(session, run))
    return {each.name for result in results for each in _open_rows(result.comparison)}


def accept(
    session: Session,
    run: Run,
    patterns: Sequence[str],
    acceptance: pb.Acceptance,
    signature: str,
    now: datetime,
) -> None:
    """Accept the run's regressions that match, or with no pattern all of them.

    `signature` identifies the person in the audit trail.
    """
    if not run.finished_at:
        raise ConflictError(f"run {run.id} is still {run.state}; wait for its verdicts")
    if not (names := open_regressions(session, run)):
        raise ConflictError(f"run {run.id} has no regression left to accept; see its report")
    selection.check_patterns(patterns)
    chosen = selection.select(patterns, names) if patterns else names
    for job, result in _results(session, run):
        comparison = _copy(result)
        for row in _open_rows(comparison):
            if row.name in chosen:
                row.accepted.CopyFrom(acceptance)
                _record(session, run, job, row, now)
        _store(result, comparison)
    subject = f"{plural(len(chosen), 'benchmark')} of {run.id}: {acceptance.reason}"
    audit.record(session, signature, "accept-run", subject, now)
    run_subscribers.run_changed(session, run, now)
    notify_on_commit(session, run_topic(run.id))


def apply_earlier(session: Session, run: Run, job: Job, result: Result, now: datetime) -> None:
    """Accept each regression of a new result that was accepted before, and has not grown."""
    if not _open_rows(result.comparison):
        return
    earlier = [each for each in _of_the_same_change(session, run) if each.cell == job.cell]
    policy = from_message(job.plan.policy, Policy)
    comparison = _copy(result)
    for row in _open_rows(comparison):
        same = [
            e.finding for e in earlier if (e.benchmark, e.finding.metric) == (row.name, row.metric)
        ]
        threshold = rule_for(row.name, row.metric, policy).threshold
        if covering := next((each for each in same if _covers(each, row, threshold)), None):
            row.accepted.CopyFrom(covering.accepted)
            _record(session, run, job, covering, now)
        elif same:
            why = _OTHER_TESTS if row.tests else _LARGER
            row.note = f"{why} {row.note}".strip()
    _store(result, comparison)


def _covers(accepted: pb.Finding, later: pb.Finding, threshold: float) -> bool:
    """Whether a later regression is no larger than the accepted one, allowing for noise.

    It must not be proven larger by the threshold, nor lie beyond the accepted interval. Changed
    tests are covered by name, and never by their number.
    """
    old, new = (from_message(each, Finding) for each in (accepted, later))
    if new.tests:
        is_subset = not new.unnamed_tests and set(new.tests) <= set(old.tests)
        return is_subset or new.tests_digest == old.tests_digest
    if old.change is None or new.change is None or not (old.interval and new.interval):
        return abs(new.difference or math.inf) <= abs(old.difference or 0) * (1 + threshold)
    limit = old.log_cost(old.change) + math.log1p(threshold)
    old_ends, new_ends = (
        [each.log_cost(end) for end in (ends.low, ends.high)]
        for each, ends in ((old, old.interval), (new, new.interval))
    )
    return min(new_ends) <= limit and new.log_cost(new.change) <= max(limit, *old_ends)


def _of_the_same_change(session: Session, run: Run) -> Sequence[AcceptedRegression]:
    """The acceptances of the run's pull request, or of anything that it brings to a branch."""
    trigger = session.get(Trigger, run.id)
    if trigger and trigger.pull_number:
        # Not by commit, since anybody can open a pull request with another's commit.
        is_same: ColumnElement[bool] = col(AcceptedRegression.pull_number) == trigger.pull_number
    else:
        commits = [run.head_sha, *(run.new_commits or ())]
        merged = select(Pull.number).where(
            Pull.repository_id == run.repository_id,
            or_(col(Pull.merge_commit).in_(commits), col(Pull.head_sha).in_(commits)),
        )
        is_same = or_(
            col(AcceptedRegression.head_sha).in_(commits),
            col(AcceptedRegression.pull_number).in_(merged),
        )
    query = select(AcceptedRegression).where(
        AcceptedRegression.repository_id == run.repository_id,
        AcceptedRegression.suite == run.suite,
        is_same,
    )
    return session.exec(query.order_by(col(AcceptedRegression.at).desc())).all()


def _results(session: Session, run: Run) -> list[tuple[Job, Result]]:
    measured = (job for job in runs.cells_of(session, run.id) if job.state == State.SUCCEEDED)
    return [(job, session.get_one(Result, job.id)) for job in measured]


def _open_rows(comparison: pb.Comparison | None) -> list[pb.Finding]:
    rows = comparison.findings if comparison else ()
    return [e for e in rows if e.verdict == pb.VERDICT_REGRESSED and not e.HasField("accepted")]


def _copy(result: Result) -> pb.Comparison:
    """A stored message must be replaced for a change to be saved."""
    copy = pb.Comparison()
    copy.CopyFrom(result.comparison or pb.Comparison())
    return copy


def _record(session: Session, run: Run, job: Job, finding: pb.Finding, now: datetime) -> None:
    trigger = session.get(Trigger, run.id)
    session.add(
        AcceptedRegression(
            repository_id=run.repository_id,
            run_id=run.id,
            head_sha=run.head_sha,
            pull_number=trigger.pull_number if trigger else None,
            suite=run.suite,
            cell=job.cell,
            benchmark=finding.name,
            finding=finding,
            at=now,
        )
    )


def _store(result: Result, comparison: pb.Comparison) -> None:
    for row in comparison.findings:
        row.fails_gate &= not row.HasField("accepted")
    if result.gate == GateResult.FAILED and not any(row.fails_gate for row in comparison.findings):
        result.gate, comparison.gate = GateResult.PASSED, pb.GATE_RESULT_PASSED
    result.comparison = comparison
