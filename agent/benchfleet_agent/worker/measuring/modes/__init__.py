"""The measuring modes: the ways in which a round can run its two sides."""

from benchfleet_agent.worker.measuring.modes.contract import MeasuringMode
from benchfleet_agent.worker.measuring.modes.duet import Duet
from benchfleet_agent.worker.measuring.modes.interleaved import Interleaved
from benchfleet_agent.worker.measuring.modes.lockstep.mode import Lockstep

INTERLEAVED = Interleaved()
"""It suits every job, so the other modes fall back on it."""


def new_modes() -> tuple[MeasuringMode, ...]:
    """The modes for one job, the quietest first."""
    return Lockstep(), Duet(), INTERLEAVED
