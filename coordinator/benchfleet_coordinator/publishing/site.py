"""A branch's results as a static site, which works from any web server and from disk."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import jinja2

from benchfleet_coordinator.pages import trend_lines
from benchfleet_coordinator.pages.templating import site_environment
from benchfleet_coordinator.pages.trend_charts import trend_specs
from benchfleet_shared.charts.files import run_drawings, run_specs
from benchfleet_shared.charts.rendering import BUNDLE, render
from benchfleet_shared.model.cells import file_name
from benchfleet_shared.pages.assets import static_files
from benchfleet_shared.reports import history_json
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.history_pb2 import Trend

_ASSETS = "assets"
_PAGE_POINTS = 30_000
"""The most points on a page, over all its series, so that it stays at a few megabytes."""
_MIN_POINTS = 50


@dataclass(frozen=True)
class SuitePage:
    """What one suite's page of the site shows."""

    run: pb.Run
    scoreboard: pb.Scoreboard
    trends: Sequence[Trend]
    recent: Sequence[pb.Run]
    """The runs whose `runs/ID.json` lies beside the site."""


def site_files(repository: str, branch: str, suites: Sequence[SuitePage]) -> dict[str, bytes]:
    folders = {file_name(each.run.suite): each for each in suites}
    specs = {
        f"{folder}/{name}": spec
        for folder, each in folders.items()
        for name, spec in (run_specs(each.run) | trend_specs(each.trends)).items()
    }
    files = render(specs, with_bundle=True)
    assets = static_files() | {BUNDLE: files.pop(BUNDLE)}
    files |= {f"{_ASSETS}/{name}": data for name, data in assets.items()}
    jinja = site_environment(jinja2.PackageLoader(__package__))
    jinja.globals.update(repository=repository, branch=branch)
    for folder, each in folders.items():
        own = run_drawings(each.run) | {"history.json": _history_json(each.trends)}
        files |= {f"{folder}/{name}": data for name, data in own.items()}
        page = jinja.get_template("site_suite.html").render(_context(folder, each, files))
        files[f"{folder}/index.html"] = page.encode()
    index = jinja.get_template("site_index.html").render(
        assets=_ASSETS, suites=sorted(folders.items())
    )
    return files | {"index.html": index.encode()}


def _history_json(trends: Sequence[Trend]) -> bytes:
    """The trends as JSON with a line for each series, which gives git useful diffs."""
    lines = ",\n".join(
        json.dumps(history_json.trend(each), separators=(",", ":")) for each in trends
    )
    return f"[\n{lines}\n]\n".encode()


def _context(folder: str, suite: SuitePage, files: Mapping[str, bytes]) -> dict[str, object]:
    published = {run.id for run in suite.recent}
    names = [name.removeprefix(f"{folder}/") for name in files if name.startswith(f"{folder}/")]
    limit = max(_PAGE_POINTS // max(len(suite.trends), 1), _MIN_POINTS)
    trends = [_newest(each, limit) for each in suite.trends]
    return {
        "assets": f"../{_ASSETS}",
        "suite": suite,
        "images": {name: name for name in names},
        "primary": trend_lines.grouped(each for each in trends if each.series.primary),
        "secondary": trend_lines.grouped(each for each in trends if not each.series.primary),
        "cut_to": limit if any(len(each.points) > limit for each in suite.trends) else None,
        "run_url": lambda run_id: f"../runs/{run_id}.json" if run_id in published else "",
    }


def _newest(trend: Trend, limit: int) -> Trend:
    dropped = max(len(trend.points) - limit, 0)
    kept = Trend(
        series=trend.series,
        points=trend.points[dropped:],
        steps=[step for step in trend.steps if step.index >= dropped],
        commit_url=trend.commit_url,
    )
    for step in kept.steps:
        step.index -= dropped
    return kept
