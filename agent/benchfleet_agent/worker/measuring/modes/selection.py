"""Chooses a job's measuring mode from what its warm-up shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from benchfleet_agent.worker.measuring import pinning
from benchfleet_agent.worker.measuring.modes import INTERLEAVED, new_modes
from benchfleet_agent.worker.measuring.modes.contract import MeasuringMode
from benchfleet_agent.worker.measuring.samples import SideResult
from benchfleet_shared.model.plan import Mode, Plan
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

    def __init__(
        self, plan: Plan, can_pin: bool, modes: Sequence[MeasuringMode] | None = None
    ) -> None:
        self._plan = plan
        settings = plan.schedule
        self._can_pin = can_pin and (settings.may_pin or settings.mode != Mode.AUTO)
        self._unsuitable: dict[MeasuringMode, str | None] = {
            each: "it was not checked" for each in modes or new_modes() if each is not INTERLEAVED
        }
        self._applying: list[MeasuringMode] = []
        self._rounds = 0
        self._single_threaded = False
        self._has_both_sides = False

    @property
    def requested(self) -> MeasuringMode:
        """The suite's mode. For `auto`, it is the quietest that applies to the warm-up so far."""
        if self._plan.schedule.mode == Mode.AUTO:
            return self._applying[0] if self._applying and self._has_both_sides else INTERLEAVED
        named = (each for each in self._unsuitable if each.name == self._plan.schedule.mode)
        return next(named, INTERLEAVED)

    def needs_a_round(self) -> bool:
        """Whether to warm up once more: the suite asks for it, or its mode has not passed yet."""
        settings, mode = self._plan.schedule, self.requested
        if self._rounds < max(settings.warmup_rounds, settings.mode != Mode.INTERLEAVED):
            return True
        # A mode with a trial leaves the noisy checks to that, so a second look would not differ.
        may_still_pass = self._unsuitable.get(mode) and not mode.needs_trial
        return bool(may_still_pass) and self._rounds < _MAX_CHECKS

    def observe(self, warm_up: Mapping[Side, SideResult]) -> None:
        self._rounds += 1
        self._has_both_sides = len(warm_up) == len(Side)
        self._applying = [each for each in self._unsuitable if each.applies(warm_up)]
        for mode, reason in self._unsuitable.items():
            self._unsuitable[mode] = reason and mode.unsuitable_reason(warm_up, self._can_pin)
        if self._can_pin and pinning.is_harmless(each.activity for each in warm_up.values()):
            self._single_threaded = True

    def choice(self) -> ModeChoice:
        mode, caveat = self.requested, None
        if reason := self._unsuitable.get(mode):
            mode, caveat = INTERLEAVED, fallback_caveat("The sides", mode, reason)
        elif mode is INTERLEAVED and self._plan.schedule.mode == Mode.AUTO:
            if self._has_both_sides:
                caveat = f"The sides ran {mode.description}: no quieter mode supports this harness."
        elif mode is INTERLEAVED:
            suitable = (each for each in self._applying if not self._unsuitable[each])
            caveat = next((each.suggestion for each in suitable), None)
        return ModeChoice(mode, mode.pins(self._plan, self._single_threaded), caveat)


def fallback_caveat(subject: str, mode: MeasuringMode, reason: str) -> str:
    return f"{subject} ran {INTERLEAVED.description}, not {mode.description}, because {reason}."
