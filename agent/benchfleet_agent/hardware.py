"""What an agent says of its machine."""

import platform
import re
import socket
from pathlib import Path

import psutil

from benchfleet_shared.machine import read_text
from benchfleet_shared.v1.jobs_pb2 import Hardware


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


def automatic_labels() -> list[str]:
    return [platform.system().lower(), platform.machine()]
