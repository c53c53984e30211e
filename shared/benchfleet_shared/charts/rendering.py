"""Renders specs to SVG in a short-lived process, because vl-convert holds about 170 MB."""

import json
import re
import resource
import subprocess
import sys
from collections.abc import Mapping

from benchfleet_shared.charts.spec import Spec
from benchfleet_shared.errors import BenchfleetError
from benchfleet_shared.text.quantities import format_value
from benchfleet_shared.text.sanitize import last_lines

BUNDLE = "vega.js"
_TIMEOUT_SECONDS = 300
# V8 reserves 64 GiB of addresses as it starts, and uses little of them.
_ADDRESS_SPACE_BYTES = 70 << 30


class DrawingError(BenchfleetError):
    """The error of charts that could not be drawn."""


def render(specs: Mapping[str, Spec], *, with_bundle: bool = False) -> dict[str, bytes]:
    """Returns an SVG under each spec's name. `with_bundle` adds Vega's script as `BUNDLE`."""
    if not specs and not with_bundle:
        return {}
    request = {"specs": specs, "bundle": BUNDLE if with_bundle else None}
    # Vega cuts long texts by UTF-16 units, and half an emoji makes vl-convert fail.
    text = re.sub("[\U00010000-\U0010ffff]", "\ufffd", json.dumps(request, ensure_ascii=False))
    try:
        worker = subprocess.run(
            [sys.executable, "-P", "-m", "benchfleet_shared.charts.worker"],
            input=text.encode(),
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise DrawingError(
            f"the charts were not drawn in {_TIMEOUT_SECONDS} s; try again"
        ) from None
    if worker.returncode:
        raise DrawingError(f"could not draw the charts: {_cause(worker)}")
    return {name: file.encode() for name, file in json.loads(worker.stdout).items()}


def _cause(worker: subprocess.CompletedProcess[bytes]) -> str:
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    if limit != resource.RLIM_INFINITY and limit < _ADDRESS_SPACE_BYTES:
        allowed, needed = (format_value(each, "bytes") for each in (limit, _ADDRESS_SPACE_BYTES))
        return (
            f"`ulimit -v` allows {allowed} of address space, and the renderer reserves nearly "
            f"{needed}, though it uses little; lift that limit (LimitAS under systemd)"
        )
    lines = last_lines(worker.stderr, count=100).splitlines()
    # V8 gives its cause first. Both Python and JavaScript indent their stack traces.
    causes = [line.removeprefix("# ") for line in lines if line.startswith("# Fatal")]
    causes = causes or [line for line in lines if not line[0].isspace()]
    return causes[-1] if causes else f"the worker ended with status {worker.returncode}"
