"""Describes the agent's machine to the coordinator."""

import asyncio
import platform
import re
import socket
import time
from pathlib import Path

import psutil
import structlog

from benchfleet_agent.gpus.inventory import take_inventory
from benchfleet_shared.host.conditions import read_text
from benchfleet_shared.v1.jobs_pb2 import Hardware

log = structlog.get_logger()
LOOK_FOR_DRIVER_SECONDS = 30


def describe_hardware() -> Hardware:
    model = re.search(
        r"^(?:model name|Model)\s*:\s*(.+)", read_text(Path("/proc/cpuinfo")) or "", re.M
    )
    return Hardware(
        hostname=socket.gethostname(),
        # Containers on one host share its boot id, as they share its cores and caches.
        machine_id=read_text(Path("/proc/sys/kernel/random/boot_id")) or socket.gethostname(),
        os=f"{platform.system()} {platform.release()}",
        architecture=platform.machine(),
        cpu_model=model[1] if model else platform.machine(),
        cpus=psutil.cpu_count() or 1,
        memory_bytes=psutil.virtual_memory().total,
    )


class GpuList:
    """The GPUs in an agent's description of its machine."""

    def __init__(self, hardware: Hardware) -> None:
        self._hardware = hardware
        self._looked_at: float | None = None

    async def refresh(self) -> bool:
        """Update the list, and return whether it changed.

        A driver may be loaded after the agent has started. A machine without one is asked only now
        and then, so that its jobs do not pay for the question.
        """
        now = time.monotonic()
        is_due = self._looked_at is None or now - self._looked_at >= LOOK_FOR_DRIVER_SECONDS
        if not (is_due or self._hardware.HasField("nvidia")):
            return False
        self._looked_at = now
        return await _refresh(self._hardware)


async def _refresh(hardware: Hardware) -> bool:
    # In a thread, so that heartbeats go on while the driver is slow.
    found = await asyncio.to_thread(take_inventory, hardware.nvidia)
    if found == hardware.nvidia:
        return False
    hardware.nvidia.CopyFrom(found)
    for name, fault in [("NVML", found.fault), *((e.uuid or e.index, e.fault) for e in found.gpus)]:
        if fault:
            log.warning("gpu_out_of_service", gpu=name, cause=fault)
    return True


def automatic_labels() -> list[str]:
    return [platform.system().lower(), platform.machine()]
