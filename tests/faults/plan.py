"""What a campaign asks for and breaks, wave by wave. The seed decides all of it."""

import random
from dataclasses import dataclass

from tests.faults.injections import SUBJECTS
from tests.faults.workload import PAST_THE_CAP, PullSpec, RunSpec

_JOBS_A_WAVE = 6
# Every campaign has each of these; a long one then draws from them, by these weights.
_SPECS = {
    RunSpec(): 10,
    RunSpec(lines=PAST_THE_CAP, followed=True): 4,
    RunSpec("matrix", followed=True): 2,
    RunSpec(exit=1): 1,
    RunSpec(held=True, cancelled=True): 1,
    RunSpec("matrix", cancelled=True): 1,
    PullSpec(delivered_twice=True): 1,
    PullSpec(pushes=2): 1,
}


@dataclass(frozen=True)
class Wave:
    """Work to submit, and the faults to inject while it runs."""

    specs: list
    faults: list
    aimed: bool


def waves(seed, jobs):
    """First each fault by itself, aimed at a held job; then up to three at once, until `jobs`."""
    rng = random.Random(seed)
    kinds, specs = (rng.sample(list(each), len(each)) for each in (SUBJECTS, _SPECS))
    planned = [Wave([spec], [kind], aimed=True) for spec, kind in zip(specs, kinds, strict=True)]
    left = jobs - sum(spec.jobs for spec in specs) - len(kinds)
    while left > 0:
        specs = []
        while sum(spec.jobs for spec in specs) < min(left, _JOBS_A_WAVE):
            specs += rng.choices(list(_SPECS), _SPECS.values())
        left -= sum(spec.jobs for spec in specs)
        one_a_subject = {SUBJECTS[kind]: kind for kind in rng.sample(kinds, rng.randint(1, 3))}
        planned.append(Wave(specs, list(one_a_subject.values()), aimed=False))
    return planned
