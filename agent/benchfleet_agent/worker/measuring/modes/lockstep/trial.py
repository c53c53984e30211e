"""A benchmark's first run in lockstep, which finds out how to measure it, and whether to."""

import time
from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from benchfleet_agent.processes import CpuMeter
from benchfleet_agent.worker.measuring.modes.lockstep.channel import Channel, Slice
from benchfleet_agent.worker.measuring.modes.lockstep.estimate import count_rare_costs
from benchfleet_agent.worker.measuring.modes.lockstep.turns import (
    REFILL_SECONDS,
    SLICE_SECONDS,
    Turns,
)
from benchfleet_shared.model.samples import Side

_TURNS = 5
_TURNS_FOR_BACKGROUND = 3
_SLICES_IN_A_TURN = 6
_SLICES_IN_A_SEARCH = 130
"""Enough to meet a cost that one call in a hundred pays, even where a slice is one call."""
_SEARCH_SLICE_SECONDS = 0.0004
_RARE_COSTS_IN_A_ROUND = 2
_MAX_BACKGROUND_SHARE = 0.1
_MIN_BACKGROUND_SECONDS = 0.001
_COLD_RATIO, _VERY_COLD_RATIO = 1.05, 1.15
_LongTurns = dict[Side, list[list[Slice]]]


def try_benchmark(turns: Turns, cpu: int | None, seconds: float) -> str | None:
    """Fill in the benchmark's pace. Returns why lockstep would mislead on it, if it would.

    `seconds` limits each side's search for a rare cost.
    """
    pace = turns.pace
    if turns.calls_left:
        reason = _background_work(turns, slice_seconds=SLICE_SECONDS)
        turns.measure(0)
        pace.serial = _is_serial(turns)
        return reason
    _calibrate(turns)
    # Noise can cause an objection, but seldom the same one twice.
    if _background_work(turns, REFILL_SECONDS) and (
        reason := _background_work(turns, REFILL_SECONDS)
    ):
        return reason
    pace.serial = _is_serial(turns)
    # The sides are pinned as they will be in the rounds, where they share a core's caches.
    turns.cpu = cpu if pace.serial else None
    for slices in turns.timed.values():
        slices.clear()
    slowest = max(pace.per_call.values())
    if slowest <= REFILL_SECONDS:
        runs = _long_turns(turns)
        if _slow_to_recover(runs) and (side := _slow_to_recover(runs := _long_turns(turns))):
            return f"{side} needs long to regain its speed after the other side has run"
        pace.refills_caches = _starts_cold(runs) and _starts_cold(_long_turns(turns))
    count = max(min(_SLICES_IN_A_SEARCH, int(seconds / slowest)), 1)
    for channel in turns.channels:
        if period := _calls_between_rare_costs(turns, channel, count):
            pace.estimator.uses_sums = True
            pace.fewest_calls[channel.side] = _RARE_COSTS_IN_A_ROUND * period
    pace.serial = _is_serial(turns)
    return None


def _calibrate(turns: Turns) -> None:
    """Grow the slices from one call to their full length."""
    turns.warm_up()
    before: dict[Side, int] = {}
    while any(n > 2 * before.get(side, 0) for side, n in turns.calls_for(SLICE_SECONDS).items()):
        before = turns.calls_for(SLICE_SECONDS)
        turns.take_turn(SLICE_SECONDS)


def _background_work(turns: Turns, slice_seconds: float) -> str | None:
    """Take a few turns, and object if a side uses the CPU while it should be waiting."""
    meters = {each.side: CpuMeter(each.parent_pid) for each in turns.channels}
    used: defaultdict[Side, list[float]] = defaultdict(list)
    marked = set()
    for _ in range(_TURNS_FOR_BACKGROUND):
        calls = turns.calls_for(slice_seconds)
        for channel in turns.channels:
            side = channel.side
            if not (count := min(calls[side], turns.calls_left.get(side, calls[side]))):
                continue
            if side in marked:
                used[side].append(meters[side].seconds_since_mark())
            turns.timed[side].append(turns.run(channel, count))
            meters[side].mark()
            marked.add(side)
    time.sleep(slice_seconds)
    shortest = min(slices[-1].seconds for slices in turns.timed.values())
    limit = max(_MAX_BACKGROUND_SHARE * shortest, _MIN_BACKGROUND_SECONDS)
    for side, meter in meters.items():
        if median([*used[side], meter.seconds_since_mark()]) > limit:
            return f"{side} keeps working in the background after a call has returned"
    return None


def _long_turns(turns: Turns) -> _LongTurns:
    """Give each side several slices in a row, which shows what a switch of sides costs."""
    runs: _LongTurns = {each.side: [] for each in turns.channels}
    for _ in range(_TURNS):
        calls = turns.calls_for(SLICE_SECONDS)
        for channel in turns.channels:
            slices = [turns.run(channel, calls[channel.side]) for _ in range(_SLICES_IN_A_TURN)]
            runs[channel.side].append(slices)
            turns.timed[channel.side] += slices
    return runs


def _calls_between_rare_costs(turns: Turns, channel: Channel, count: int) -> int:
    """Search a side twice for a rare cost, in `count` short slices each. 0 means there is none."""
    calls, found = turns.calls_for(_SEARCH_SLICE_SECONDS)[channel.side], 0
    for _ in range(2):
        slices = [turns.run(channel, calls) for _ in range(count)]
        turns.timed[channel.side] += slices
        if not (costs := count_rare_costs(slices)):
            return 0
        found += costs
    return 2 * count * calls // found


def _starts_cold(runs: _LongTurns) -> bool:
    """Whether the first slice after a switch is much slower, or slower on one side only."""
    slowdowns = [median(_ratio(t[:1], t[3:]) for t in each) for each in runs.values()]
    return max(slowdowns) > min(_VERY_COLD_RATIO, _COLD_RATIO * max(min(slowdowns), 1))


def _slow_to_recover(runs: _LongTurns) -> Side | None:
    """A side that was still speeding up at the end of every turn."""
    slow = (s for s, each in runs.items() if all(_ratio(t[3:4], t[5:]) > _COLD_RATIO for t in each))
    return next(slow, None)


def _is_serial(turns: Turns) -> bool:
    return all(
        sum(each.serial for each in slices) >= 0.9 * len(slices) for slices in turns.timed.values()
    )


def _ratio(early: Sequence[Slice], late: Sequence[Slice]) -> float:
    return median(each.per_call for each in early) / median(each.per_call for each in late)
