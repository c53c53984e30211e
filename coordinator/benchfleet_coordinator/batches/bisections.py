"""Takes a bisection one step further: reads its finished runs, and queues the next or ends it."""

from datetime import datetime
from itertools import takewhile
from typing import Any

from sqlmodel import Session

from benchfleet_coordinator.batches.commit_graph import CommitGraph
from benchfleet_coordinator.batches.search import Progress, false_alarm_share, search
from benchfleet_coordinator.batches.steps import Purpose, Question, Row, Step
from benchfleet_coordinator.git.repository import CommitInfo
from benchfleet_coordinator.store import batches, lifecycle, notify_events, outbox, runs
from benchfleet_coordinator.store.tables.batches import Batch, BisectionPlan
from benchfleet_coordinator.store.tables.core import Job, Repository, Result, Run
from benchfleet_coordinator.store.tables.outbox import OutboxKind
from benchfleet_shared.model.policy import Policy
from benchfleet_shared.model.states import State
from benchfleet_shared.model.verdicts import JUDGED, Comparison
from benchfleet_shared.reports.batches import regressing_culprits
from benchfleet_shared.rpc.convert import from_message, to_message
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1 import jobs_pb2, samples_pb2, verdicts_pb2

_JUDGE_NOTHING = verdicts_pb2.Override(benchmark="*", metric="*", judge=False)
"""Comes before a step's own overrides, since other rows would only keep it from settling."""


def advance(session: Session, batch: Batch, now: datetime) -> None:
    """Queue the next step of a bisection whose runs have all ended, or finish it."""
    assert batch.bisection
    stored = session.get_one(BisectionPlan, batch.id)
    made = batches.runs_of(session, batch.id)
    good, bad = batch.bisection.good.sha, batch.bisection.bad.sha
    if not made:
        _queue(session, batch, stored, Progress(question=Question(good, bad, Purpose.ENDS, 1)), now)
        return
    if any(each.state == State.CANCELLED for each in made):
        batches.finish(session, batch, State.CANCELLED, now)
        return
    results = [session.get_one(Result, runs.jobs_of(session, each.id)[0].id) for each in made]
    steps = [
        _step(session, run, result, run is made[0])
        for run, result in zip(made, results, strict=True)
    ]
    if failure := _why_ends_failed(steps[0], results[0]):
        batch.bisection = _changed(batch.bisection, failure=failure)
        batches.finish(session, batch, State.FAILED, now)
        return
    parents = {sha: CommitInfo(*each).parents for sha, each in stored.commits.items()}
    policy = from_message(stored.plan.policy, Policy)
    progress = search(CommitGraph(good, bad, parents), policy, steps)
    batch.bisection = _with_progress(batch.bisection, progress, stored)
    if progress.question:
        _queue(session, batch, stored, progress, now)
        return
    batches.finish(session, batch, State.SUCCEEDED, now)
    if regressing_culprits(batch.bisection):
        source = notify_events.EventSource.BISECTION
        notify_events.enqueue(session, batch.repository_id, source, batch.id, now)
    if stored.source_run_id and session.get_one(Repository, batch.repository_id).github_name:
        for sha in regressing_culprits(batch.bisection):
            subject = f"{batch.id}/{sha}"
            outbox.enqueue(session, batch.repository_id, OutboxKind.CULPRIT, subject, now)


def _step(session: Session, run: Run, result: Result, is_first: bool) -> Step:
    assert run.base_sha
    comparison = from_message(result.comparison or verdicts_pb2.Comparison(), Comparison)
    overrides = session.get_one(Job, result.job_id).plan.policy.overrides
    own = takewhile(lambda each: each != _JUDGE_NOTHING, reversed(overrides))
    asked = frozenset(Row(each.benchmark, each.metric) for each in own)
    broken = None
    if run.state != State.SUCCEEDED:
        failure = result.outcome.failure
        # The input that can be bad is the choice of benchmarks, which head may lack.
        base_failed = failure.side == samples_pb2.SIDE_BASE and not failure.bad_input
        broken = run.base_sha if base_failed else run.head_sha
    findings = {Row(each.name, each.metric): each for each in comparison.findings}
    return Step(run.id, run.base_sha, run.head_sha, findings, None if is_first else asked, broken)


