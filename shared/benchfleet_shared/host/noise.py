"""What on this machine adds noise to measurements, and the remedy for each."""

import os
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchfleet_shared.host.conditions import CPUS, Counters, conditions_since, read_text
from benchfleet_shared.model.checks import Check
from benchfleet_shared.text.quantities import format_percent
from benchfleet_shared.v1.samples_pb2 import Conditions

_WATCH_SECONDS = 1


@dataclass(frozen=True)
class MachineFacts:
    """What was observed of this machine. A field is None or empty if it is not reported."""

    conditions: Conditions
    jitter: float
    """How much the time of a fixed loop varied: the 90th percentile over the 10th, minus 1."""
    busy_processes: list[str]
    governors: set[str]
    turbo: bool | None
    shares_cores: bool | None
    virtual: bool
    cpu_quota: float | None
    on_battery: bool
    memory_available: float


def gather_facts() -> MachineFacts:
    """Watches the machine for a second, and reads its settings."""
    processes = [each for each in psutil.process_iter(["name"]) if each.pid != os.getpid()]
    used_before = {each: _cpu_seconds(each) for each in processes}
    before = Counters.read()
    timings = []
    while time.monotonic() - before.clock < _WATCH_SECONDS:
        started = time.perf_counter()
        sum(number * number for number in range(100_000))
        timings.append(time.perf_counter() - started)
    conditions = conditions_since(before, 0)
    used = {each: _cpu_seconds(each) - used_before[each] for each in processes}
    busiest = sorted(used, key=used.__getitem__, reverse=True)[:3]
    deciles = statistics.quantiles(timings * 2, n=10)
    no_turbo, boost = read_text(CPUS / "intel_pstate/no_turbo"), read_text(CPUS / "cpufreq/boost")
    smt = read_text(CPUS / "smt/active")
    quota, _, period = (read_text(Path("/sys/fs/cgroup/cpu.max")) or "max").partition(" ")
    battery = psutil.sensors_battery()
    memory = psutil.virtual_memory()
    return MachineFacts(
        conditions=conditions,
        jitter=deciles[-1] / deciles[0] - 1,
        busy_processes=[f"{p.info['name']} ({p.pid})" for p in busiest if used[p] > 0.05],
        governors={read_text(p) or "" for p in CPUS.glob("cpu*/cpufreq/scaling_governor")} - {""},
        turbo=no_turbo == "0" or boost == "1" if no_turbo or boost else None,
        shares_cores=smt == "1" if smt else None,
        virtual=" hypervisor" in (read_text(Path("/proc/cpuinfo")) or ""),
        cpu_quota=None if quota == "max" else int(quota) / int(period),
        on_battery=battery is not None and battery.power_plugged is False,
        memory_available=memory.available / memory.total,
    )


def _cpu_seconds(process: psutil.Process) -> float:
    try:
        return sum(process.cpu_times()[:2])
    except psutil.Error:
        return 0


def diagnose(facts: MachineFacts) -> Iterator[Check]:
    """Yields the result of each check that applies to this machine."""

    def check(name: str, ok: bool, finding: str, remedy: str) -> Check:
        return Check(name, ok, finding, None if ok else remedy)

    conditions = facts.conditions
    yield check(
        "steadiness",
        facts.jitter < 0.05,
        f"the time of a fixed loop varied by {format_percent(facts.jitter)}",
        "Expect to need more rounds. For single-threaded code, the mode duet cancels most of this.",
    )
    if conditions.HasField("other_cores"):
        culprits = f": {', '.join(facts.busy_processes)}" if facts.busy_processes else ""
        yield check(
            "load",
            conditions.other_cores < 0.25,
            f"other processes use {conditions.other_cores:.1f} of {conditions.cpus} CPUs{culprits}",
            "Stop them, or measure on a machine that does nothing else.",
        )
    stolen = format_percent(conditions.steal)
    yield check(
        "hypervisor",
        not facts.virtual,
        f"a virtual machine; the host took {stolen} of its CPU time" if facts.virtual else "none",
        "Other VMs may share its cores and caches; bare metal or dedicated cores are steadier.",
    )
    if facts.governors:
        yield check(
            "governor",
            facts.governors == {"performance"},
            ", ".join(sorted(facts.governors)),
            "Run `sudo cpupower frequency-set --governor performance`.",
        )
    if facts.turbo is not None:
        yield check(
            "turbo",
            not facts.turbo,
            "on, so CPU speed varies with temperature" if facts.turbo else "off",
            f"As root, write 1 to {CPUS}/intel_pstate/no_turbo, or 0 to {CPUS}/cpufreq/boost.",
        )
    if facts.shares_cores is not None:
        yield check(
            "smt",
            not facts.shares_cores,
            "on, so two threads share each core" if facts.shares_cores else "off",
            f"As root, write `off` to {CPUS}/smt/control, unless production has SMT on.",
        )
    yield check(
        "memory",
        facts.memory_available > 0.1 and conditions.memory_pressure < 0.02,
        f"{format_percent(round(facts.memory_available, 2))} available",
        "Free some memory: when it runs short, the system pauses the code being measured.",
    )
    if conditions.HasField("io_pressure"):
        yield check(
            "disk",
            conditions.io_pressure < 0.2,
            "processes wait for the disk"
            f" {format_percent(round(conditions.io_pressure, 2))} of the time",
            "Let backups, indexers and updates finish first.",
        )
    if facts.cpu_quota is not None:
        yield check(
            "quota",
            facts.cpu_quota >= conditions.cpus,
            f"limited to {facts.cpu_quota:g} of {conditions.cpus} CPUs",
            "A quota pauses work at random; give the container whole cores (a cpuset) instead.",
        )
    if facts.on_battery:
        yield check("power", False, "on battery", "Plug it in: the CPU slows down to save power.")
