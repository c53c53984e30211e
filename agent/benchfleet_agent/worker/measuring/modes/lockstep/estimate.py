"""From a round's slices to one time for each side. It treats the sides alike, and does no I/O.

Noise slows single slices by up to about double, so a trimmed mean of the pairs' ratios is twice as
precise as the ratio of the sums. But trimming would also hide a cost that only some calls pay. So
the sums are used as soon as there is any sign of such a cost.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from benchfleet_agent.worker.measuring.modes.lockstep.channel import Slice
from benchfleet_shared.model.samples import Side

_FEWEST_PAIRS = 4
_BEYOND_NOISE = math.log(3)
"""A pair whose ratio is this far from the usual one holds a real cost."""
_STANDARD_ERRORS = 2.5
_SPIKE, _CLEAR_SPIKE = 1.5, 3
_FEWEST_SPIKES = 3
_LEAST_RARE_SHARE = 0.02


def count_rare_costs(slices: Sequence[Slice]) -> int:
    """How often a cost that only some calls pay shows in one side's consecutive short slices.

    Noise slows several slices in a row, but such a cost makes one slower than both its neighbours.
    The count is 0 if noise could explain those slices, or if they add too little to matter.
    """
    times = [each.seconds for each in slices]
    beside = map(max, times, times[2:])
    spikes = [(own, most) for own, most in zip(times[1:], beside) if own > _SPIKE * most]  # noqa: B905
    is_real = len(spikes) >= _FEWEST_SPIKES or any(a > _CLEAR_SPIKE * b for a, b in spikes)
    matters = sum(own - most for own, most in spikes) > _LEAST_RARE_SHARE * sum(times)
    return len(spikes) if is_real and matters else 0


@dataclass
class Estimator:
    """One benchmark's estimator. It keeps count of what trimming has left out in the job so far."""

    uses_sums: bool = False
    _pairs: int = 0
    _left_out: float = 0
    _left_out_squared: float = 0

    def per_call(self, slices: Mapping[Side, Sequence[Slice]]) -> dict[Side, float]:
        """Each side's time for one call."""
        means = {
            side: sum(each.seconds for each in own) / sum(each.calls for each in own)
            for side, own in slices.items()
        }
        base, head = (slices.get(side, ()) for side in (Side.BASE, Side.HEAD))
        if len(base) != len(head) or len(base) < _FEWEST_PAIRS:
            return means
        ratios = sorted(math.log(h.per_call / b.per_call) for b, h in zip(base, head, strict=True))
        trimmed = len(ratios) // 4
        usual = fmean(ratios[trimmed:-trimmed])
        self._count([ratio - usual for ratio in ratios])
        if self.uses_sums or max(usual - ratios[0], ratios[-1] - usual) > _BEYOND_NOISE:
            return means
        level, half = math.sqrt(means[Side.BASE] * means[Side.HEAD]), math.exp(usual / 2)
        times = {Side.BASE: level / half, Side.HEAD: level * half}
        # Noise on one side moves both values, but neither may be faster than any call was.
        too_fast = max(min(each.per_call for each in slices[s]) / times[s] for s in times)
        return {side: each * max(too_fast, 1) for side, each in times.items()}

    def _count(self, deviations: Sequence[float]) -> None:
        """Noise leaves out as much on one side as on the other, and a real cost does not."""
        self._pairs += len(deviations)
        self._left_out += sum(deviations)
        self._left_out_squared += sum(each * each for each in deviations)
        variance = max(self._left_out_squared - self._left_out**2 / self._pairs, 1e-12)
        self.uses_sums |= abs(self._left_out) > _STANDARD_ERRORS * math.sqrt(variance)
