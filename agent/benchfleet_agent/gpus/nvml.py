"""Calls to NVML, each with a deadline. A reading that is not supported is None."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pynvml

from benchfleet_agent.gpus.driver_thread import DriverHungError, DriverThread
from benchfleet_shared.errors import BenchfleetError
from benchfleet_shared.v1.jobs_pb2 import Gpu
from benchfleet_shared.v1.samples_pb2 import GpuReading

_RESET = "reset it with `nvidia-smi --gpu-reset`, or restart the machine"
_GPU_NOT_FOUND = 28  # Older versions of pynvml have no name for it.
_FAULTS = {
    pynvml.NVML_ERROR_GPU_IS_LOST: "it has fallen off the bus; reset it, or restart the machine",
    pynvml.NVML_ERROR_RESET_REQUIRED: f"it requires a reset; {_RESET}",
    pynvml.NVML_ERROR_TIMEOUT: f"it does not answer the driver in time; {_RESET}",
    pynvml.NVML_ERROR_IRQ_ISSUE: "its interrupts do not arrive; see the kernel's log",
    pynvml.NVML_ERROR_INSUFFICIENT_POWER: "it has too little power; check its power cables",
    _GPU_NOT_FOUND: "the driver no longer finds it; restart the machine",
}
_driver = DriverThread()


class NoDriverError(BenchfleetError):
    """The error of a machine that has no NVIDIA driver."""


class GpuLostError(BenchfleetError):
    """The error of a GPU that has stopped working."""


@contextlib.contextmanager
def session() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        stack.callback(_driver.stop)
        _start()
        try:
            yield
        finally:
            with contextlib.suppress(pynvml.NVMLError, DriverHungError):
                _driver.call(pynvml.nvmlShutdown)


def _start() -> None:
    try:
        _driver.call(pynvml.nvmlInit)
    except (pynvml.NVMLError_LibraryNotFound, pynvml.NVMLError_DriverNotLoaded) as error:
        raise NoDriverError("there is no NVIDIA driver") from error
    except pynvml.NVMLError as error:
        raise BenchfleetError(f"NVML does not start ({error}); see nvidia-smi there") from error


def query(function: str, *arguments: Any) -> Any:
    try:
        return _driver.call(getattr(pynvml, f"nvml{function}"), *arguments)
    except pynvml.NVMLLibraryMismatchError:
        return None
    except pynvml.NVMLError as error:
        if fault := _FAULTS.get(error.value):
            raise GpuLostError(fault) from error
        # Working cards give this error for some readings, such as power, but not for this one.
        if error.value == pynvml.NVML_ERROR_UNKNOWN and function == "DeviceGetTemperature":
            raise GpuLostError(f"its temperature cannot be read; {_RESET}") from error
        return None


def versions() -> tuple[str, str]:
    """The version of the driver, and of the newest CUDA that it supports."""
    cuda = query("SystemGetCudaDriverVersion")
    driver = query("SystemGetDriverVersion") or ""
    return driver, f"{cuda // 1000}.{cuda % 1000 // 10}" if cuda else ""


class GpuDevice:
    """A card, or a MIG instance, which shares its card's clocks and temperature."""

    def __init__(self, handle: Any, card: Any = None) -> None:
        self._handle = handle
        self._card = card or handle
        memory = query("DeviceGetMemoryInfo", handle)
        capability = query("DeviceGetCudaComputeCapability", self._card)
        self.gpu = Gpu(
            uuid=query("DeviceGetUUID", handle) or "",
            model=query("DeviceGetName", handle) or "unknown GPU",
            memory_bytes=memory.total if memory else 0,
            compute_capability=".".join(map(str, capability or ())),
            mig=card is not None,
        )
        if not self.gpu.uuid:
            raise GpuLostError("it does not answer; see nvidia-smi there")

    @classmethod
    def at(cls, index: int) -> list["GpuDevice"]:
        """The card at `index`, or its instances if it is split."""
        card = query("DeviceGetHandleByIndex", index)
        if card is None:
            raise GpuLostError("it cannot be opened; see nvidia-smi there")
        if not (query("DeviceGetMigMode", card) or [0])[0]:
            return [cls(card)]
        slots = range(query("DeviceGetMaxMigDeviceCount", card) or 0)
        handles = (query("DeviceGetMigDeviceHandleByIndex", card, slot) for slot in slots)
        return [cls(handle, card) for handle in handles if handle is not None]

    def files(self) -> list[Path]:
        """The device files that a process must be able to open to use this GPU."""
        minor = query("DeviceGetMinorNumber", self._card)
        cards = (
            Path("/dev").glob("nvidia[0-9]*") if minor is None else [Path(f"/dev/nvidia{minor}")]
        )
        shared = ["nvidiactl", "nvidia-uvm", "nvidia-uvm-tools"]
        if self.gpu.mig:
            shared.append("nvidia-caps")
        return [*cards, *(Path("/dev", name) for name in shared)]

    def read(self) -> GpuReading:
        card = self._card
        memory = query("DeviceGetMemoryInfo", self._handle)
        reasons = query("DeviceGetCurrentClocksEventReasons", card)
        if reasons is None:
            reasons = query("DeviceGetCurrentClocksThrottleReasons", card)
        milliwatts = query("DeviceGetPowerUsage", card)
        return GpuReading(
            core_mhz=query("DeviceGetClockInfo", card, pynvml.NVML_CLOCK_SM),
            memory_mhz=query("DeviceGetClockInfo", card, pynvml.NVML_CLOCK_MEM),
            celsius=query("DeviceGetTemperature", card, pynvml.NVML_TEMPERATURE_GPU),
            watts=None if milliwatts is None else milliwatts / 1000,
            used_bytes=memory.used if memory else None,
            clock_reasons=reasons or 0,
        )

    def joules(self) -> float | None:
        """The energy used since the driver was loaded. It is unknown for a MIG instance."""
        millijoules = None if self.gpu.mig else query("DeviceGetTotalEnergyConsumption", self._card)
        return None if millijoules is None else millijoules / 1000

    def pids(self) -> set[int]:
        """The ids of the processes that compute on it. In a container they may be the host's."""
        return {each.pid for each in query("DeviceGetComputeRunningProcesses", self._handle) or ()}
