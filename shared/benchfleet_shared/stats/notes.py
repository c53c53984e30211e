"""What an inconclusive row could have shown, and what would help."""

import math

from benchfleet_shared.quantities import format_percent, format_value, plural
from benchfleet_shared.stats.betting import fewest_rounds
from benchfleet_shared.stats.intervals import FEWEST_PAIRS, Budget

_HOPELESS_ROUNDS = 10_000
_MEDIAN_ERROR = math.sqrt(math.pi / 2)
"""The standard error of a median, relative to that of a mean, in normal noise."""


def too_few_rounds(pairs: int, budget: Budget) -> str:
    return (
        f"{plural(pairs, 'round')} with both sides cannot show a change; measure at least"
        f" {FEWEST_PAIRS}, or {fewest_rounds(budget.goal)} to assume nothing of the noise."
    )


def too_noisy(detectable: float, unit: str | None, pairs: int, needed: float) -> str:
    """`detectable` is a fraction, unless it has a `unit`."""
    size = format_percent(detectable) if unit is None else format_value(detectable, unit)
    return f"{plural(pairs, 'round')} could only show a change of {size} or more; {_remedy(needed)}"


def near_threshold(threshold: float, needed: float) -> str:
    return (
        f"The change could lie on either side of the {format_percent(threshold)} threshold;"
        f" {_remedy(needed)}"
    )


def rounds_to_narrow(
    reach: float, target: float, spread: float, pairs: int, budget: Budget
) -> float:
    """About how many rounds bring an interval's half-width from `reach` to `target`."""
    # Scaling the present width suits heavy tails, but overstates after only a few rounds, whose
    # interval is wide for want of knowing the spread. Normal theory has the opposite faults.
    errors = math.sqrt(2 * math.log(budget.goal))
    after_one_round = min(reach * math.sqrt(pairs), errors * _MEDIAN_ERROR * spread)
    ratio = min(after_one_round / target, _HOPELESS_ROUNDS)
    return max(ratio**2, 1.25 * pairs, fewest_rounds(budget.goal))


def _remedy(needed: float) -> str:
    if needed > _HOPELESS_ROUNDS:
        return "it needs a quieter machine or a larger threshold."
    step = 10 ** max(len(str(int(needed))) - 2, 0)
    return f"about {math.ceil(needed / step) * step:,} rounds, or less noise, should settle it."
