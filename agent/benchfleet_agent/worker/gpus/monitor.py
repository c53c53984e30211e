"""Watches a job's GPUs through one run of its command."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass

import psutil

from benchfleet_agent.gpus import nvml
from benchfleet_shared.model.gpus import SLOWDOWNS
from benchfleet_shared.v1.samples_pb2 import GpuReading, GpuTrace

_MAX_READINGS = 120
# NVIDIA's MPS server runs on behalf of its clients, among them the job, so it is not foreign.
_MPS_SERVER = "nvidia-cuda-mps"


@dataclass(frozen=True)
class GpuUse:
    """What happened on a job's GPUs during one run."""

    traces: Sequence[GpuTrace]
    peak_bytes: int | None
    joules: float | None
    disturbance: str | None
    """Why the run cannot be trusted, or None if it can."""
    free_bytes: int | None = None
    """The memory that was free before the run."""


def foreign_process(devices: Sequence[nvml.GpuDevice]) -> str | None:
    """Describe a process that is using the GPUs. Call it while none of the job's is running."""
    names = (_describe(pid) for device in devices for pid in sorted(device.pids()))
    return next((name for name in names if _MPS_SERVER not in name), None)


def slowdown(readings: Sequence[GpuReading]) -> str | None:
    for bits, name in SLOWDOWNS.items():
        if any(each.clock_reasons & bits for each in readings):
            return name
    return None


class GpuMonitor:
    """A monitor that polls the GPUs' clocks, heat, memory and processes."""

    period_seconds = 0.25

    def __init__(self, devices: Sequence[nvml.GpuDevice]) -> None:
        self._devices = devices
        self._foreign = foreign_process(devices)
        self._known_pids: set[int] = set()
        self._readings: list[list[GpuReading]] = [[] for _ in devices]
        self._joules = [device.joules() for device in devices]
        self._started = self._polled_at = time.monotonic()
        self._read()

    def poll(self, parent_pids: Sequence[int]) -> None:
        if time.monotonic() - self._polled_at < self.period_seconds:
            return
        self._read()
        for pid in set().union(*(device.pids() for device in self._devices)) - self._known_pids:
            self._known_pids.add(pid)
            # In a container, an unknown id may be the host's id of the job. finish() checks again.
            with contextlib.suppress(psutil.Error):
                ours = any(each.pid in parent_pids for each in psutil.Process(pid).parents())
                if not ours and _MPS_SERVER not in _describe(pid):
                    self._foreign = self._foreign or _describe(pid)

    def finish(self) -> GpuUse:
        joules = [
            after - before
            for before, device in zip(self._joules, self._devices, strict=True)
            if before is not None and (after := device.joules()) is not None
        ]
        self._read()
        peaks = [
            max(each.used_bytes for each in readings) - readings[0].used_bytes
            for readings in self._readings
            if readings[0].HasField("used_bytes")
        ]
        everything = [each for readings in self._readings for each in readings]
        return GpuUse(
            traces=[
                GpuTrace(
                    uuid=device.gpu.uuid, readings=readings[:: len(readings) // _MAX_READINGS + 1]
                )
                for device, readings in zip(self._devices, self._readings, strict=True)
            ],
            peak_bytes=sum(peaks) if len(peaks) == len(self._devices) else None,
            joules=sum(joules) if len(joules) == len(self._devices) else None,
            disturbance=self._foreign or foreign_process(self._devices) or slowdown(everything),
            free_bytes=sum(
                device.gpu.memory_bytes - readings[0].used_bytes
                for device, readings in zip(self._devices, self._readings, strict=True)
            )
            or None,
        )

    def _read(self) -> None:
        self._polled_at = time.monotonic()
        for device, readings in zip(self._devices, self._readings, strict=True):
            readings.append(device.read())
            readings[-1].seconds = self._polled_at - self._started


def _describe(pid: int) -> str:
    try:
        return f"another process ({psutil.Process(pid).name()}, {pid})"
    except psutil.Error:
        return f"another process ({pid})"
