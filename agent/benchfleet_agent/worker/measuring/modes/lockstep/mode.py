"""Lockstep as a measuring mode."""

from collections.abc import Mapping
from dataclasses import replace

from benchfleet_agent.worker.measuring.modes.contract import MeasuringMode
from benchfleet_agent.worker.measuring.modes.lockstep.shared_core import SharedCoreRounds
from benchfleet_agent.worker.measuring.modes.lockstep.sliced import SlicedRounds
from benchfleet_agent.worker.measuring.modes.two_copies import why_two_copies_do_not_fit
from benchfleet_agent.worker.measuring.pinning import idlest_cpu
from benchfleet_agent.worker.measuring.results import WHOLE_COMMAND
from benchfleet_agent.worker.measuring.runner import BenchmarkRunner, RoundRequest
from benchfleet_agent.worker.measuring.samples import SideResult
from benchfleet_shared.harnesses import harness_of
from benchfleet_shared.harnesses.contract import CompiledHarness, Harness, HarnessRequest
from benchfleet_shared.model.plan import Mode, Plan
from benchfleet_shared.model.samples import Side


class Lockstep(MeasuringMode):
    """The mode in which the sides take turns in slices."""

    name = Mode.LOCKSTEP
    description = "in lockstep"
    suggestion = (
        "These benchmarks can run in lockstep, which usually settles them in a tenth of the time "
        "or less. To use it, set `mode: auto` under `measure`, or pass --mode auto."
    )
    needs_trial = True

    def applies(self, warm_up: Mapping[Side, SideResult]) -> bool:
        harness = _harness(warm_up)
        return (
            warm_up[Side.HEAD].takes_turns
            or isinstance(harness, CompiledHarness)
            or bool(harness and harness.takes_turns)
        )

    def unsuitable_reason(self, warm_up: Mapping[Side, SideResult], can_pin: bool) -> str | None:
        head, harness = warm_up[Side.HEAD], _harness(warm_up)
        if len(warm_up) < len(Side):
            return "there is only one side"
        if head.results.format == WHOLE_COMMAND:
            return "the command is timed as a whole"
        if harness and not self.applies(warm_up):
            return f"lockstep does not support {head.results.format}"
        if isinstance(harness, CompiledHarness) and head.gpu_use:
            return "the job uses a GPU, whose work CPU time cannot see"
        if isinstance(harness, CompiledHarness) and not can_pin:
            return "the agent cannot pin these commands to a core"
        return why_two_copies_do_not_fit(warm_up)

    def pins(self, plan: Plan, single_threaded: bool) -> bool:
        return False  # It pins each serial benchmark by itself.

    def adjust(self, request: HarnessRequest) -> HarnessRequest:
        return replace(request, lockstep=True)

    def prepare(self, plan: Plan, warm_up: Mapping[Side, SideResult]) -> None:
        harness = _harness(warm_up)
        self._rounds = (
            SharedCoreRounds(harness, plan, warm_up, idlest_cpu())
            if isinstance(harness, CompiledHarness)
            else SlicedRounds(plan, warm_up, idlest_cpu())
        )

    def run_round(self, runner: BenchmarkRunner, request: RoundRequest) -> dict[Side, SideResult]:
        return self._rounds.run_round(runner, request)


def _harness(warm_up: Mapping[Side, SideResult]) -> Harness | None:
    """The adapter for the results' format, unless a program of the user's own has written them."""
    head = warm_up[Side.HEAD]
    return None if head.takes_turns else harness_of(head.results.format, "")
