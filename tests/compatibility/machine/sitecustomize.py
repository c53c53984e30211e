"""Gives a program the same host name, kernel and CPU everywhere, if this folder is on PYTHONPATH.

A series belongs to one CPU model, so a recorded series can only continue on that model. This also
keeps the recording machine's details out of the fixtures.
"""

import builtins
import io
import platform
import socket
from pathlib import Path

_REPLACEMENTS = {
    "/proc/cpuinfo": Path(__file__).with_name("cpuinfo"),
    "/proc/sys/kernel/random/boot_id": Path(__file__).with_name("boot_id"),
}
_real_open = io.open


def _open(file, *arguments, **options):
    return _real_open(_REPLACEMENTS.get(str(file), file), *arguments, **options)


builtins.open = io.open = _open
socket.gethostname = lambda: "runner.example"
platform.release = lambda: "6.1.0"
