"""What a campaign asks for and breaks, wave by wave. The seed decides all of it."""

import itertools
import random
from dataclasses import dataclass

from tests.faults.cluster import CURRENT
from tests.faults.injections import SUBJECTS
from tests.faults.workload import PAST_THE_CAP, PAST_THE_PROXY, PullSpec, RunSpec

_JOBS_A_WAVE = 32
_MAX_PUSHES = 120
"""GitHub takes one write a second and 500 new posts an hour, and more would have to wait."""
# Every campaign has each of these; a long one then draws from them, by these weights.
_SPECS = {
    RunSpec(): 10,
    RunSpec(lines=PAST_THE_CAP, followed=True): 4,
    RunSpec("matrix", followed=True): 2,
    RunSpec(CURRENT, padding=PAST_THE_PROXY): 0.25,
    RunSpec(exit=1): 1,
    RunSpec(held=True, cancelled=True): 1,
    RunSpec("matrix", cancelled=True): 1,
    PullSpec(delivered_twice=True): 0.5,
    PullSpec(pushes=2): 0.5,
}


@dataclass(frozen=True)
class Wave:
    """Work to submit, and the faults to inject while it runs."""

    specs: list
    faults: list
    aimed: bool


def waves(seed, jobs):
    """First each fault by itself, aimed at a held job; then up to four at once, until `jobs`."""
    rng = random.Random(seed)
    kinds, specs = (rng.sample(list(each), len(each)) for each in (SUBJECTS, _SPECS))
    planned = [
        Wave([spec] if spec else [], [kind], aimed=True)
        for spec, kind in itertools.zip_longest(specs, kinds)
    ]
    left = jobs - sum(spec.jobs for spec in specs) - len(kinds)
    pushes = 0
    while left > 0:
        specs = []
        while sum(spec.jobs for spec in specs) < min(left, _JOBS_A_WAVE):
            [spec] = rng.choices(list(_SPECS), _SPECS.values())
            is_pull = isinstance(spec, PullSpec)
            pushes += spec.jobs if is_pull else 0
            specs.append(RunSpec() if is_pull and pushes > _MAX_PUSHES else spec)
        left -= sum(spec.jobs for spec in specs)
        one_a_subject = {SUBJECTS[kind]: kind for kind in rng.sample(kinds, rng.randint(2, 4))}
        planned.append(Wave(specs, list(one_a_subject.values()), aimed=False))
    return planned
