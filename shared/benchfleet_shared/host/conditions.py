"""The machine's load and clock speed, read from Linux. A figure that is not offered is None."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from benchfleet_shared.v1.samples_pb2 import Conditions

CPUS = Path("/sys/devices/system/cpu")
_RESOURCES = ("cpu", "memory", "io")
# CPU time is counted in ticks of up to 10 ms, too coarse for a shorter interval.
_MIN_SECONDS_FOR_TICKS = 0.1


def read_text(path: Path) -> str | None:
    try:
        return path.read_text().strip()
    except OSError:
        return None


@dataclass(frozen=True)
class Counters:
    """A snapshot of the kernel's cumulative time counters, in seconds."""

    clock: float
    own: float
    """CPU time used by this process."""
    busy: float | None
    stolen: float | None
    """CPU time that the hypervisor gave to other guests."""
    stalled: dict[str, float]
    """Time for which some task waited, by resource."""

    @classmethod
    def read(cls) -> "Counters":
        busy = stolen = None
        if stat := read_text(Path("/proc/stat")):
            ticks = os.sysconf("SC_CLK_TCK")
            user, nice, system, _idle, _iowait, irq, softirq, steal = (
                int(field) / ticks for field in stat.split(maxsplit=9)[1:9]
            )
            busy = user + nice + system + irq + softirq
            stolen = steal
        stalled = {
            resource: int(text.split("total=")[1].split()[0]) / 1e6
            for resource in _RESOURCES
            if (text := read_text(Path("/proc/pressure", resource)))
        }
        return cls(time.monotonic(), time.process_time(), busy, stolen, stalled)


def conditions_since(
    before: Counters, job_cpu_seconds: float, cpu: int | None = None
) -> Conditions:
    """The machine's conditions since `before`, with the job's own CPU time left out.

    The clock and the governor are those of `cpu`, or else of the first core that we may use.
    """
    after = Counters.read()
    seconds = after.clock - before.clock
    cpus = os.cpu_count() or 1
    if cpu is None:
        cpu = min(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0
    kilohertz = read_text(CPUS / f"cpu{cpu}/cpufreq/scaling_cur_freq")
    conditions = Conditions(
        seconds=seconds,
        cpus=cpus,
        load_average=os.getloadavg()[0],
        frequency_mhz=int(kilohertz) / 1000 if kilohertz and kilohertz.isdecimal() else None,
        governor=read_text(CPUS / f"cpu{cpu}/cpufreq/scaling_governor"),
    )
    if after.busy is not None and seconds >= _MIN_SECONDS_FOR_TICKS:
        ours = job_cpu_seconds + after.own - before.own
        conditions.other_cores = max(0, after.busy - (before.busy or 0) - ours) / seconds
        conditions.steal = ((after.stolen or 0) - (before.stolen or 0)) / (seconds * cpus)
    for resource in after.stalled.keys() & before.stalled.keys():
        share = (after.stalled[resource] - before.stalled[resource]) / seconds
        setattr(conditions, f"{resource}_pressure", min(share, 1))
    return conditions
