"""What Linux says of the machine's load and clocks. Whatever it does not offer is None."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from benchfleet_shared.v1.samples_pb2 import Conditions

CPUS = Path("/sys/devices/system/cpu")
_RESOURCES = ("cpu", "memory", "io")
# CPU time is counted in ticks of up to 10 ms, which say nothing of a shorter stretch.
_MIN_SECONDS_FOR_TICKS = 0.1


def read_text(path: Path) -> str | None:
    try:
        return path.read_text().strip()
    except OSError:
        return None


@dataclass(frozen=True)
class Counters:
    """Seconds since boot, spent in several ways."""

    clock: float
    own: float
    busy: float | None
    stolen: float | None
    stalled: dict[str, float]

    @classmethod
    def read(cls) -> "Counters":
        busy = stolen = None
        if stat := read_text(Path("/proc/stat")):
            ticks = os.sysconf("SC_CLK_TCK")
            user, nice, system, _idle, _iowait, irq, softirq, steal = (
                int(field) / ticks for field in stat.split(maxsplit=9)[1:9]
            )
            busy, stolen = user + nice + system + irq + softirq, steal
        stalled = {
            resource: int(text.split("total=")[1].split()[0]) / 1e6
            for resource in _RESOURCES
            if (text := read_text(Path("/proc/pressure", resource)))
        }
        return cls(time.monotonic(), time.process_time(), busy, stolen, stalled)


def conditions_since(before: Counters, job_cpu_seconds: float) -> Conditions:
    after = Counters.read()
    seconds, cpus = after.clock - before.clock, os.cpu_count() or 1
    kilohertz = read_text(CPUS / "cpu0/cpufreq/scaling_cur_freq")
    conditions = Conditions(
        seconds=seconds,
        cpus=cpus,
        load_average=os.getloadavg()[0],
        frequency_mhz=int(kilohertz) / 1000 if kilohertz and kilohertz.isdecimal() else None,
        governor=read_text(CPUS / "cpu0/cpufreq/scaling_governor"),
    )
    if after.busy is not None and seconds >= _MIN_SECONDS_FOR_TICKS:
        ours = job_cpu_seconds + after.own - before.own
        conditions.other_cores = max(0, after.busy - (before.busy or 0) - ours) / seconds
        conditions.steal = ((after.stolen or 0) - (before.stolen or 0)) / (seconds * cpus)
    for resource in after.stalled.keys() & before.stalled.keys():
        share = (after.stalled[resource] - before.stalled[resource]) / seconds
        setattr(conditions, f"{resource}_pressure", min(share, 1))
    return conditions
