"""From a round's slices to one time for each side. It treats the sides alike, and does no I/O.

Noise slows single slices by up to about double, so a trimmed mean of the pairs' ratios is twice as
precise as the ratio of the sums. But trimming would also hide a cost that only some calls pay. So
the sums are used as soon as there is any sign of such a cost.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median, quantiles

from benchfleet_agent.worker.measuring.modes.lockstep.channel import Slice
from benchfleet_shared.model.samples import Side

_FEWEST_PAIRS = 4
_BEYOND_NOISE = math.log(3)
"""A pair whose ratio is this far from the usual one holds a real cost, unless both sides
were disturbed."""
_STANDARD_ERRORS = 2.5
_PRECISE_ENOUGH = 0.025
"""A round's standard error. Below it, the time is better spent on another round."""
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
    _earlier_rounds: list[float] = field(default_factory=list)

    def needs_more(self, slices: Mapping[Side, Sequence[Slice]]) -> bool:
        """Whether the pairs so far are too scattered, as they are while the machine is disturbed.

        More pairs would not help if the rounds differ as much, because of their processes' biases.
        """
        if self.uses_sums or not (ratios := _sorted_ratios(slices)):
            return False
        between_rounds = _spread(self._earlier_rounds) / 2
        return _spread(ratios) / math.sqrt(len(ratios)) > max(_PRECISE_ENOUGH, between_rounds)

    def per_call(self, slices: Mapping[Side, Sequence[Slice]]) -> dict[Side, float]:
        """Each side's time for one call."""
        means = {
            side: sum(each.seconds for each in own) / sum(each.calls for each in own)
            for side, own in slices.items()
        }
        if not (ratios := _sorted_ratios(slices)):
            return means
        trimmed = len(ratios) // 4
        usual = fmean(ratios[trimmed:-trimmed])
        self._count([ratio - usual for ratio in ratios])
        self._earlier_rounds.append(usual)
        has_outlier = max(usual - ratios[0], ratios[-1] - usual) > _BEYOND_NOISE
        if self.uses_sums or (has_outlier and not all(map(_is_disturbed, slices.values()))):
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


def _sorted_ratios(slices: Mapping[Side, Sequence[Slice]]) -> list[float]:
    """The pairs' log-ratios, or none if they are too few to trim."""
    base, head = (slices.get(side, ()) for side in (Side.BASE, Side.HEAD))
    if len(base) != len(head) or len(base) < _FEWEST_PAIRS:
        return []
    return sorted(math.log(h.per_call / b.per_call) for b, h in zip(base, head, strict=True))


def _spread(values: Sequence[float]) -> float:
    """A standard deviation that ignores outliers. It is 0 for too few values."""
    if len(values) < _FEWEST_PAIRS:
        return 0
    low, _, high = quantiles(values)
    return (high - low) / 1.35


def _is_disturbed(slices: Sequence[Slice]) -> bool:
    times = [each.per_call for each in slices]
    return max(times) > _SPIKE * median(times)
