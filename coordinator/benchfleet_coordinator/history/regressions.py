"""Picks from a series' steps those that a list should show."""

import math
from collections.abc import Sequence

from benchfleet_shared.v1.history_pb2 import StepChange
from benchfleet_shared.v1.verdicts_pb2 import VERDICT_REGRESSED

_WORST = 1e6


def standing(steps: Sequence[StepChange]) -> list[StepChange]:
    """The regressions of which no later step has won back half or more, oldest first."""
    found = []
    lowest, highest = math.inf, -math.inf
    for step in reversed(steps):
        lowest, highest = min(lowest, step.after), max(highest, step.after)
        halfway = step.before / 2 + step.after / 2
        stayed_worse = lowest > halfway if step.after > step.before else highest < halfway
        if step.verdict == VERDICT_REGRESSED and stayed_worse:
            found.append(step)
    return found[::-1]


def severity(step: StepChange) -> float:
    """A step's size, by which half the speed is as bad as twice the time. Always above 0."""
    if step.before <= 0 or step.after <= 0:
        return _WORST
    return abs(math.log(step.after) - math.log(step.before)) or math.ulp(0)
