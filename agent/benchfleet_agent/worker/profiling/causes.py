"""Finds the functions whose own time changed by more than sampling noise. It does no I/O.

A profiler slows a program, and runs on a noisy machine, so only its shares are used. A function's
own time is its share of the samples, times the time of one call as the rounds measured it.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist, variance
from typing import NamedTuple

from benchfleet_agent.worker.profiling.trimming import UNKNOWN, is_own
from benchfleet_shared.model.stacks import Frame, Stack, Stacks

MAX_RUNS = 8
_MAX_CAUSES = 5
_FALSE_ALARM_RATE = 0.01
_CORRELATION = 1.5
"""Samples come in bursts on a busy machine, so they vary this much more than independent ones."""
_FEWEST_SAMPLES = 20
_LEAST_SHARE_OF_CHANGE = 0.1
_LEAST_SHARE_Z = 2
_MOST = 0.5


@dataclass(frozen=True)
class SideProfile:
    """One side's samples of a benchmark, from each run, and the time of one call."""

    runs: Sequence[Stacks]
    seconds: float

    @cached_property
    def stacks(self) -> Stacks:
        return sum(self.runs, Stacks())

    @cached_property
    def by_function(self) -> Counter[Frame]:
        return sum(self._runs_by_function, Counter())

    @cached_property
    def _runs_by_function(self) -> list[Counter[Frame]]:
        return [_by_function(run) for run in self.runs if run]

    def share(self, function: Frame) -> float:
        return self.by_function[function] / self.by_function.total()

    def share_variance(self, function: Frame) -> float:
        total = self.by_function.total()
        share = (self.by_function[function] + 1) / (total + 2)  # Never quite 0 or 1.
        shares = [each[function] / each.total() for each in self._runs_by_function]
        between_runs = variance(shares) / len(shares) if len(shares) > 2 else 0
        return max(_CORRELATION * share * (1 - share) / total, between_runs)

    def busiest_line(self, function: Frame) -> int:
        """The line of the function that most samples were on, or 0."""
        lines = Counter[int]()
        for stack, count in self.stacks.items():
            for frame in stack:
                if frame._replace(line=0) == function:
                    lines[frame.line] += count
        return max(lines, key=lines.__getitem__, default=0)

    def seconds_by_callee(self, function: Frame) -> defaultdict[str, float]:
        """How the function's own time divides among the outside functions that it calls."""
        seconds = defaultdict[str, float](float)
        for stack, count in self.stacks.items():
            if function_of(stack) == function:
                called = stack[_owner(stack) + 1 :]
                name = next((e.function for e in called if e.function != UNKNOWN), "")
                seconds[name] += count * self.seconds / self.stacks.total()
        return seconds


class Cause(NamedTuple):
    """A function, with its own time in one call of the benchmark on each side."""

    function: Frame
    base: float
    head: float
    callee: str
    """The function outside the repository that holds most of the change, if one does."""


def function_of(stack: Stack) -> Frame:
    """The function whose own time a sample is: the repository's innermost, if it has one there."""
    return stack[_owner(stack)]._replace(line=0)


def has_enough_samples(*sides: SideProfile) -> bool:
    return all(each.stacks.total() >= _FEWEST_SAMPLES for each in sides)


def find_causes(
    base: SideProfile, head: SideProfile, ratio_error: float, is_plausible: Callable[[Frame], bool]
) -> list[Cause]:
    """The functions whose own time changed most, the largest change first.

    If a change lies where the profiler cannot see, every function's time seems to change alike. So
    a function's share must have moved too. One that holds most of the time can hardly show that. It
    is named if no share has moved the other way, and `is_plausible` says that it can be the cause.
    """
    if not has_enough_samples(base, head):
        return []
    functions = sorted(base.by_function.keys() | head.by_function.keys())
    # The caller looks again after each run.
    least_z = NormalDist().inv_cdf(1 - _FALSE_ALARM_RATE / 2 / len(functions) / math.sqrt(MAX_RUNS))
    direction = math.copysign(1, head.seconds - base.seconds)
    share_z = {
        each: (head.share(each) - base.share(each))
        / math.sqrt(base.share_variance(each) + head.share_variance(each))
        for each in functions
    }
    causes = []
    for function in functions:
        shares = base.share(function), head.share(function)
        before, after = shares[0] * base.seconds, shares[1] * head.seconds
        noise = math.sqrt(
            base.share_variance(function) * base.seconds**2
            + head.share_variance(function) * head.seconds**2
            + (after * ratio_error) ** 2
        )
        least = max(least_z * noise, _LEAST_SHARE_OF_CHANGE * abs(head.seconds - base.seconds))
        if abs(after - before) < least or (function.function == UNKNOWN and not is_own(function)):
            continue
        has_moved = share_z[function] * math.copysign(1, after - before) >= _LEAST_SHARE_Z
        # An untimed set-up can hold most of the samples too, but then it loses share to the cause.
        is_dominant = (
            max(shares) >= _MOST
            and share_z[function] * direction > -1
            and all(z * direction < least_z for each, z in share_z.items() if each != function)
        )
        if has_moved or (is_dominant and is_plausible(function)):
            callee = _callee(base, head, function, after - before)
            causes.append(Cause(function, before, after, callee))
    if not any((each.head - each.base) * direction > 0 for each in causes):
        return []  # Functions that got faster do not explain a slowdown by themselves.
    return sorted(causes, key=lambda each: -abs(each.head - each.base))[:_MAX_CAUSES]


def explains_most(causes: Sequence[Cause], base: SideProfile, head: SideProfile) -> bool:
    change = head.seconds - base.seconds
    return sum(each.head - each.base for each in causes) * change >= _MOST * change**2


def _callee(base: SideProfile, head: SideProfile, function: Frame, change: float) -> str:
    before, after = base.seconds_by_callee(function), head.seconds_by_callee(function)
    shares = {name: (after[name] - before[name]) / change for name in sorted({*before, *after})}
    name = max(shares, key=shares.__getitem__)
    return name if shares[name] > _MOST else ""


def _owner(stack: Stack) -> int:
    own = (index for index in reversed(range(len(stack))) if is_own(stack[index]))
    return next(own, len(stack) - 1)


def _by_function(stacks: Stacks) -> Counter[Frame]:
    counts = Counter[Frame]()
    for stack, count in stacks.items():
        counts[function_of(stack)] += count
    return counts
