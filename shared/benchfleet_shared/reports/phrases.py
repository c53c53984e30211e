"""The sentences and table cells that the terminal, Markdown and HTML reports share."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from benchfleet_shared.model.cells import cell_label
from benchfleet_shared.model.verdicts import (
    Acceptance,
    Basis,
    ChangeOfTest,
    Comparison,
    Finding,
    GateResult,
    Verdict,
)
from benchfleet_shared.rpc.convert import enum_word, from_message
from benchfleet_shared.text.quantities import format_duration, format_percent, format_value, plural
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1 import jobs_pb2, samples_pb2, verdicts_pb2

TEST_CHANGES: dict[str, str] = {
    ChangeOfTest.NEWLY_FAILING: "newly failing",
    ChangeOfTest.ADDED_FAILING: "added and failing",
    ChangeOfTest.NEWLY_SKIPPED: "newly skipped",
    ChangeOfTest.VANISHED: "vanished",
    ChangeOfTest.NEWLY_PASSING: "newly passing",
}
"""The words for each metric whose row counts changed tests."""
_NEAR_NORMAL_FOOTNOTE = "* This interval assumes roughly normal noise; unmarked ones do not."
_SHORTEST_PREFIX = 12
_STOP_REASONS = {
    verdicts_pb2.STOP_REASON_SETTLED: ", until every result was settled",
    verdicts_pb2.STOP_REASON_BUDGET: ", until the time budget ran out",
    verdicts_pb2.STOP_REASON_MAX_ROUNDS: " (the max-rounds limit)",
    verdicts_pb2.STOP_REASON_DISTURBED: ", until too many were voided by GPU disturbances",
}
_EXECUTORS = {
    jobs_pb2.EXECUTOR_SANDBOX: "in a sandbox ",
    jobs_pb2.EXECUTOR_CONTAINER: "in a container ",
}
_STEPS = {
    jobs_pb2.STEP_CHECKOUT: "checking out",
    jobs_pb2.STEP_CONTAINER: "preparing {side}'s image",
    jobs_pb2.STEP_BUILD: "building {side}",
    jobs_pb2.STEP_WAIT_FOR_GPU: "waiting for a free, cool GPU",
    jobs_pb2.STEP_WARMUP: "warming up",
    jobs_pb2.STEP_MEASURE: "measuring",
    jobs_pb2.STEP_ARTIFACTS: "saving artifacts",
    jobs_pb2.STEP_COLLECT: "collecting",
    jobs_pb2.STEP_PROFILE: "profiling",
}


class FormattedFinding(NamedTuple):
    """The numbers of one row of a report, as text."""

    base: str
    head: str
    change: str
    interval: str


def merged_comparison(run: pb.Run) -> Comparison:
    """Returns one comparison with the rows of all the cells that succeeded."""
    succeeded = (job for job in run.jobs if job.state == pb.STATE_SUCCEEDED)
    parts = [from_message(job.comparison, Comparison) for job in succeeded]
    gates = [part.gate for part in parts if part.gate]
    # The gate passes only when every cell has passed it.
    unjudged = next((part.unjudged for part in parts if part.unjudged), "")
    answered = gates and len(parts) == len(run.jobs) and not unjudged
    findings = tuple(finding for part in parts for finding in part.findings)
    if GateResult.FAILED in gates:
        return Comparison("", 0, findings, GateResult.FAILED)
    return Comparison("", 0, findings, GateResult.PASSED if answered else None, unjudged)


def all_jobs(run: pb.Run) -> list[pb.Job]:
    """Returns the run's jobs, followed by its `collect` job if it has one."""
    return [*run.jobs, *([run.collect] if run.HasField("collect") else [])]


def job_name(run: pb.Run, job: pb.Job) -> str:
    """Returns the job's cell or `collect`. Empty for a run's only job."""
    return "collect" if job.id == run.collect.id else cell_label(job.cell)


def format_finding(finding: Finding) -> FormattedFinding:
    def value(number: float | None) -> str:
        return "-" if number is None else format_value(number, finding.unit)

    def difference(number: float) -> str:
        return f"{'+' if number > 0 else ''}{value(number)}"

    def percent(fraction: float) -> str:
        return format_percent(fraction, signed=True)

    change = interval = ""
    if finding.change is not None:
        change = percent(finding.change)
    elif finding.difference is not None:
        change = difference(finding.difference)
    if finding.basis == Basis.EXACT:
        interval = "exact"
    elif ends := finding.interval:
        interval = f"{percent(ends.low)} to {percent(ends.high)}"
    elif ends := finding.difference_interval:
        interval = f"{difference(ends.low)} to {difference(ends.high)}"
    if finding.basis == Basis.NEAR_NORMAL:
        interval += " *"
    return FormattedFinding(value(finding.base), value(finding.head), change, interval)


def common_prefix(names: Sequence[str]) -> str:
    """Returns the folder, file, package or class that all the names begin with, if it is long."""
    if len(set(names)) < 2:
        return ""
    shared = os.path.commonprefix(names)[: min(map(len, names)) - 1]  # noqa: RUF071
    # A dot before a digit is part of a number, and brackets hold parameters.
    parts = re.match(r"[^([]*(?:::|/| > |(?<!\d)\.)", shared)
    return parts[0] if parts and len(parts[0]) >= _SHORTEST_PREFIX else ""


def row_label(finding: Finding) -> str:
    return finding.name if finding.primary else f"{finding.name} ({finding.metric})"


