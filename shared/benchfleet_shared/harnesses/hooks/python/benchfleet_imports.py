"""As a process ends, adds to the file $BENCH_IMPORTS where it found $BENCH_PACKAGES."""

import atexit
import os
import sys

_REPORT, _PACKAGES = os.environ["BENCH_IMPORTS"], os.environ["BENCH_PACKAGES"].split()


@atexit.register
def _report() -> None:
    lines = []
    for name, module in list(sys.modules.items()):
        package = name.partition(".")[0]
        path = package in _PACKAGES and getattr(module, "__file__", None)
        if path and os.path.isfile(path):
            stat = os.stat(path)
            lines.append(f"{package} {stat.st_mtime_ns}:{stat.st_size} {os.path.realpath(path)}\n")
    try:
        with open(_REPORT, "a", encoding="utf-8", errors="replace") as file:
            file.writelines(lines)
    except OSError:
        pass  # A process of another user must not fail for our sake.
