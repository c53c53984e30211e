"""Stands in for pynvml when this folder is on PYTHONPATH. Its cards are in the file $FAKE_NVML.

The errors and constants are the real library's. A card's missing key is `NotSupported`.
"""

import importlib.machinery
import importlib.util
import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

_elsewhere = [each for each in sys.path if Path(each) != Path(__file__).parent]
_spec = importlib.machinery.PathFinder.find_spec("pynvml", _elsewhere)
_real = importlib.util.module_from_spec(_spec)
_fake, sys.modules["pynvml"] = sys.modules["pynvml"], _real
_spec.loader.exec_module(_real)
sys.modules["pynvml"] = _fake


def _state():
    return json.loads(Path(os.environ["FAKE_NVML"]).read_text())


def _get(handle, key):
    device = _state()["cards"][handle[0]]
    if device.get("lost"):
        raise _real.NVMLError(_real.NVML_ERROR_GPU_IS_LOST)
    device = device["instances"][handle[1]] if handle[1:] else device
    if key not in device:
        raise _real.NVMLError(_real.NVML_ERROR_NOT_SUPPORTED)
    return device[key]


def _init():
    if code := _state().get("init_error"):
        raise _real.NVMLError(code)


def _instance(card, slot):
    if slot >= len(_get(card, "instances")):
        raise _real.NVMLError(_real.NVML_ERROR_NOT_FOUND)
    return (*card, slot)


def _processes(handle):
    Path(os.environ["FAKE_NVML"]).with_suffix(".asked").touch()
    if _state().get("old_driver"):
        raise _real.NVMLLibraryMismatchError("Unversioned function called")
    return [SimpleNamespace(pid=pid, usedGpuMemory=None) for pid in _get(handle, "pids")]


def _event_reasons(handle):
    if _state().get("old_driver"):
        raise _real.NVMLError(_real.NVML_ERROR_FUNCTION_NOT_FOUND)
    return _get(handle, "reasons")


_FUNCTIONS = {
    "Init": _init,
    "Shutdown": lambda: None,
    "SystemGetDriverVersion": lambda: "580.1",
    "SystemGetCudaDriverVersion": lambda: 12080,
    "DeviceGetCount": lambda: len(_state()["cards"]),
    "DeviceGetHandleByIndex": lambda index: _get((index,), "uuid") and (index,),
    "DeviceGetUUID": lambda h: _get(h, "uuid"),
    "DeviceGetMinorNumber": lambda h: h[0],
    "DeviceGetName": lambda h: _get(h, "name"),
    "DeviceGetCudaComputeCapability": lambda h: tuple(_get(h, "capability")),
    "DeviceGetMemoryInfo": lambda h: SimpleNamespace(total=_get(h, "total"), used=_get(h, "used")),
    "DeviceGetMigMode": lambda h: [int(bool(_get(h, "instances")))] * 2,
    "DeviceGetMaxMigDeviceCount": lambda h: 7,
    "DeviceGetMigDeviceHandleByIndex": _instance,
    "DeviceGetClockInfo": lambda h, _kind: _get(h, "mhz"),
    "DeviceGetTemperature": lambda h, _sensor: _get(h, "celsius"),
    "DeviceGetPowerUsage": lambda h: _get(h, "milliwatts"),
    "DeviceGetTotalEnergyConsumption": lambda h: _get(h, "millijoules"),
    "DeviceGetCurrentClocksEventReasons": _event_reasons,
    "DeviceGetCurrentClocksThrottleReasons": lambda h: _get(h, "reasons"),
    "DeviceGetComputeRunningProcesses": _processes,
}


def __getattr__(name):
    real = getattr(_real, name)  # A name that the library lacks is an error here too.
    return _FUNCTIONS[name.removeprefix("nvml")] if name.startswith("nvml") else real