def _why_ends_failed(step: Step, result: Result) -> jobs_pb2.Failure | None:
    if step.broken:
        return result.outcome.failure
    if any(each.verdict in JUDGED for each in step.findings.values()):
        return None
    return jobs_pb2.Failure(
        message=f"no benchmark could be compared between the ends; see run {step.run_id}, and "
        "choose ends on which the benchmarks run"
    )


def _changed(bisection: pb.Bisection, **fields: Any) -> pb.Bisection:
    """A copy with other results. A stored message must be replaced for the change to be saved."""
    kept = {name: getattr(bisection, name) for name in ("good", "bad", "cell", "commits")}
    return pb.Bisection(**kept | fields)


def _with_progress(
    bisection: pb.Bisection, progress: Progress, stored: BisectionPlan
) -> pb.Bisection:
    origins = [to_message(each, pb.Origin) for each in progress.origins]
    for each in origins:
        each.subject = _subject(stored, each.after)
    inconclusive = [to_message(each, verdicts_pb2.Finding) for each in progress.inconclusive]
    left_out = {"skipped": progress.skipped, "unsearched": progress.unsearched}
    return _changed(bisection, origins=origins, inconclusive=inconclusive, **left_out)


def _subject(stored: BisectionPlan, sha: str) -> str:
    return CommitInfo(*stored.commits[sha]).subject if sha in stored.commits else ""


def _queue(
    session: Session, batch: Batch, stored: BisectionPlan, progress: Progress, now: datetime
) -> None:
    assert progress.question
    base, head, purpose, effort = progress.question
    earlier = batches.runs_of(session, batch.id)
    longer = f", with {effort} times the budget" if effort > 1 else ""
    run = Run(
        repository_id=batch.repository_id,
        batch_id=batch.id,
        suite=batch.suite,
        state=State.QUEUED,
        head_sha=head,
        head_ref="",
        base_sha=base,
        base_ref="",
        subject=_subject(stored, head),
        trusted=stored.plan.trusted,
        inputs=stored.inputs,
        caveats=[f"Step {len(earlier) + 1} {purpose}{longer}."],
        submitted_by=batch.submitted_by,
    )
    plan = _step_plan(stored, progress, len(earlier) + 1)
    job = Job(
        run_id=run.id, queue_id=stored.queue_id, cell=dict(plan.cell), plan=plan, state=State.QUEUED
    )
    lifecycle.enqueue(session, run, [job], now)


def _step_plan(stored: BisectionPlan, progress: Progress, number: int) -> jobs_pb2.Plan:
    assert progress.question
    base, head, purpose, effort = progress.question
    plan = jobs_pb2.Plan()
    plan.CopyFrom(stored.plan)
    plan.sides[0].commit, plan.sides[1].commit = head, base
    plan.policy.false_alarm_rate *= false_alarm_share(number)
    plan.policy.max_rounds *= effort
    plan.timeout_seconds += (effort - 1) * plan.schedule.budget_seconds
    plan.schedule.budget_seconds *= effort
    # Any step of two neighbours may be the one that confirms a culprit, unless it only narrows.
    is_parent = head in stored.commits and base in CommitInfo(*stored.commits[head]).parents
    if purpose == Purpose.NARROW or not is_parent:
        plan.ClearField("profile")
    if progress.thresholds:
        if plan.HasField("results"):
            plan.benchmarks[:] = sorted({row.benchmark for row in progress.thresholds})
        plan.policy.overrides.append(_JUDGE_NOTHING)
        for (benchmark, metric), threshold in progress.thresholds.items():
            plan.policy.overrides.add(
                benchmark=benchmark, metric=metric, threshold=threshold, judge=True
            )
    return plan
