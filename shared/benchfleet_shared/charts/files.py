"""A run's charts as SVG files, by file name. A chart with nothing to show is left out."""

from benchfleet_shared.charts.bars import latency, throughput
from benchfleet_shared.charts.changes import changes, overhead
from benchfleet_shared.charts.drawings import badge, race
from benchfleet_shared.charts.rendering import render
from benchfleet_shared.charts.spec import Spec
from benchfleet_shared.charts.theme import SCHEMES
from benchfleet_shared.v1 import control_pb2 as pb

_CHARTS = {"latency": latency, "throughput": throughput, "overhead": overhead, "changes": changes}
RUN_CHART_FILES = tuple(f"{name}-{scheme}.svg" for name in (*_CHARTS, "race") for scheme in SCHEMES)
"""The files that one run may have and the next may lack."""


def run_files(run: pb.Run) -> dict[str, bytes]:
    return render(run_specs(run)) | run_drawings(run)


def run_specs(run: pb.Run) -> dict[str, Spec]:
    """Returns the specs by file name, for a caller that renders several batches at once."""
    return {
        f"{name}-{scheme}.svg": spec
        for name, chart in _CHARTS.items()
        for scheme, theme in SCHEMES.items()
        if (spec := chart(run, theme))
    }


def run_drawings(run: pb.Run) -> dict[str, bytes]:
    """Returns the race and the badge, which need no chart worker."""
    races = {f"race-{scheme}.svg": race(run, theme) for scheme, theme in SCHEMES.items()}
    return {name: svg for name, svg in races.items() if svg} | {"badge.svg": badge(run)}
