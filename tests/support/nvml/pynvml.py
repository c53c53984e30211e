"""Stands in for pynvml when this folder is on PYTHONPATH. Its cards are in the file $FAKE_NVML.

The errors and constants are the real library's. A card's missing key is `NotSupported`.
A card with `reading_error` still describes itself, but gives that error for each reading.
While the file says `hangs`, that function does not return, and its process cannot end.
"""

import importlib.machinery
import importlib.util
import json
import os
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

_elsewhere = [each for each in sys.path if Path(each) != Path(__file__).parent]
_spec = importlib.machinery.PathFinder.find_spec("pynvml", _elsewhere)
_real = importlib.util.module_from_spec(_spec)
_fake, sys.modules["pynvml"] = sys.modules["pynvml"], _real
_spec.loader.exec_module(_real)
sys.modules["pynvml"] = _fake
_READINGS = {"celsius", "mhz", "milliwatts", "millijoules", "reasons"}
_hung = threading.Event()


def _state():
    return json.loads(Path(os.environ["FAKE_NVML"]).read_text())


def _get(handle, key):
    device = _state()["cards"][handle[0]]
    if device.get("lost"):
        raise _real.NVMLError(_real.NVML_ERROR_GPU_IS_LOST)
    if key in _READINGS and "reading_error" in device:
        raise _real.NVMLError(device["reading_error"])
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


def _hang(*_):
    _hung.set()
    while _state().get("hangs"):
        time.sleep(0.02)
    _hung.clear()


def _exit(code, real_exit=os._exit):
    while _hung.is_set():
        time.sleep(0.02)
    real_exit(code)


os._exit = _exit


def __getattr__(name):
    real = getattr(_real, name)  # A name that the library lacks is an error here too.
    if not name.startswith("nvml"):
        return real
    hangs = name == f"nvml{_state().get('hangs')}"
    # Only a call that will not return gets a short deadline, so no test depends on timing.
    sys.modules["benchfleet_agent.gpus.driver_thread"].DEADLINE_SECONDS = 0.2 if hangs else 60
    return _hang if hangs else _FUNCTIONS[name.removeprefix("nvml")]
