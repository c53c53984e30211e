"""The GPUs that this agent may use."""

import os
from collections.abc import Iterator

from benchfleet_agent.gpus import nvml
from benchfleet_shared.errors import BenchfleetError
from benchfleet_shared.v1.jobs_pb2 import Gpu, GpuInventory


def devices() -> Iterator[tuple[int, nvml.GpuDevice | nvml.GpuLostError]]:
    """Each device, or its error, with its card's index. CUDA_VISIBLE_DEVICES narrows them."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    allowed = None if listed is None else [each.strip() for each in listed.split(",")]
    uuids = tuple(each for each in allowed or () if each.startswith(("GPU-", "MIG-")))
    for index in range(nvml.query("DeviceGetCount") or 0):
        by_index = allowed is None or str(index) in allowed
        try:
            for device in nvml.GpuDevice.at(index):
                if by_index or device.gpu.uuid.startswith(uuids):
                    device.gpu.index = index
                    yield index, device
        except nvml.GpuLostError as error:
            if by_index or uuids:
                yield index, error


def take_inventory(earlier: GpuInventory) -> GpuInventory:
    """Describe the GPUs. A lost card cannot be asked, so its description comes from `earlier`."""
    inventory = GpuInventory()
    try:
        with nvml.session():
            inventory.driver, inventory.cuda = nvml.versions()
            for index, found in devices():
                if isinstance(found, nvml.GpuDevice):
                    inventory.gpus.append(found.gpu)
                    inventory.gpus[-1].fault = _fault_of(found)
                    continue
                known = [each for each in earlier.gpus if each.index == index]
                for gpu in known or [Gpu(index=index, model="unknown GPU")]:
                    inventory.gpus.append(gpu)
                    inventory.gpus[-1].fault = str(found)
    except nvml.NoDriverError as error:
        inventory.fault = str(error) if earlier.gpus or earlier.fault else ""
    except BenchfleetError as error:
        return GpuInventory(fault=str(error))
    return inventory


def _fault_of(device: nvml.GpuDevice) -> str:
    """A card that requires a reset may still give its name, so this takes a reading."""
    try:
        device.read()
    except nvml.GpuLostError as error:
        return str(error)
    return ""
