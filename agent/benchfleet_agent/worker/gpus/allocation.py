"""The GPUs of one attempt: the same for both sides, from the build to the last round."""

import contextlib
import math
import time
from collections.abc import Iterator, Sequence

from benchfleet_agent.errors import InterruptedAttemptError
from benchfleet_agent.gpus import inventory, nvml
from benchfleet_agent.worker.gpus.monitor import GpuMonitor, foreign_process, slowdown
from benchfleet_agent.worker.reporting.reporter import Reporter
from benchfleet_shared.model.gpus import GpuNeed
from benchfleet_shared.text.quantities import format_duration
from benchfleet_shared.v1 import jobs_pb2

_COOL_CELSIUS = 55
# A card that idles warm has cooled once it goes this long without getting any colder.
_STEADY_SECONDS = 10
_POLL_SECONDS = 0.25


class GpuAllocation:
    """The GPUs that one attempt has been given."""

    def __init__(
        self, devices: Sequence[nvml.GpuDevice], wait_seconds: float, reporter: Reporter
    ) -> None:
        self._devices = devices
        self._wait_seconds = wait_seconds
        self._reporter = reporter
        self.gpus = [device.gpu for device in devices]
        self.device_files = sorted({path for device in devices for path in device.files()})

    def monitor(self) -> GpuMonitor:
        return GpuMonitor(self._devices)

    def wait_until_ready(self) -> None:
        """Wait until the GPUs are free and have cooled down, or the time to wait is up."""
        reporter = self._reporter
        step = reporter.progress.step
        started = colder_at = time.monotonic()
        coldest = float("inf")
        while True:
            readings = [device.read() for device in self._devices]
            celsius = max(each.celsius for each in readings)
            now = time.monotonic()
            if celsius < coldest:
                coldest, colder_at = celsius, now
            cooling = celsius > _COOL_CELSIUS and now - colder_at < _STEADY_SECONDS
            cause = foreign_process(self._devices) or slowdown(readings)
            cause = cause or (f"its heat ({celsius} °C)" if cooling else None)
            if cause is None:
                break
            if now - started >= self._wait_seconds:
                waited = format_duration(self._wait_seconds)
                reporter.caveat(
                    f"Measuring went on after waiting {waited} in vain for a free, cool GPU."
                )
                break
            if reporter.progress.step != jobs_pb2.STEP_WAIT_FOR_GPU:
                reporter.progress.step = jobs_pb2.STEP_WAIT_FOR_GPU
                reporter.log.note(f"Waiting for the GPU, because of {cause}")
                reporter.flush()
            time.sleep(_POLL_SECONDS)
            reporter.raise_if_cancelled()
        reporter.progress.step = step


@contextlib.contextmanager
def allocate_gpus(
    need: GpuNeed, wait_seconds: float, reporter: Reporter
) -> Iterator[GpuAllocation]:
    """Choose the job's GPUs: free ones first, and of those the coldest."""
    with nvml.session():
        found, ranks = {}, {}
        for _, device in inventory.devices():
            if isinstance(device, nvml.GpuDevice):
                with contextlib.suppress(nvml.GpuLostError):
                    ranks[device] = _rank(device)
                    found[device.gpu.uuid] = device
        suitable = [found[gpu.uuid] for gpu in need.candidates(d.gpu for d in found.values())]
        if not suitable:
            raise InterruptedAttemptError(f"the agent no longer has {need}; see nvidia-smi there")
        suitable.sort(key=ranks.__getitem__)
        chosen = sorted(suitable[: need.count], key=lambda device: device.gpu.index)
        reporter.log.note(f"Using {', '.join(f'{d.gpu.model} ({d.gpu.uuid})' for d in chosen)}")
        try:
            yield GpuAllocation(chosen, wait_seconds, reporter)
        except nvml.GpuLostError as error:
            raise InterruptedAttemptError(f"a GPU was lost: {error}") from error


def _rank(device: nvml.GpuDevice) -> tuple[bool, float]:
    """A GPU's place in the order of choice. An unknown temperature is not a low one."""
    reading = device.read()
    celsius = reading.celsius if reading.HasField("celsius") else math.inf
    return bool(foreign_process([device])), celsius
