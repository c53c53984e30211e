"""Whether the machine has the memory to run both sides at once."""

from collections.abc import Mapping
from pathlib import Path

import psutil

from benchfleet_agent.worker.measuring.samples import SideResult
from benchfleet_shared.host.conditions import read_text
from benchfleet_shared.model.samples import Side
from benchfleet_shared.text.quantities import format_value

_USABLE_SHARE = 0.9
_CGROUPS = Path("/sys/fs/cgroup")


def why_two_copies_do_not_fit(warm_up: Mapping[Side, SideResult]) -> str | None:
    """A reason worded to follow "because", from what each side used when it ran alone."""
    needed = sum(
        max(each.usage.peak_memory_bytes or 0, each.activity.peak_memory_bytes)
        for each in warm_up.values()
    )
    if reason := _shortage("memory", needed, available_memory_bytes()):
        return reason
    uses = [each.gpu_use for each in warm_up.values() if each.gpu_use]
    if uses and uses[0].free_bytes is not None:
        return _shortage("GPU memory", sum(e.peak_bytes or 0 for e in uses), uses[0].free_bytes)
    return None


def available_memory_bytes() -> int:
    """The machine's available memory, or the limit of this process's cgroup if that is lower."""
    group = (read_text(Path("/proc/self/cgroup")) or "").rpartition("0::/")[2]
    folders = (_CGROUPS / each for each in (Path(group), *Path(group).parents))
    limits = (read_text(folder / "memory.max") for folder in folders)
    available: int = psutil.virtual_memory().available
    return min([available, *(int(each) for each in limits if each and each.isdecimal())])


def _shortage(kind: str, needed: int, available: int) -> str | None:
    if needed <= _USABLE_SHARE * available:
        return None
    return (
        f"the sides together need {format_value(needed, 'bytes')} of {kind}, "
        f"and only {format_value(available, 'bytes')} is free"
    )
