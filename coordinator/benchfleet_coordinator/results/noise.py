"""What the machine's state during the rounds means for their verdicts, in plain words.

This only explains. No round is dropped for it: the order of the sides is random, so a disturbance
widens the intervals but favours neither.
"""

from collections.abc import Sequence
from statistics import fmean

from benchfleet_shared.text.quantities import format_percent
from benchfleet_shared.v1.samples_pb2 import Conditions

# Each is noted when its mean over the rounds passes the limit.
_SHARES = [
    ("steal", 0.02, "The hypervisor gave {} of this machine's CPU time to other guests"),
    ("cpu_pressure", 0.2, "Tasks were waiting for a CPU {} of the time"),
    ("memory_pressure", 0.02, "Tasks were waiting for memory {} of the time"),
    ("io_pressure", 0.2, "Tasks were waiting for a disk {} of the time"),
]
_BUSY_CORES = 0.25
_FREQUENCY_SPREAD = 0.1


def describe_noise(rounds: Sequence[Conditions]) -> list[str]:
    """A caveat on what disturbed the machine during the rounds; empty if nothing did."""
    notes = []
    others = _mean(rounds, "other_cores")
    if others > _BUSY_CORES:
        notes.append(f"Other processes kept {others:.1f} of {rounds[0].cpus} CPUs busy")
    for field, limit, sentence in _SHARES:
        share = _mean(rounds, field)
        # With no other process busy, CPU pressure is the job's own: its threads, or a duet.
        if share > limit and (field != "cpu_pressure" or others > _BUSY_CORES):
            notes.append(sentence.format(format_percent(round(share, 2))))
    megahertz = [each.frequency_mhz for each in rounds if each.frequency_mhz]
    if megahertz and max(megahertz) > min(megahertz) * (1 + _FREQUENCY_SPREAD):
        slowest, fastest = min(megahertz) / 1000, max(megahertz) / 1000
        notes.append(f"The CPU clock moved between {slowest:.1f} and {fastest:.1f} GHz")
    if governors := sorted({each.governor for each in rounds} - {"", "performance"}):
        notes.append(f"The CPU governor was {' and '.join(governors)}, which varies the clock")
    if not notes:
        return []
    facts = ". ".join(notes)
    return [f"{facts}. Noise widens the intervals; run `benchctl doctor` there for remedies."]


def _mean(rounds: Sequence[Conditions], field: str) -> float:
    """A field's mean, weighted by time, as the kernel's counters are coarse over a short round."""
    known = [each for each in rounds if each.HasField(field) and each.seconds > 0]  # type: ignore[arg-type]
    if not known:
        return 0
    return fmean([getattr(each, field) for each in known], [each.seconds for each in known])
