"""What every measuring mode provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from benchfleet_agent.worker.measuring.runner import BenchmarkRunner, RoundRequest
from benchfleet_agent.worker.measuring.samples import SideResult
from benchfleet_shared.harnesses.contract import HarnessRequest
from benchfleet_shared.model.plan import Mode, Plan
from benchfleet_shared.model.samples import Side


class ModeFailedError(Exception):
    """The error of a round that the mode had to abandon. Its message can follow "because"."""


class MeasuringMode(ABC):
    """A way to run one round, and the check for when it would give a misleading result."""

    name: ClassVar[Mode]
    description: ClassVar[str]
    """Completes "The sides ran ...", as "in lockstep" does."""
    suggestion: ClassVar[str | None] = None
    """The caveat for a job that this mode would suit, but that did not ask for it."""
    needs_trial: ClassVar[bool] = False
    """Whether it checks each benchmark in a round of its own, before the rounds that count."""

    def applies(self, warm_up: Mapping[Side, SideResult]) -> bool:
        """Whether the mode is meant for this kind of command. `auto` takes the first that is."""
        return True

    @abstractmethod
    def unsuitable_reason(self, warm_up: Mapping[Side, SideResult], can_pin: bool) -> str | None:
        """Why the mode would mislead on this job, worded to follow "because"; None if it is sound.

        `warm_up` is one warm-up round, in which each side ran alone while its threads were watched.
        """

    @abstractmethod
    def pins(self, plan: Plan, single_threaded: bool) -> bool:
        """Whether both sides are to be kept on one CPU core."""

    def adjust(self, request: HarnessRequest) -> HarnessRequest:
        """Add what this mode needs from the harness, such as another timer."""
        return request

    def prepare(self, plan: Plan, warm_up: Mapping[Side, SideResult]) -> None:  # noqa: B027
        """Called once, when the mode has been chosen for a job."""

    @abstractmethod
    def run_round(self, runner: BenchmarkRunner, request: RoundRequest) -> dict[Side, SideResult]:
        """Run each side once, in new processes. The results are in the order of `request.sides`."""
