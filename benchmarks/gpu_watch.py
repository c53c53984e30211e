"""What watching a GPU costs, as a share of one core. Needs an NVIDIA GPU.

python -m benchmarks.gpu_watch
"""

import os
import time

from benchfleet_agent.gpus import nvml
from benchfleet_agent.worker.gpus.monitor import GpuWatcher

SECONDS = 15


def main() -> None:
    with nvml.session():
        device = nvml.Device.at(0)[0]
        watcher = GpuWatcher([device])
        started, cpu_before = time.monotonic(), time.process_time()
        while time.monotonic() - started < SECONDS:
            time.sleep(watcher.period_seconds)
            watcher.look(os.getpid())
        share = (time.process_time() - cpu_before) / (time.monotonic() - started)
    print(f"{device.gpu.model}: {share:.2%} of a core, every {watcher.period_seconds} s")


if __name__ == "__main__":
    main()
