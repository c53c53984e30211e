"""The notes on findings: what an inconclusive row could have shown, and what would help."""

import math
from dataclasses import dataclass

from benchfleet_shared.stats.betting import fewest_rounds
from benchfleet_shared.stats.intervals import FEWEST_PAIRS, AlphaBudget
from benchfleet_shared.stats.outliers import SMALLEST_OUTLIER
from benchfleet_shared.text.quantities import format_duration, format_percent, plural

_MEDIAN_ERROR = math.sqrt(math.pi / 2)
"""The standard error of a median, relative to that of a mean, in normal noise."""
_LARGEST_THRESHOLD = math.log(2)


@dataclass(frozen=True)
class Advisor:
    """The writer of one comparison's advice, which keeps to what its suite allows."""

    budget: AlphaBudget
    max_rounds: int
    seconds_per_round: float | None
    """None if the samples do not say how long a round took."""

    @property
    def fewest_rounds(self) -> int:
        return fewest_rounds(self.budget.wealth_threshold)

    def budget_flag(self, rounds: float) -> str | None:
        """The option that gives time for this many rounds."""
        if not self.seconds_per_round:
            return None
        seconds = max(1.1 * rounds * self.seconds_per_round, 1)
        rounded = _round_up(seconds) if seconds <= 50 else 60 * math.ceil(seconds / 60)
        return f"--budget {format_duration(rounded)}"

    def too_few_rounds(self, pairs: int) -> str:
        return (
            f"{plural(pairs, 'round')} with both sides cannot show a change; measure at least"
            f" {FEWEST_PAIRS}, or {self.fewest_rounds} to assume nothing of the noise."
        )

    def half_width_of_one_round(self, half_width: float, stdev: float, pairs: int) -> float:
        """The constant c for which the half-width after n rounds is about c / sqrt(n)."""
        # Scaling the present width suits heavy tails, but overstates after only a few rounds, whose
        # interval is wide because the noise is poorly known. Normal theory errs the other way.
        errors = math.sqrt(2 * math.log(self.budget.wealth_threshold))
        return min(half_width * math.sqrt(pairs), errors * _MEDIAN_ERROR * stdev)

    def remedy(self, one_round: float, target: float, pairs: int, centre: float | None) -> str:
        """How to bring a half-width down to `target`. `centre` is None where there is no ratio."""
        needed = max(min(one_round / target, 1e6) ** 2, 1.25 * pairs, self.fewest_rounds)
        if needed <= self.max_rounds:
            rounds = min(int(_round_up(needed, digits=2)), self.max_rounds)
            flag = self.budget_flag(rounds)
            how = f" ({flag})" if flag else ""
            return f"about {rounds:,} rounds, or less noise, should settle it{how}."
        limit = f"`max-rounds` is {self.max_rounds:,}, which"
        threshold = abs(centre or 0) + one_round / math.sqrt(max(self.max_rounds, pairs))
        if centre is None or threshold > _LARGEST_THRESHOLD:
            return f"{limit} would not settle it: use a quieter machine, or set `ignore` for it."
        enough = format_percent(_round_up(math.expm1(threshold)))
        return f"{limit} would settle it only with --threshold {enough}, or with less noise."


def outliers(slower: int, faster: int, pairs: int) -> str:
    return (
        f"Head was over {format_percent(SMALLEST_OUTLIER)} slower in {slower} of {pairs} rounds,"
        f" and as much faster in {faster}; the change is the mean of all rounds."
    )


def flaky(on_base: int, on_head: int) -> str:
    return (
        f"It failed in {plural(on_base, 'round')} on base and {plural(on_head, 'round')} on head,"
        " and is judged on the others."
    )


def _round_up(value: float, digits: int = 1) -> float:
    """Round up to this many significant digits."""
    step: float = 10.0 ** (math.floor(math.log10(max(value, 1e-9))) - digits + 1)
    return math.ceil(value / step - 1e-9) * step
