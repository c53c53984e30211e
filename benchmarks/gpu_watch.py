"""What watching a GPU costs, as a share of one core. Needs an NVIDIA GPU.

python -m benchmarks.gpu_watch
"""

import os
import time

from benchfleet_agent.gpus import nvml
from benchfleet_agent.worker.gpus.monitor import GpuMonitor

SECONDS = 15


def main() -> None:
    with nvml.session():
        device = nvml.GpuDevice.at(0)[0]
        monitor = GpuMonitor([device])
        started, cpu_before = time.monotonic(), time.process_time()
        while time.monotonic() - started < SECONDS:
            time.sleep(monitor.period_seconds)
            monitor.poll([os.getpid()])
        share = (time.process_time() - cpu_before) / (time.monotonic() - started)
    print(f"{device.gpu.model}: {share:.2%} of a core, every {monitor.period_seconds} s")


if __name__ == "__main__":
    main()