def describe_tests(finding: Finding) -> str:
    """Such as "3 tests newly failing", for a row that counts changed tests."""
    count = plural(len(finding.tests) + finding.unnamed_tests, "test")
    accepted = " (accepted)" if finding.accepted else ""
    return f"{count} {TEST_CHANGES.get(finding.metric, finding.metric)}{accepted}"


def describe_unnamed_tests(finding: Finding) -> str:
    return f"Only the first {len(finding.tests):,} names are kept; the JUnit report has the rest."


def describe_acceptance(accepted: Acceptance | verdicts_pb2.Acceptance) -> str:
    return f"Accepted by {accepted.by}: {accepted.reason}"


def notes(findings: Sequence[Finding]) -> list[tuple[str, str]]:
    """Returns each distinct note, paired with the names of the rows that have it."""
    names: dict[str, list[str]] = {}
    for each in findings:
        accepted = describe_acceptance(each.accepted) if each.accepted else ""
        for note in filter(None, [accepted, each.note]):
            names.setdefault(note, []).append(row_label(each))
    return [(list_in_brief(which), note) for note, which in names.items()]


def list_in_brief(names: Sequence[str]) -> str:
    return ", ".join(names[:2]) + (f" and {len(names) - 2:,} more" if len(names) > 2 else "")


def footnotes(findings: Sequence[Finding]) -> list[str]:
    """Returns the remarks that apply to many rows of a table."""
    sentences = []
    if any(each.basis == Basis.NEAR_NORMAL for each in findings):
        sentences.append(_NEAR_NORMAL_FOOTNOTE)
    unchanged = (each for each in findings if each.verdict == Verdict.UNCHANGED)
    if share := max((each.detectable_share or 0 for each in unchanged), default=0):
        sentences.append(
            f"`unchanged` can miss a slowdown that occurs in under {share:.0%} of the rounds."
        )
    return sentences


def job_caveats(job: pb.Job) -> list[str]:
    lost = [each for each in job.attempts if each.lost_because]
    sentences = [*job.caveats, *(f"Attempt {a.number} was lost: {a.lost_because}." for a in lost)]
    if job.selection:
        patterns = " or ".join(f"`{each}`" for each in job.selection)
        sentences.insert(0, f"This run is only for the benchmarks that match {patterns}.")
    return sentences


def describe_step(progress: jobs_pb2.Progress) -> str:
    side = enum_word(progress.side, samples_pb2.Side)
    return _STEPS.get(progress.step, "starting").format(side=side)


def describe_rounds(progress: jobs_pb2.Progress, seconds_since: float = 0) -> list[str]:
    if progress.step != jobs_pb2.STEP_MEASURE:
        return []
    details = [f"round {progress.round}"]
    if progress.open_benchmarks > 1:
        details.append(f"{plural(progress.open_benchmarks, 'benchmark')} not settled")
    if progress.HasField("seconds_left"):
        left = max(round(progress.seconds_left - seconds_since), 1)
        details.append(f"at most {format_duration(left)} left")
    return details


def describe_commit(commit: pb.Commit) -> str:
    named = commit.ref and not commit.sha.startswith(commit.ref)
    return f"{commit.sha[:10]} ({commit.ref})" if named else commit.sha[:10]


def describe_commits(run: pb.Run) -> str:
    base = f"Base {describe_commit(run.base)}, head" if run.HasField("base") else "Head"
    return f"{base} {describe_commit(run.head)}."


def describe_hardware(hardware: jobs_pb2.Hardware, gpus: Sequence[jobs_pb2.Gpu]) -> str:
    if not hardware.cpus:
        return ""
    memory = format_value(hardware.memory_bytes, "bytes")
    kinds = Counter(f"{each.model} out of service" if each.fault else each.model for each in gpus)
    cards = "".join(f"{count} × {kind}, " for kind, count in kinds.items())
    return f"{cards}{hardware.cpu_model}, {plural(hardware.cpus, 'CPU')}, {memory}"


def describe_mode(mode: jobs_pb2.Mode.ValueType) -> str:
    """Such as "duet mode". It is empty for interleaved mode, which is the default."""
    word = enum_word(mode, jobs_pb2.Mode)
    return f"{word} mode" if word and mode != jobs_pb2.MODE_INTERLEAVED else ""


def describe_method(job: pb.Job) -> str:
    """Says how a job was measured: its rounds, machine, threshold and false-alarm rate."""
    if not job.comparison.findings:
        return ""
    mode = f" in {name}" if (name := describe_mode(job.mode)) else ""
    attempt = job.attempts[-1]
    policy = job.policy
    place = _EXECUTORS.get(job.executor, "")
    stop = _STOP_REASONS.get(job.stop_reason, "")
    return (
        f"{plural(job.comparison.rounds, 'round')}{mode}{stop}, "
        f"{place}on {attempt.agent} ({describe_hardware(attempt.hardware, job.gpus)}). "
        f"Threshold {format_percent(policy.threshold)}, "
        f"false-alarm rate {format_percent(policy.false_alarm_rate)}."
    )


def fails_gate(run: pb.Run) -> bool:
    return any(job.comparison.gate == verdicts_pb2.GATE_RESULT_FAILED for job in run.jobs)


def has_open_regression(run: pb.Run) -> bool:
    """Whether a row has regressed, and nobody has accepted that."""
    return any(
        e.verdict == Verdict.REGRESSED and not e.accepted for e in merged_comparison(run).findings
    )


def is_unjudged(run: pb.Run) -> bool:
    return any(job.comparison.unjudged for job in run.jobs)
