"""Renders specs to SVG in a short-lived process, because vl-convert holds about 170 MB."""

import json
import re
import subprocess
import sys
from collections.abc import Mapping

from benchfleet_shared.charts.spec import Spec
from benchfleet_shared.errors import BenchfleetError
from benchfleet_shared.text.sanitize import last_lines

BUNDLE = "vega.js"
_TIMEOUT_SECONDS = 300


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
        raise BenchfleetError(
            f"the charts were not drawn in {_TIMEOUT_SECONDS} s; try again"
        ) from None
    if worker.returncode:
        lines = last_lines(worker.stderr, count=100).splitlines()
        # Both Python and JavaScript indent their stack traces.
        causes = [line for line in lines if not line[0].isspace()]
        cause = causes[-1] if causes else f"the worker ended with status {worker.returncode}"
        raise BenchfleetError(f"could not draw the charts: {cause}")
    return {name: file.encode() for name, file in json.loads(worker.stdout).items()}
