"""Computes a job's verdicts from its stored rounds."""

import dataclasses
from collections.abc import Iterable, Sequence

from benchfleet_coordinator.history.recording import PreviousPoint
from benchfleet_coordinator.results import disturbances
from benchfleet_coordinator.results.named_tests import ComparedTests
from benchfleet_coordinator.results.noise import describe_noise
from benchfleet_coordinator.store.tables.core import Job, Result
from benchfleet_shared.model.policy import Policy
from benchfleet_shared.model.rules import unmatched_overrides, with_present_names
from benchfleet_shared.model.samples import Sample, Side
from benchfleet_shared.model.verdicts import (
    CHANGED,
    ChangeOfTest,
    Comparison,
    Finding,
    GateResult,
    Verdict,
)
from benchfleet_shared.rpc.convert import from_message, to_message
from benchfleet_shared.v1 import agent_pb2, samples_pb2, verdicts_pb2


def valid_samples(rounds: Sequence[samples_pb2.Round]) -> list[Sample]:
    """The samples of the rounds that were not voided."""
    return [
        from_message(s, Sample) for each in rounds if not each.disturbances for s in each.samples
    ]


def judge(
    job: Job,
    rounds: Sequence[samples_pb2.Round],
    samples: Sequence[Sample],
    outcome: agent_pb2.Outcome,
    previous: PreviousPoint | None,
    tests: ComparedTests,
) -> Result:
    """The job's result: its verdicts and gate. Caveats are appended to `outcome`."""
    result = Result(job_id=job.id, outcome=outcome)
    if not rounds or outcome.ending == agent_pb2.ENDING_INTERRUPTED:
        return result
    policy = with_present_names(from_message(job.plan.policy, Policy), outcome.former_names)
    if outcome.ending != agent_pb2.ENDING_MEASURED:
        # What a broken job did measure is worth showing, but must never read as a pass.
        policy = dataclasses.replace(policy, gate=None, fail_broken=False)
    if not samples:
        voided = [from_message(sample, Sample) for each in rounds for sample in each.samples]
        comparison = disturbances.all_inconclusive(_compare(voided, policy), policy)
    elif previous:
        comparison = _against_previous(samples, previous, policy, outcome.run_failed)
        commit = f" at {previous.sha[:10]}" if previous.sha else ""
        outcome.caveats.append(
            f"Exact metrics are judged against their previous point, "
            f"measured{commit} on {previous.measured_at:%Y-%m-%d}."
        )
    else:
        comparison = _compare(samples, policy, rounds[0].conditions.seconds)
    comparison = tests.added_to(comparison, policy)
    outcome.caveats.extend(tests.caveats if samples else [])
    if outcome.benchmarks_are_new:
        comparison = dataclasses.replace(comparison, unjudged="")
    if not job.plan.benchmarks:
        rows = {(each.benchmark, each.metric) for each in samples}
        if tests.head:
            rows |= {(tests.benchmark, each.value) for each in ChangeOfTest}
        outcome.caveats.extend(unmatched_overrides(rows, policy) if rows else [])
    if job.plan.HasField("reference"):
        comparison = _with_nothing_added(comparison)
    if rounds[-1].disturbances:
        comparison = disturbances.with_cause(comparison, rounds[-1].disturbances[0].cause)
    outcome.caveats.extend(disturbances.describe_gpus(rounds))
    outcome.caveats.extend(describe_noise([each.conditions for each in rounds]))
    outcome.unjudged = comparison.unjudged
    _keep_explanations_of_changes(outcome, comparison)
    result.gate, result.rounds = comparison.gate, comparison.rounds
    result.comparison = to_message(comparison, verdicts_pb2.Comparison)
    return result


def _keep_explanations_of_changes(outcome: agent_pb2.Outcome, comparison: Comparison) -> None:
    """The agent profiles whatever probably changed, since it does not have the final verdicts."""
    found = {(each.benchmark, each.metric): each for each in outcome.explanations}
    rows = ((each.name, each.metric) for each in comparison.findings if each.verdict in CHANGED)
    kept = [found[row] for row in rows if row in found]
    del outcome.explanations[:]
    outcome.explanations.extend(kept)


def _compare(
    samples: Sequence[Sample], policy: Policy, round_seconds: float | None = None
) -> Comparison:
    # Imported here, so that a coordinator loads NumPy only once it has something to judge.
    from benchfleet_shared.stats.comparison import compare

    return compare(samples, policy, round_seconds)


def _with_nothing_added(comparison: Comparison) -> Comparison:
    """Turn `added` into `measured`: a row for which the harness has no reference is not new."""
    findings = [
        dataclasses.replace(each, verdict=Verdict.MEASURED)
        if each.verdict == Verdict.ADDED
        else each
        for each in comparison.findings
    ]
    return dataclasses.replace(comparison, findings=_worst_first(findings))


def _worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: list(Verdict).index(finding.verdict)))


def _against_previous(
    samples: Sequence[Sample], previous: PreviousPoint, policy: Policy, run_failed: bool
) -> Comparison:
    """Compare exact metrics with their previous point, for a job that has no base.

    The other rows are compared separately, since beside rows with a base they would be `added`.
    """
    present = {each.benchmark for each in samples}
    vanished = [each for each in previous.samples if run_failed and each.benchmark not in present]
    samples = [*samples, *(each._replace(side=Side.HEAD, failed=True) for each in vanished)]
    broken = {each.benchmark for each in samples if each.failed}
    rows = {(each.benchmark, each.metric) for each in samples}
    returned = [each for each in previous.earlier if (each.benchmark, each.metric) in rows]
    known = {(each.benchmark, each.metric): each for each in (*returned, *previous.samples)}
    base = [each for each in known.values() if each.benchmark not in broken]
    paired = {(each.benchmark, each.metric) for each in base}
    numbers = {each.round for each in samples}
    exact = [each._replace(round=number) for number in numbers for each in base]
    exact += [each for each in samples if (each.benchmark, each.metric) in paired]
    others = [each for each in samples if (each.benchmark, each.metric) not in paired]
    parts = [_compare(part, policy) for part in (exact, others) if part]
    findings = _worst_first(finding for part in parts for finding in part.findings)
    gates = [part.gate for part in parts if part.gate]
    gate = GateResult.FAILED if GateResult.FAILED in gates else next(iter(gates), None)
    return Comparison(parts[0].method, len(numbers), findings, gate)
