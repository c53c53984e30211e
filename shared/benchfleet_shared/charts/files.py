"""Charts as files. Those with nothing to show are left out."""

from benchfleet_shared.charts.bars import latency, throughput
from benchfleet_shared.charts.changes import changes, overhead
from benchfleet_shared.charts.drawings import badge, race
from benchfleet_shared.charts.rendering import render
from benchfleet_shared.charts.spec import Spec
from benchfleet_shared.charts.theme import SCHEMES
from benchfleet_shared.v1 import control_pb2 as pb


def run_files(run: pb.Run) -> dict[str, bytes]:
    return render(run_specs(run)) | run_drawings(run)


def run_specs(run: pb.Run) -> dict[str, Spec]:
    """By file name, for a caller that renders a larger batch."""
    charts = {"latency": latency, "throughput": throughput, "overhead": overhead}
    return {
        f"{name}-{scheme}.svg": spec
        for name, chart in (*charts.items(), ("changes", changes))
        for scheme, theme in SCHEMES.items()
        if (spec := chart(run, theme))
    }


def run_drawings(run: pb.Run) -> dict[str, bytes]:
    """The files that need no rendering."""
    races = {f"race-{scheme}.svg": race(run, theme) for scheme, theme in SCHEMES.items()}
    return {name: svg for name, svg in races.items() if svg} | {"badge.svg": badge(run)}
