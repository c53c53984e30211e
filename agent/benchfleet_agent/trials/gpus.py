"""Trials of each GPU: a reading through NVML, and a CUDA context in a child process."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchfleet_agent.gpus.inventory import take_inventory
from benchfleet_agent.trials import cuda_context
from benchfleet_shared.host.conditions import read_text
from benchfleet_shared.model.checks import Check
from benchfleet_shared.text.sanitize import last_lines
from benchfleet_shared.v1.jobs_pb2 import Gpu, GpuInventory

TIMEOUT_SECONDS = 60.0
KERNEL_DRIVER = Path("/proc/driver/nvidia/version")
PCI_DEVICES = Path("/sys/bus/pci/devices")
_NVIDIA, _DISPLAY_CLASS = "0x10de", "0x03"
_LIBRARY_PATH = (
    "Install the driver's libraries, or add their folder to LD_LIBRARY_PATH; on GKE it is "
    "/usr/local/nvidia/lib64. A container needs NVIDIA_DRIVER_CAPABILITIES=compute,utility."
)
_RESTART = "Look for Xid in the kernel's log, and restart the machine."
_IN_USE = "Stop the other processes that `nvidia-smi` lists on it, and check its compute mode."
_REMEDIES = {
    "OUT_OF_MEMORY": _IN_USE,
    "DEVICE_UNAVAILABLE": _IN_USE,
    "SYSTEM_NOT_READY": "Start nvidia-fabricmanager, of the same version as the driver.",
    "DRIVER_MISMATCH": "Restart the machine, so that it loads the driver that is installed.",
    "STUB_LIBRARY": "Take CUDA's folder `stubs` out of LD_LIBRARY_PATH.",
    "NO_DEVICE": "Let this user open /dev/nvidia*.",
    "ERROR_UNKNOWN": "Run `sudo nvidia-modprobe -c 0 -u`; if that fails, restart the machine.",
}
_NVML_REMEDIES = {
    "version mismatch": _REMEDIES["DRIVER_MISMATCH"],
    "insufficient permissions": _REMEDIES["NO_DEVICE"],
}


def try_gpus() -> Iterator[tuple[Check, str | None]]:
    """Each result, with its GPU's UUID if it has one."""
    inventory = take_inventory(GpuInventory())
    if inventory.fault:
        yield _faulty("gpus", "", inventory.fault), None
    elif not inventory.gpus:
        yield _without_gpus(inventory), None
    for number, gpu in enumerate(inventory.gpus):
        yield _try_gpu(f"gpu-{number}", gpu), gpu.uuid


def _without_gpus(inventory: GpuInventory) -> Check:
    if inventory.driver:
        remedy = "See `nvidia-smi -L`, and check CUDA_VISIBLE_DEVICES."
        return Check("gpus", False, f"driver {inventory.driver} shows this user no GPU", remedy)
    if KERNEL_DRIVER.exists():
        return Check("gpus", False, "the driver is loaded, but NVML is not found", _LIBRARY_PATH)
    for device in PCI_DEVICES.glob("*"):
        kind = read_text(device / "class") or ""
        if read_text(device / "vendor") == _NVIDIA and kind.startswith(_DISPLAY_CLASS):
            remedy = "Install NVIDIA's driver, or load it with `sudo modprobe nvidia`."
            return Check("gpus", False, "there is an NVIDIA card, but no driver", remedy)
    return Check("gpus", True, "no NVIDIA GPU")


def _faulty(name: str, prefix: str, fault: str) -> Check:
    cause, _, remedy = fault.rpartition("; ")
    # NVML's own remedy is worded for a reader on another machine.
    known = (remedy for sign, remedy in _NVML_REMEDIES.items() if sign in cause.lower())
    remedy = remedy.removesuffix(" there")
    return Check(name, False, prefix + cause, next(known, f"{remedy[0].upper()}{remedy[1:]}."))


def _try_gpu(name: str, gpu: Gpu) -> Check:
    prefix = f"{gpu.model} ({gpu.uuid}): " if gpu.uuid else f"card {gpu.index}: "
    if gpu.fault:
        return _faulty(name, prefix, gpu.fault)
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen(
            [sys.executable, "-I", "-S", cuda_context.__file__],
            env=os.environ | {"CUDA_VISIBLE_DEVICES": gpu.uuid},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        try:
            code = child.wait(TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()  # It is not waited for: inside a hung driver, it outlasts KILL.
            return Check(name, False, f"{prefix}no CUDA context in {TIMEOUT_SECONDS:g} s", _RESTART)
        output.seek(0)
        said = last_lines(output.read(), 1) or f"making a CUDA context ended with code {code}"
    if code == cuda_context.NO_LIBRARY:
        return Check(name, False, f"{prefix}libcuda.so.1 does not load", _LIBRARY_PATH)
    if code:
        remedy = next((remedy for sign, remedy in _REMEDIES.items() if sign in said), _RESTART)
        return Check(name, False, prefix + said, remedy)
    return Check(name, True, f"{prefix}it gave a reading and a CUDA context")
