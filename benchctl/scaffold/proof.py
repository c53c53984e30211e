"""Proves a drafted suite by running it on head, and sizes it by what that took."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from benchctl.local.comparison import Request, compare_locally
from benchctl.scaffold.rendering import render
from benchfleet_shared.harnesses.draft import SECONDS_EACH, SuiteDraft
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1 import jobs_pb2, verdicts_pb2

_SECONDS_FOR_ALL = 0.8
"""The most time that one process should spend on all its benchmarks, if they can be that short."""
_GOOD_ROUNDS, _FEWEST_ROUNDS = 30, 10
_SHORTEST_BUDGET, _LONGEST_USUAL_BUDGET = 60, 300


@dataclass(frozen=True)
class Proof:
    """How a suite did on head."""

    draft: SuiteDraft
    """With its times sized, if it worked."""
    failure: jobs_pb2.Failure | None = None
    benchmarks: int = 0
    broken: tuple[str, ...] = ()
    seconds_per_round: float = 0
    """Of both sides."""


def prove(draft: SuiteDraft, repository: Path) -> Proof:
    """First with the shortest times, since there may be very many benchmarks."""
    shortest = min(SECONDS_EACH)
    proof = _run_once(replace(draft, seconds_each=shortest), repository)
    if proof.failure:
        return replace(proof, draft=draft)
    fitting = [each for each in SECONDS_EACH if each * proof.benchmarks <= _SECONDS_FOR_ALL]
    draft = replace(draft, seconds_each=max(fitting, default=shortest))
    if draft.whole_run != proof.draft.whole_run:
        proof = _run_once(draft, repository)
    return replace(proof, draft=replace(draft, budget_seconds=_budget(proof.seconds_per_round)))


def _budget(seconds_per_round: float) -> float:
    usual = min(max(_GOOD_ROUNDS * seconds_per_round, _SHORTEST_BUDGET), _LONGEST_USUAL_BUDGET)
    return 60 * math.ceil(max(usual, _FEWEST_ROUNDS * seconds_per_round) / 60)


def _run_once(draft: SuiteDraft, repository: Path) -> Proof:
    """As a comparison would, so that its build of head is kept for the first one."""
    file = yaml.safe_load(render([draft]))
    file["suites"][draft.name] |= {"sides": "head", "measure": {"max-rounds": 1}}
    request = Request(repository, suite_file=yaml.safe_dump(file).encode())
    with compare_locally(request) as (client, run):
        [job] = run.jobs
        if run.state != pb.STATE_SUCCEEDED:
            return Proof(draft, job.failure)
        [measured] = client.rounds(run.id)
    findings = job.comparison.findings
    broken = {each.name for each in findings if each.verdict == verdicts_pb2.VERDICT_FAILED}
    working = {each.name for each in findings} - broken
    if not working:
        message = "every benchmark fails on head; mend them, or the suite's `build`"
        output = "".join(each.text for each in job.outputs)
        return Proof(draft, jobs_pb2.Failure(message=message, output=output))
    seconds = 2 * measured.round.conditions.seconds
    return Proof(draft, None, len(working), tuple(sorted(broken)), seconds)
