"""Interleaved mode: one side runs to its end, and then the other."""

from collections.abc import Mapping

from benchfleet_agent.worker.measuring.modes.contract import MeasuringMode
from benchfleet_agent.worker.measuring.runner import BenchmarkRunner, RoundRequest
from benchfleet_agent.worker.measuring.samples import SideResult
from benchfleet_shared.model.plan import Mode, Plan
from benchfleet_shared.model.samples import Side


class Interleaved(MeasuringMode):
    """The mode in which each side has the machine to itself."""

    name = Mode.INTERLEAVED
    description = "one after the other"

    def unsuitable_reason(self, warm_up: Mapping[Side, SideResult], can_pin: bool) -> None:
        return None

    def pins(self, plan: Plan, single_threaded: bool) -> bool:
        # Pinning does not help a harness, which already reports the best of its own iterations.
        times_whole_command = not (plan.results or plan.gpus)
        return single_threaded and times_whole_command and plan.schedule.may_pin

    def run_round(self, runner: BenchmarkRunner, request: RoundRequest) -> dict[Side, SideResult]:
        return {side: runner.run_one(side, request) for side in request.sides}
