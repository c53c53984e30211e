"""What on this machine adds noise to measurements, and the remedy for each."""

import os
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchfleet_shared.host.conditions import CPUS, Counters, conditions_since, read_text
from benchfleet_shared.text.quantities import format_percent
from benchfleet_shared.v1.samples_pb2 import Conditions

_WATCH_SECONDS = 1


@dataclass(frozen=True)
class Facts:
    """None, or empty, where the machine does not say."""

    conditions: Conditions
    jitter: float
    """How much a fixed piece of work varied: its slowest tenth against its fastest."""
    busy_processes: list[str]
    governors: set[str]
    turbo: bool | None
    shares_cores: bool | None
    virtual: bool
    cpu_quota: float | None
    on_battery: bool
    memory_available: float


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    finding: str
    remedy: str | None = None


def gather_facts() -> Facts:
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
    battery, memory = psutil.sensors_battery(), psutil.virtual_memory()
    return Facts(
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


def diagnose(facts: Facts) -> Iterator[Check]:
    def check(name: str, ok: bool, finding: str, remedy: str) -> Check:
        return Check(name, ok, finding, None if ok else remedy)

    now = facts.conditions
    yield check(
        "steadiness",
        facts.jitter < 0.05,
        f"a fixed piece of work varied by {format_percent(facts.jitter)}",
        "Expect to need more rounds. Duet mode cancels most of this for single-threaded work.",
    )
    if now.HasField("other_cores"):
        culprits = f": {', '.join(facts.busy_processes)}" if facts.busy_processes else ""
        yield check(
            "load",
            now.other_cores < 0.25,
            f"other processes use {now.other_cores:.1f} of {now.cpus} CPUs{culprits}",
            "Stop them, or measure on a machine that does nothing else.",
        )
    yield check(
        "hypervisor",
        not facts.virtual,
        f"a virtual machine, {format_percent(now.steal)} stolen" if facts.virtual else "none",
        "Other guests share its cores and caches; bare metal or dedicated cores are steadier.",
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
            "on, so the clock follows the temperature" if facts.turbo else "off",
            f"Write 1 to {CPUS}/intel_pstate/no_turbo, or 0 to {CPUS}/cpufreq/boost.",
        )
    if facts.shares_cores is not None:
        yield check(
            "smt",
            not facts.shares_cores,
            "on, so two threads share each core" if facts.shares_cores else "off",
            f"Write off to {CPUS}/smt/control, unless production has it on.",
        )
    yield check(
        "memory",
        facts.memory_available > 0.1 and now.memory_pressure < 0.02,
        f"{format_percent(round(facts.memory_available, 2))} available",
        "Free some: reclaiming memory and swapping stall whatever is measured.",
    )
    if now.HasField("io_pressure"):
        yield check(
            "disk",
            now.io_pressure < 0.2,
            f"tasks wait for it {format_percent(round(now.io_pressure, 2))} of the time",
            "Let backups, indexers and updates finish first.",
        )
    if facts.cpu_quota is not None:
        yield check(
            "quota",
            facts.cpu_quota >= now.cpus,
            f"limited to {facts.cpu_quota:g} of {now.cpus} CPUs",
            "A quota pauses work at random; give the container whole cores (a cpuset) instead.",
        )
    if facts.on_battery:
        yield check("power", False, "on battery", "Plug it in: the clock drops to save power.")
