"""How the rounds are run, decided from what the warm-up showed."""

from collections.abc import Mapping
from dataclasses import dataclass

from benchfleet_agent.worker.measuring import pinning
from benchfleet_agent.worker.measuring.activity import Activity
from benchfleet_agent.worker.measuring.modes import duet
from benchfleet_agent.worker.measuring.samples import SideResult
from benchfleet_shared.model.plan import Mode, Plan
from benchfleet_shared.model.samples import Side

_DUET_CHECKS = 3
_SUGGESTION = (
    "Both sides compute on one thread, so duet mode (--mode duet) would see smaller changes in "
    "fewer rounds."
)


@dataclass(frozen=True)
class Manner:
    mode: Mode = Mode.INTERLEAVED
    pinned: bool = False
    caveat: str | None = None


class WarmUp:
    """Cold caches only ever add waiting and threads, so one clean look is enough."""

    def __init__(self, plan: Plan, can_pin: bool) -> None:
        self._can_pin = can_pin
        self._plan = plan
        self._wants_duet = plan.schedule.mode == Mode.DUET
        self._rounds = 0
        self._objection: str | None = "it was not checked"
        self._single_threaded = False

    def needs_a_round(self) -> bool:
        doubts_duet = self._wants_duet and self._objection and self._rounds < _DUET_CHECKS
        return self._rounds < self._plan.schedule.warmup_rounds or bool(doubts_duet)

    def observe(
        self, readings: Mapping[Side, SideResult], activities: Mapping[Side, Activity]
    ) -> None:
        self._rounds += 1
        self._objection = self._objection and duet.objection(readings, activities, self._can_pin)
        self._single_threaded |= self._can_pin and pinning.is_harmless(activities.values())

    def manner(self) -> Manner:
        if self._wants_duet and not self._objection:
            return Manner(Mode.DUET, pinned=True)
        caveat = None if self._objection else _SUGGESTION
        if self._wants_duet:
            caveat = f"The sides ran in turns, not as a duet, because {self._objection}."
        # Pinning was not found to help a harness that picks the best of its own iterations.
        helps = not (self._plan.results or self._plan.gpus) and self._plan.schedule.may_pin
        return Manner(pinned=helps and self._single_threaded, caveat=caveat)
