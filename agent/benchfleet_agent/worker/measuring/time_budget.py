"""Shares a job's time between rounds of every open benchmark and rounds of only the suspects.

A suspect is an open benchmark whose rounds so far nearly all show a change.
"""

from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from benchfleet_shared.model.policy import Policy

_ROUNDS_BEFORE_SUSPECTS = 3
_WORTH_NARROWING = 0.75
"""A round for suspects that costs more than this share of a full round may as well be full."""


class NextRound(NamedTuple):
    """The kind of round to run next, and how long it is expected to take."""

    for_suspects: bool
    seconds: float


@dataclass
class TimeBudget:
    """The seconds that each round so far has taken. A full round runs every open benchmark."""

    policy: Policy
    guaranteed_rounds: int
    full_rounds: list[float] = field(default_factory=list)
    suspects_rounds: list[float] = field(default_factory=list)
    _start_up_share: float = 0.1
    """The share of a full round's time that any round takes, however few benchmarks it runs."""

    def add_full_round(self, seconds: float) -> None:
        self.full_rounds.append(seconds)

    def add_suspects_round(self, seconds: float, share: float) -> None:
        """Count a round that ran this `share` of the open benchmarks."""
        self.suspects_rounds.append(seconds)
        start_up = (seconds / self._full_seconds - share) / (1 - share)
        self._start_up_share = min(max(start_up, 0), 1)

    def next_round(self, seconds_left: float, share: float) -> NextRound | None:
        """Choose a round that fits, if any does. `share` of the open benchmarks are suspects."""
        if not self.full_rounds:
            return NextRound(for_suspects=False, seconds=0)
        full = NextRound(for_suspects=False, seconds=self._full_seconds)
        if len(self.full_rounds) < self.guaranteed_rounds:
            return full
        cost = self._start_up_share + (1 - self._start_up_share) * share
        narrow = NextRound(for_suspects=True, seconds=cost * full.seconds)
        if share and cost <= _WORTH_NARROWING and self._suspects_come_first(narrow, seconds_left):
            return narrow
        return full if full.seconds <= seconds_left else None

    @property
    def _full_seconds(self) -> float:
        """The mean of the latest full rounds. They get shorter as benchmarks settle."""
        return fmean(self.full_rounds[-3:])

    def _suspects_come_first(self, narrow: NextRound, seconds_left: float) -> bool:
        policy, full_seconds = self.policy, self._full_seconds
        asked_for = policy.min_rounds if policy.min_rounds > Policy.min_rounds else 0
        rounds_left = policy.max_rounds - len(self.full_rounds) - len(self.suspects_rounds)
        time_for_all = seconds_left >= rounds_left * full_seconds
        if len(self.full_rounds) < max(asked_for, _ROUNDS_BEFORE_SUSPECTS) or time_for_all:
            return False
        # Time is reserved for every benchmark's `min-rounds`, if the budget allows them at all.
        reserved = max(policy.min_rounds - len(self.full_rounds), 0) * full_seconds
        spare = seconds_left - 1.1 * reserved if reserved <= seconds_left else seconds_left
        had_half_the_time = (
            sum(self.suspects_rounds) > sum(self.full_rounds) and full_seconds <= seconds_left
        )
        had_half_the_rounds = len(self.suspects_rounds) >= policy.max_rounds / 2
        return narrow.seconds <= spare and not (had_half_the_time or had_half_the_rounds)
