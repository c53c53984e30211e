"""Decides whether the next round is for every open benchmark, or only for the suspects."""

from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from benchfleet_shared.model.policy import Policy

_ROUNDS_BEFORE_SUSPECTS = 3
_WORTH_NARROWING = 0.5
"""A round that costs more than this share of a broad one may as well be broad."""


class NextRound(NamedTuple):
    for_suspects: bool
    seconds: float
    """What it is expected to take."""


@dataclass
class TimeBudget:
    """What the rounds so far have cost. A broad round is one for every open benchmark."""

    policy: Policy
    guaranteed_rounds: int
    broad: list[float] = field(default_factory=list)
    for_suspects: list[float] = field(default_factory=list)
    _start_up_share: float = 0.1
    """Of a broad round: what any round costs, however few benchmarks it has."""

    def add_broad(self, seconds: float) -> None:
        self.broad.append(seconds)

    def add_for_suspects(self, seconds: float, share: float) -> None:
        """`share` is that of the open benchmarks which the round was for."""
        self.for_suspects.append(seconds)
        start_up = (seconds / self._broad_seconds - share) / (1 - share)
        self._start_up_share = min(max(start_up, 0), 1)

    def next_round(self, seconds_left: float, share: float) -> NextRound | None:
        """None if the budget has room for no more. `share` is that of the suspects."""
        if not self.broad:
            return NextRound(False, 0)
        broad = NextRound(False, self._broad_seconds)
        if len(self.broad) < self.guaranteed_rounds:
            return broad
        cost = self._start_up_share + (1 - self._start_up_share) * share
        narrow = NextRound(True, cost * broad.seconds)
        if share and cost <= _WORTH_NARROWING and self._suspects_come_first(narrow, seconds_left):
            return narrow
        return broad if broad.seconds <= seconds_left else None

    @property
    def _broad_seconds(self) -> float:
        """Of the latest, since settled benchmarks leave."""
        return fmean(self.broad[-3:])

    def _suspects_come_first(self, narrow: NextRound, seconds_left: float) -> bool:
        policy, broad_seconds = self.policy, self._broad_seconds
        first = policy.min_rounds if policy.min_rounds > Policy.min_rounds else 0
        rounds_left = policy.max_rounds - len(self.broad) - len(self.for_suspects)
        time_for_all = seconds_left >= rounds_left * broad_seconds
        if len(self.broad) < max(first, _ROUNDS_BEFORE_SUSPECTS) or time_for_all:
            return False
        # Every benchmark needs its fewest rounds, if the budget allows them at all.
        owed = max(policy.min_rounds - len(self.broad), 0) * broad_seconds
        spare = seconds_left - 1.1 * owed if owed <= seconds_left else seconds_left
        has_had_half = sum(self.for_suspects) > sum(self.broad) and broad_seconds <= seconds_left
        has_had_half |= len(self.for_suspects) >= policy.max_rounds / 2
        return narrow.seconds <= spare and not has_had_half
