"""Measures one benchmark, by giving its sides slices in turn."""

import math
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from benchfleet_agent.worker.measuring.modes.lockstep.channel import Channel, Slice
from benchfleet_agent.worker.measuring.modes.lockstep.estimate import Estimator
from benchfleet_shared.model.samples import Side

SLICE_SECONDS = 0.002
"""A shared machine keeps one speed for about this long, so neighbouring slices meet the same."""
REFILL_SECONDS = 0.01
"""How long a benchmark that depends on warm caches runs untimed before each of its slices."""
_MAX_GROWTH = 10
_MAX_CALLS = 10**9
_FEWEST_TURNS, _SECONDS_FOR_FEWEST = 5, 0.5
_MOST_EXTRA_TURNS = 2
"""For each planned turn, if the slices are scattered."""


@dataclass
class Pace:
    """What the earlier slices of a job have shown about how to measure a benchmark."""

    per_call: dict[Side, float] = field(default_factory=dict)
    """The least time that a call has taken, including any set-up. It sizes the slices."""
    serial: bool = False
    """Both sides work on one thread, so they can share a core."""
    refills_caches: bool = False
    fewest_calls: dict[Side, int] = field(default_factory=dict)
    """The calls that a side must make in each round, to meet its own rare cost.

    A far slower side takes as many turns, but would need minutes for as many calls.
    """
    estimator: Estimator = field(default_factory=Estimator)


class Turns:
    """The slices of one benchmark in one pair of processes."""

    def __init__(
        self,
        channels: Sequence[Channel],
        total_calls: Mapping[Side, int],
        pace: Pace,
        chance: random.Random,
    ) -> None:
        """The sides take turns in the order of `channels`."""
        self.channels = channels
        self.pace = pace
        self.cpu: int | None = None
        self.calls_left = dict(total_calls)
        """For the sides that must be called an exact number of times."""
        self.timed: dict[Side, list[Slice]] = {each.side: [] for each in channels}
        self._chance = chance
        self._is_first_run = not pace.per_call
        self._slices_run = Counter[Side]()
        self._last_calls = {each.side: math.inf if pace.per_call else 0 for each in channels}

    def measure(self, seconds: float) -> None:
        """Give each side about this much time, or exactly the calls that it has asked for."""
        if self.calls_left:
            while any(self.calls_left.values()):
                self.take_turn(SLICE_SECONDS)
            return
        self.warm_up()
        pace = self.pace
        length = REFILL_SECONDS if pace.refills_caches else SLICE_SECONDS
        calls = self.calls_for(length)
        turn = sum(count * pace.per_call[side] for side, count in calls.items())
        # The least number of turns is fixed now, so that a slow slice cannot end the run.
        turns = max(
            len(calls) * seconds / turn,
            min(_FEWEST_TURNS, _SECONDS_FOR_FEWEST / turn),
            *(fewest / calls[side] for side, fewest in pace.fewest_calls.items() if side in calls),
        )
        for _ in range(math.ceil(turns)):
            self.take_turn(length, refill=pace.refills_caches)
        for _ in range(_MOST_EXTRA_TURNS * math.ceil(turns)):
            if not pace.estimator.needs_more(self.timed):
                break
            self.take_turn(length, refill=pace.refills_caches)

    def warm_up(self) -> None:
        """Run an untimed slice on each side, since a process's first calls are often slow."""
        calls = self.calls_for(SLICE_SECONDS)
        # Unpinned, or a thread pool that the first call creates would stay on one core.
        cpu, self.cpu = self.cpu, None
        for channel in self.channels:
            self.run(channel, calls[channel.side])
        self.cpu = cpu

    def take_turn(self, seconds: float, refill: bool = False) -> None:
        # Slices vary in length, or a cost that comes at fixed intervals could always miss them.
        calls = self.calls_for(seconds * self._chance.uniform(0.8, 1.25))
        for channel in self.channels:
            if count := min(calls[channel.side], self.calls_left.get(channel.side, _MAX_CALLS)):
                if refill:
                    self.run(channel, count)
                self.timed[channel.side].append(self.run(channel, count))

    def run(self, channel: Channel, calls: int) -> Slice:
        side = channel.side
        done = channel.run(calls, self.cpu)
        self._update_pace(side, max(done.elapsed, done.seconds) / calls)
        self._last_calls[side] = calls
        if side in self.calls_left:
            self.calls_left[side] -= calls
        return done

    def calls_for(self, seconds: float) -> dict[Side, int]:
        """The calls that fill a slice. Sides of similar speed get equally many."""
        calls = {
            side: min(seconds / self.pace.per_call.get(side, math.inf), _MAX_GROWTH * last)
            for side, last in self._last_calls.items()
        }
        if max(calls.values()) <= 2 * min(calls.values()):
            calls = dict.fromkeys(calls, min(calls.values()))
        return {side: min(max(round(count), 1), _MAX_CALLS) for side, count in calls.items()}

    def _update_pace(self, side: Side, per_call: float) -> None:
        """Keep the least time for a call, using a first slice only until there is a second.

        A process has run its set-up before its first slice, which can make that one far shorter.
        """
        self._slices_run[side] += 1
        if self._is_first_run and self._slices_run[side] <= 2:
            self.pace.per_call[side] = per_call
        elif self._slices_run[side] > 1:
            self.pace.per_call[side] = min(self.pace.per_call[side], per_call)
