"""Computes a job's verdicts from its stored rounds."""

import dataclasses
from collections.abc import Sequence

from benchfleet_coordinator.reporting import disturbances
from benchfleet_coordinator.reporting.noise import describe_noise
from benchfleet_coordinator.store.tables import Job, Result
from benchfleet_shared.policy import Policy
from benchfleet_shared.samples import Sample
from benchfleet_shared.v1 import agent_pb2, samples_pb2, verdicts_pb2
from benchfleet_shared.wire import from_message, to_message


def judge(job: Job, rounds: Sequence[samples_pb2.Round], outcome: agent_pb2.Outcome) -> Result:
    result = Result(job_id=job.id, outcome=outcome)
    if not rounds or outcome.ending == agent_pb2.ENDING_INTERRUPTED:
        return result
    from benchfleet_shared.stats import compare  # NumPy loads with the first result, not at start.

    policy = from_message(job.plan.policy, Policy)
    if outcome.ending != agent_pb2.ENDING_MEASURED:
        # What a broken job did measure is worth showing, but must never read as a pass.
        policy = dataclasses.replace(policy, gate=None)
    counted = [each for each in rounds if not each.disturbances]
    samples = [
        from_message(sample, Sample) for each in counted or rounds for sample in each.samples
    ]
    comparison = compare(samples, policy)
    if not counted:
        comparison = disturbances.nothing_shown(comparison, policy)
    if rounds[-1].disturbances:
        comparison = disturbances.blaming(comparison, rounds[-1].disturbances[0].cause)
    outcome.caveats.extend(disturbances.describe_gpus(rounds))
    outcome.caveats.extend(describe_noise([each.conditions for each in rounds]))
    result.gate, result.rounds = comparison.gate, comparison.rounds
    result.comparison = to_message(comparison, verdicts_pb2.Comparison)
    return result
