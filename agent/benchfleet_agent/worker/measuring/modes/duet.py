"""Duet mode: both sides run at once on one core, and are compared by CPU time.

The kernel switches between them every few milliseconds, so a disturbance slows both alike. But CPU
time leaves out waiting, and one core cannot show parallel work, so the warm-up checks for both.
"""

from collections.abc import Mapping
from dataclasses import replace

from benchfleet_agent.worker.measuring.activity import MIN_POLLS
from benchfleet_agent.worker.measuring.modes.contract import MeasuringMode
from benchfleet_agent.worker.measuring.modes.two_copies import why_two_copies_do_not_fit
from benchfleet_agent.worker.measuring.runner import BenchmarkRunner, RoundRequest
from benchfleet_agent.worker.measuring.samples import SideResult
from benchfleet_shared.harnesses.contract import HarnessRequest
from benchfleet_shared.model.plan import Mode, Plan
from benchfleet_shared.model.samples import CPU_TIME, Side
from benchfleet_shared.readers import Measurement, Results
from benchfleet_shared.text.quantities import format_percent

_MAX_WAITING = 0.10
_MAX_WAITING_GAP = 0.02
_MAX_PARALLEL = 0.15


class Duet(MeasuringMode):
    """The mode in which the sides share one core."""

    name = Mode.DUET
    description = "as a duet"
    suggestion = (
        "Both sides compute on one thread, so duet mode (--mode duet) would see smaller changes in "
        "fewer rounds."
    )

    def applies(self, warm_up: Mapping[Side, SideResult]) -> bool:
        return any(each.metric == CPU_TIME for each in warm_up[Side.HEAD].results.measurements)

    def unsuitable_reason(self, warm_up: Mapping[Side, SideResult], can_pin: bool) -> str | None:
        if len(warm_up) < len(Side):
            return "there is only one side"
        if warm_up[Side.HEAD].gpu_use:
            return "the job uses a GPU, whose work CPU time cannot see"
        if not can_pin:
            return "the agent cannot pin these commands to a core"
        for side in (Side.HEAD, Side.BASE):
            if reason := _why_cpu_time_misleads(side, warm_up[side]):
                return reason
        for side, other in ((Side.HEAD, Side.BASE), (Side.BASE, Side.HEAD)):
            if _waits_more(warm_up[side], warm_up[other]):
                return f"{side} waits more than {other} does, which CPU time cannot see"
        return why_two_copies_do_not_fit(warm_up)

    def pins(self, plan: Plan, single_threaded: bool) -> bool:
        return True

    def adjust(self, request: HarnessRequest) -> HarnessRequest:
        return replace(request, cpu_timer=True)

    def run_round(self, runner: BenchmarkRunner, request: RoundRequest) -> dict[Side, SideResult]:
        return {
            side: replace(each, results=_by_cpu_time(each.results))
            for side, each in runner.run_concurrently(request).items()
        }


def _why_cpu_time_misleads(side: Side, result: SideResult) -> str | None:
    measurements, activity = result.results.measurements, result.activity
    with_cpu_time = {each.name for each in measurements if each.metric == CPU_TIME}
    if any(_is_wall_clock(each) and each.name not in with_cpu_time for each in measurements):
        return f"the harness reports no metric named {CPU_TIME}"
    if activity.polls < MIN_POLLS:
        return "the command ends too soon for the sides to take turns on a core"
    if activity.parallel > _MAX_PARALLEL:
        return f"{side} works on several threads or processes {_of_the_time(activity.parallel)}"
    if activity.waiting > _MAX_WAITING:
        return f"{side} waits {_of_the_time(activity.waiting)}, which CPU time cannot see"
    return None


def _waits_more(one: SideResult, other: SideResult) -> bool:
    waits_longer = one.activity.waiting - other.activity.waiting > _MAX_WAITING_GAP
    # Many short sleeps in one benchmark of a long suite show only in their number.
    sleeps, other_sleeps = (each.usage.voluntary_switches or 0 for each in (one, other))
    return waits_longer or sleeps > 2 * other_sleeps + 100


def _by_cpu_time(results: Results) -> Results:
    """Judge CPU time, and drop the wall-clock figures, which mean nothing on a shared core."""
    kept = tuple(
        each._replace(primary=True) if each.metric == CPU_TIME else each
        for each in results.measurements
        if not _is_wall_clock(each)
    )
    return replace(results, measurements=kept)


def _is_wall_clock(measured: Measurement) -> bool:
    timed = measured.unit == "s" or measured.unit.endswith("/s")
    return timed and measured.metric != CPU_TIME and not measured.failed


def _of_the_time(fraction: float) -> str:
    return f"{format_percent(round(fraction, 2))} of the time"
