"""The edge of NVML. What a card or a driver does not support reads as None."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pynvml

from benchfleet_shared.errors import BenchfleetError
from benchfleet_shared.v1.jobs_pb2 import Gpu
from benchfleet_shared.v1.samples_pb2 import GpuReading


class NoDriverError(BenchfleetError):
    pass


class GpuLostError(BenchfleetError):
    pass


@contextlib.contextmanager
def session() -> Iterator[None]:
    try:
        pynvml.nvmlInit()
    except (pynvml.NVMLError_LibraryNotFound, pynvml.NVMLError_DriverNotLoaded) as error:
        raise NoDriverError("there is no NVIDIA driver") from error
    except pynvml.NVMLError as error:
        raise BenchfleetError(f"NVML does not start ({error}); see nvidia-smi there") from error
    try:
        yield
    finally:
        with contextlib.suppress(pynvml.NVMLError):
            pynvml.nvmlShutdown()


def ask(function: str, *arguments: Any) -> Any:
    try:
        answer = getattr(pynvml, f"nvml{function}")(*arguments)
    except pynvml.NVMLError_GpuIsLost as error:
        raise GpuLostError("it has fallen off the bus; reset it, or restart the machine") from error
    except (pynvml.NVMLError, pynvml.NVMLLibraryMismatchError):
        return None
    return answer


def versions() -> tuple[str, str]:
    """Of the driver, and of the newest CUDA that it runs."""
    cuda = ask("SystemGetCudaDriverVersion")
    return ask(
        "SystemGetDriverVersion"
    ) or "", f"{cuda // 1000}.{cuda % 1000 // 10}" if cuda else ""


class GpuDevice:
    """A card, or a MIG instance, which shares its card's clocks and temperature."""

    def __init__(self, handle: Any, card: Any = None) -> None:
        self._handle = handle
        self._card = card or handle
        memory = ask("DeviceGetMemoryInfo", handle)
        capability = ask("DeviceGetCudaComputeCapability", self._card)
        self.gpu = Gpu(
            uuid=ask("DeviceGetUUID", handle) or "",
            model=ask("DeviceGetName", handle) or "unknown GPU",
            memory_bytes=memory.total if memory else 0,
            compute_capability=".".join(map(str, capability or ())),
            mig=card is not None,
        )
        if not self.gpu.uuid:
            raise GpuLostError("it does not answer; see nvidia-smi there")

    @classmethod
    def at(cls, index: int) -> list["GpuDevice"]:
        """The card at `index`, or its instances if it is split."""
        card = ask("DeviceGetHandleByIndex", index)
        if card is None:
            raise GpuLostError("it cannot be opened; see nvidia-smi there")
        if not (ask("DeviceGetMigMode", card) or [0])[0]:
            return [cls(card)]
        slots = range(ask("DeviceGetMaxMigDeviceCount", card) or 0)
        handles = (ask("DeviceGetMigDeviceHandleByIndex", card, slot) for slot in slots)
        return [cls(handle, card) for handle in handles if handle is not None]

    def files(self) -> list[Path]:
        """What a process must be able to open to use it."""
        minor = ask("DeviceGetMinorNumber", self._card)
        cards = (
            Path("/dev").glob("nvidia[0-9]*") if minor is None else [Path(f"/dev/nvidia{minor}")]
        )
        shared = ["nvidiactl", "nvidia-uvm", "nvidia-uvm-tools", *["nvidia-caps"] * self.gpu.mig]
        return [*cards, *(Path("/dev", name) for name in shared)]

    def read(self) -> GpuReading:
        card, memory = self._card, ask("DeviceGetMemoryInfo", self._handle)
        reasons = ask("DeviceGetCurrentClocksEventReasons", card)
        if reasons is None:
            reasons = ask("DeviceGetCurrentClocksThrottleReasons", card)
        milliwatts = ask("DeviceGetPowerUsage", card)
        return GpuReading(
            core_mhz=ask("DeviceGetClockInfo", card, pynvml.NVML_CLOCK_SM),
            memory_mhz=ask("DeviceGetClockInfo", card, pynvml.NVML_CLOCK_MEM),
            celsius=ask("DeviceGetTemperature", card, pynvml.NVML_TEMPERATURE_GPU),
            watts=None if milliwatts is None else milliwatts / 1000,
            used_bytes=memory.used if memory else None,
            clock_reasons=reasons or 0,
        )

    def joules(self) -> float | None:
        """Since the driver was loaded. An instance's share of its card's is unknown."""
        millijoules = None if self.gpu.mig else ask("DeviceGetTotalEnergyConsumption", self._card)
        return None if millijoules is None else millijoules / 1000

    def pids(self) -> set[int]:
        """Of processes that compute on it. In a container these may be the host's ids."""
        return {each.pid for each in ask("DeviceGetComputeRunningProcesses", self._handle) or ()}
