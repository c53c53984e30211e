"""Duet mode: both sides at once on one core, compared by CPU time.

The kernel alternates them every few milliseconds, so they share every disturbance. But CPU time
cannot see waiting, and one core cannot show parallel work, so a solo run checks for both first.
"""

import dataclasses
from collections.abc import Mapping

from benchfleet_agent.worker.measuring.activity import MIN_POLLS, Activity
from benchfleet_agent.worker.measuring.samples import SideResult
from benchfleet_shared.model.samples import CPU_TIME, Side
from benchfleet_shared.readers import Measurement, Results
from benchfleet_shared.text.quantities import format_percent

_MAX_WAITING = 0.10
_MAX_WAITING_GAP = 0.02
_MAX_PARALLEL = 0.15


def objection(
    readings: Mapping[Side, SideResult], activities: Mapping[Side, Activity], can_pin: bool
) -> str | None:
    """Why a duet would mislead, worded to follow "because"."""
    if len(readings) < len(Side):
        return "there is only one side"
    if readings[Side.HEAD].gpu_use:
        return "the job uses a GPU, whose work CPU time cannot see"
    if not can_pin:
        return "the agent cannot pin these commands to a core"
    for side in (Side.HEAD, Side.BASE):
        measurements, activity = readings[side].results.measurements, activities[side]
        with_cpu_time = {each.name for each in measurements if each.metric == CPU_TIME}
        if any(_is_wall_clock(each) and each.name not in with_cpu_time for each in measurements):
            return f"the harness reports no metric named {CPU_TIME}"
        if activity.looks < MIN_POLLS:
            return "the command ends too soon for the sides to take turns on a core"
        if activity.parallel > _MAX_PARALLEL:
            return f"{side} works on several threads or processes {_share(activity.parallel)}"
        if activity.waiting > _MAX_WAITING:
            return f"{side} waits {_share(activity.waiting)}, which CPU time cannot see"
    for side, other in ((Side.HEAD, Side.BASE), (Side.BASE, Side.HEAD)):
        longer = activities[side].waiting - activities[other].waiting > _MAX_WAITING_GAP
        # Many short sleeps in one benchmark of a long harness show only in their number.
        pauses, others = (readings[each].usage.voluntary_switches or 0 for each in (side, other))
        if longer or pauses > 2 * others + 100:
            return f"{side} waits more than {other} does, which CPU time cannot see"
    return None


def by_cpu_time(results: Results) -> Results:
    """On a shared core, whatever was taken from the wall clock means nothing."""
    kept = tuple(
        each._replace(primary=True) if each.metric == CPU_TIME else each
        for each in results.measurements
        if not _is_wall_clock(each)
    )
    return dataclasses.replace(results, measurements=kept)


def _is_wall_clock(measured: Measurement) -> bool:
    timed = measured.unit == "s" or measured.unit.endswith("/s")
    return timed and measured.metric != CPU_TIME and not measured.failed


def _share(fraction: float) -> str:
    return f"{format_percent(round(fraction, 2))} of the time"
