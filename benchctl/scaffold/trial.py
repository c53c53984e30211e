"""Tests a drafted suite by running it once, and sets its times from how long that took."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from benchctl.local.comparison import compare_locally
from benchctl.local.setup import LocalRunRequest
from benchctl.scaffold.rendering import render
from benchfleet_shared.harnesses.draft import SECONDS_EACH, SuiteDraft
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1 import jobs_pb2, verdicts_pb2

_SECONDS_FOR_ALL = 0.8
"""The most time that one process should spend on all its benchmarks, if they can be that short."""
_GOOD_ROUNDS = 30
_FEWEST_ROUNDS = 10
_SHORTEST_BUDGET = 60
_LONGEST_USUAL_BUDGET = 300


@dataclass(frozen=True)
class TrialResult:
    """The outcome of running a drafted suite on the working tree."""

    draft: SuiteDraft
    """The draft, with its times and budget adjusted if it worked."""
    failure: jobs_pb2.Failure | None = None
    benchmarks: int = 0
    broken: tuple[str, ...] = ()
    seconds_per_round: float = 0
    """The estimate for a round of both sides."""


def try_suite(draft: SuiteDraft, repository: Path) -> TrialResult:
    """Runs the suite, first with the shortest time per benchmark, as there may be very many."""
    shortest = min(SECONDS_EACH)
    trial = _run_once(replace(draft, seconds_each=shortest), repository)
    if trial.failure:
        return replace(trial, draft=draft)
    fitting = [each for each in SECONDS_EACH if each * trial.benchmarks <= _SECONDS_FOR_ALL]
    draft = replace(draft, seconds_each=max(fitting, default=shortest))
    if draft.whole_run != trial.draft.whole_run:
        trial = _run_once(draft, repository)
    return replace(trial, draft=replace(draft, budget_seconds=_budget(trial.seconds_per_round)))


def _budget(seconds_per_round: float) -> float:
    usual = min(max(_GOOD_ROUNDS * seconds_per_round, _SHORTEST_BUDGET), _LONGEST_USUAL_BUDGET)
    return 60 * math.ceil(max(usual, _FEWEST_ROUNDS * seconds_per_round) / 60)


def _run_once(draft: SuiteDraft, repository: Path) -> TrialResult:
    """Runs one round on head as `compare` would, so that the first comparison reuses the build."""
    file = yaml.safe_load(render([draft]))
    file["suites"][draft.name] |= {"sides": "head", "measure": {"max-rounds": 1}}
    request = LocalRunRequest(repository, suite_file=yaml.safe_dump(file).encode())
    with compare_locally(request) as (client, run):
        [job] = run.jobs
        if run.state != pb.STATE_SUCCEEDED:
            return TrialResult(draft, job.failure)
        [measured] = client.rounds(run.id)
    findings = job.comparison.findings
    broken = {each.name for each in findings if each.verdict == verdicts_pb2.VERDICT_FAILED}
    working = {each.name for each in findings} - broken
    if not working:
        message = "every benchmark fails on head; fix them, or the suite's `build`"
        output = "".join(each.text for each in job.outputs)
        return TrialResult(draft, jobs_pb2.Failure(message=message, output=output))
    seconds = 2 * measured.round.conditions.seconds
    return TrialResult(draft, None, len(working), tuple(sorted(broken)), seconds)
