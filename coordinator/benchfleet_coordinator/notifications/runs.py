"""The news in a finished run of a branch, and in a finished bisection."""

from collections.abc import Iterator

from benchfleet_coordinator.notifications.messages import Fact, News
from benchfleet_coordinator.store.columns import digest
from benchfleet_shared.model.cells import cell_label
from benchfleet_shared.model.verdicts import Comparison, Finding, Verdict
from benchfleet_shared.reports import batches, phrases
from benchfleet_shared.rpc.convert import from_message
from benchfleet_shared.suite.notifications import NotifyEvent
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1 import jobs_pb2, samples_pb2

_MAX_TESTS = 4
"""With a line for their number, they fill a message."""


def of_run(run: pb.Run, steps: list[Fact]) -> News:
    """Each cell's failures are one subject, which ends when the cell is measured without one."""
    facts, mended = [], []
    for job in phrases.all_jobs(run):
        name = phrases.job_name(run, job)
        subject = digest(["failures", run.branch, run.suite, dict(run.inputs), name])
        prefix = f"{name}: " if name else ""
        failures = [
            Fact(NotifyEvent.FAILURE, subject, digest(key), prefix + line)
            for key, line in _failures(job)
        ]
        facts += [*failures, *_regressions(run, job, prefix)]
        if (job.state == pb.STATE_SUCCEEDED or _only_base_failed(job)) and not failures:
            mended.append(subject)
    return News(
        place=f"{run.repository} ({run.suite}) on {run.branch}",
        facts=[*facts, *steps],
        context=f"Run {run.id}, at {run.head.sha[:10]}: {run.subject}",
        path=f"/runs/{run.id}",
        ended_subjects=mended,
    )


def of_bisection(batch: pb.Batch) -> News:
    facts = []
    for answer in batches.answers(batch):
        worse = [each for each in answer.findings if each.verdict == Verdict.REGRESSED]
        origin = answer.origin
        if worse and origin.kind == pb.ORIGIN_KIND_CULPRIT:
            more = f", and {len(worse) - 1:,} more" if len(worse) > 1 else ""
            line = f"{origin.after[:10]} ({origin.subject[:50]}): {_change(worse[0])}{more}"
            facts.append(Fact(NotifyEvent.CULPRIT, digest([batch.suite]), origin.after, line))
    cell = f", {cell_label(batch.bisection.cell)}" if batch.bisection.cell else ""
    return News(
        place=f"{batch.repository} ({batch.suite}{cell})",
        facts=facts,
        context=f"Found by the bisection {batch.id}.",
        path=f"/batches/{batch.id}",
    )


def _only_base_failed(job: pb.Job) -> bool:
    """As after the commit that mends a broken build."""
    return job.failure.side == samples_pb2.SIDE_BASE and job.failure.step == jobs_pb2.STEP_BUILD


def _failures(job: pb.Job) -> Iterator[tuple[object, str]]:
    """Each failure's kind and description. The kind leaves out what differs from night to night."""
    if _only_base_failed(job):
        return
    if job.HasField("failure"):
        yield [job.state, job.failure.step, job.failure.side], job.failure.message
    elif job.comparison.unjudged:
        yield "unjudged", f"could not judge: {job.comparison.unjudged}"
    for each in _findings(job):
        if each.verdict == Verdict.FAILED and each.primary:
            yield ["benchmark", each.name], f"{each.name} failed"


def _regressions(run: pb.Run, job: pb.Job, prefix: str) -> Iterator[Fact]:
    subject = digest(["regressions", run.suite, dict(run.inputs), run.head.sha])
    for each in _findings(job):
        if each.verdict == Verdict.REGRESSED and not each.accepted:
            for which, line in _lines(each):
                key = digest([prefix, each.name, each.metric, *which])
                yield Fact(NotifyEvent.REGRESSION, subject, key, prefix + line)


def _lines(finding: Finding) -> Iterator[tuple[list[str], str]]:
    """The lines about a row, each after what sets it apart. Changed tests get one each."""
    if not finding.tests:
        yield [], _change(finding)
        return
    total = len(finding.tests) + finding.unnamed_tests
    if total > _MAX_TESTS:
        yield [finding.tests_digest], f"{phrases.describe_tests(finding)}, such as:"
    for name in finding.tests[:_MAX_TESTS]:
        yield [name], f"{phrases.TEST_CHANGES[finding.metric]}: {name}"


def _findings(job: pb.Job) -> tuple[Finding, ...]:
    return from_message(job.comparison, Comparison).findings


def _change(finding: Finding) -> str:
    if finding.tests:
        return f"{phrases.describe_tests(finding)}, first {finding.tests[0]}"
    shown = phrases.format_finding(finding)
    return f"{phrases.row_label(finding)} {shown.change}, from {shown.base} to {shown.head}"
