"""Chooses a job's measuring mode from what its warm-up shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from benchfleet_agent.worker.measuring import pinning
from benchfleet_agent.worker.measuring.modes import INTERLEAVED, MODES
from benchfleet_agent.worker.measuring.modes.contract import MeasuringMode
from benchfleet_agent.worker.measuring.samples import SideResult
from benchfleet_shared.model.plan import Plan
from benchfleet_shared.model.samples import Side

_MAX_CHECKS = 3


@dataclass(frozen=True)
class ModeChoice:
    """How the rounds will run, and what the report should say about that."""

    mode: MeasuringMode
    pinned: bool
    caveat: str | None


class ModeSelector:
    """The checks of each mode, and of pinning, against the warm-up rounds so far.

    One round that passes a check is enough, since a cold run can only look worse.
    """

    def __init__(self, plan: Plan, can_pin: bool, modes: Sequence[MeasuringMode] = MODES) -> None:
        self._plan = plan
        self._can_pin = can_pin
        self.requested = next(
            (each for each in modes if each.name == plan.schedule.mode), INTERLEAVED
        )
        self._unsuitable: dict[MeasuringMode, str | None] = {
            each: "it was not checked" for each in modes if each is not INTERLEAVED
        }
        self._rounds = 0
        self._single_threaded = False

    def needs_a_round(self) -> bool:
        """Whether to warm up once more: the suite asks for it, or its mode has not passed yet."""
        may_still_pass = self._unsuitable.get(self.requested) and self._rounds < _MAX_CHECKS
        return self._rounds < self._plan.schedule.warmup_rounds or bool(may_still_pass)

    def observe(self, warm_up: Mapping[Side, SideResult]) -> None:
        self._rounds += 1
        for mode, reason in self._unsuitable.items():
            self._unsuitable[mode] = reason and mode.unsuitable_reason(warm_up, self._can_pin)
        if self._can_pin and pinning.is_harmless(each.activity for each in warm_up.values()):
            self._single_threaded = True

    def choice(self) -> ModeChoice:
        mode, caveat = self.requested, None
        if reason := self._unsuitable.get(mode):
            caveat = (
                f"The sides ran {INTERLEAVED.description}, not {mode.description}, "
                f"because {reason}."
            )
            mode = INTERLEAVED
        elif mode is INTERLEAVED:
            suitable = (each for each, reason in self._unsuitable.items() if not reason)
            caveat = next((each.suggestion for each in suitable), None)
        return ModeChoice(mode, mode.pins(self._plan, self._single_threaded), caveat)
