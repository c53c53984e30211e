"""A branch's results as a static site, which works from any web server and from disk."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import jinja2

from benchfleet_coordinator.history import overhead
from benchfleet_coordinator.pages import trend_lines
from benchfleet_coordinator.pages.templating import site_environment
from benchfleet_coordinator.pages.trend_charts import overhead_specs, trend_specs
from benchfleet_coordinator.views.scoreboard import Scoreboard
from benchfleet_shared.charts.files import RUN_CHART_FILES, run_drawings, run_specs
from benchfleet_shared.charts.rendering import BUNDLE, render
from benchfleet_shared.charts.theme import SCHEMES
from benchfleet_shared.model.cells import cell_label, file_name
from benchfleet_shared.pages.assets import STYLESHEET, static_files
from benchfleet_shared.reports import history_json, run_json
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.history_pb2 import Trend

CHART_FILES = (
    *RUN_CHART_FILES,
    *(f"{name}-{scheme}.svg" for name in ("trend", "overhead-trend") for scheme in SCHEMES),
)
"""The charts that one publication may have and the next may lack."""
HISTORY = "history.json"
_ASSETS = "assets"
_PAGE_POINTS = 30_000
"""The most points on a page, over all its series, so that it stays at a few megabytes."""
_MIN_POINTS = 50


@dataclass(frozen=True)
class SuitePage:
    """What the site shows of one suite with one set of inputs."""

    run: pb.Run
    scoreboard: Scoreboard
    series: Sequence[Trend]
    """Each by itself, for programs."""
    trends: Sequence[Trend]
    recent: Sequence[pb.Run]
    """The runs that it lists. Each gets a page, so no link depends on an earlier publication."""
    inputs: Mapping[str, str] = field(default_factory=dict)
    """Those that are not at their defaults."""
    is_main: bool = True
    """Whether it has the folder that is named after the suite."""

    @cached_property
    def overheads(self) -> list[Trend]:
        """Head over base through time, if the suite compares variants or has a reference."""
        job = self.run.jobs[0]
        return overhead.of_suite(self.trends, job.base_name, job.head_name)

    @property
    def folder(self) -> str:
        suite = self.run.suite
        return file_name(suite if self.is_main else f"{suite} {cell_label(self.inputs)}")


def site_files(
    repository: str,
    branch: str,
    suites: Sequence[SuitePage],
    other_runs: Sequence[pb.Run] = (),
    is_nested: bool = False,
) -> dict[str, bytes]:
    """The files of one branch's site. A nested one lies in `branches/NAME` of the main site."""
    folders = {each.folder: each for each in suites}
    specs = {
        f"{folder}/{name}": spec
        for folder, each in folders.items()
        for name, spec in (
            run_specs(each.run) | trend_specs(each.trends) | overhead_specs(each.overheads)
        ).items()
    }
    files = render(specs, with_bundle=True)
    assets = static_files() | {BUNDLE: files.pop(BUNDLE)}
    files |= {f"{_ASSETS}/{name}": data for name, data in assets.items()}
    jinja = _environment(repository, branch)
    for folder, each in folders.items():
        own = run_drawings(each.run) | {HISTORY: _history_json(each.series)}
        files |= {f"{folder}/{name}": data for name, data in own.items()}
        page = jinja.get_template("site_suite.html").render(_context(folder, each, files))
        files[f"{folder}/index.html"] = page.encode()
    runs = {run.id: run for each in suites for run in each.recent}
    for run in (runs | {run.id: run for run in other_runs}).values():
        page = jinja.get_template("site_run.html").render(assets=f"../{_ASSETS}", run=run)
        document = json.dumps(run_json.run(run), indent=1, sort_keys=True)
        files |= {f"runs/{run.id}.html": page.encode(), f"runs/{run.id}.json": document.encode()}
    return files | {"index.html": _index(jinja, suites, is_nested)}


def empty_site_files(repository: str) -> dict[str, bytes]:
    """A main site without results, which leads to the sites of other branches."""
    return {
        "index.html": _index(_environment(repository, ""), [], is_nested=False),
        f"{_ASSETS}/{STYLESHEET}": static_files()[STYLESHEET],
    }


def branches_file(
    repository: str, paths: Collection[str], branches: Collection[str]
) -> dict[str, bytes]:
    """The list of the nested sites among the main site's `paths`. `branches` gives their names."""
    names = {file_name(branch): branch for branch in branches}
    matches = (re.fullmatch(r"branches/([\w.-]+)/index\.html", path) for path in paths)
    sites = sorted((names.get(each[1], each[1]), each[0]) for each in matches if each)
    template = _environment(repository, "").get_template("site_branches.html")
    return {"branches.html": template.render(assets=_ASSETS, sites=sites).encode()}


def _environment(repository: str, branch: str) -> jinja2.Environment:
    jinja = site_environment(jinja2.PackageLoader(__package__))
    jinja.globals.update(repository=repository, branch=branch)
    return jinja


def _index(jinja: jinja2.Environment, suites: Sequence[SuitePage], is_nested: bool) -> bytes:
    page = jinja.get_template("site_index.html").render(
        assets=_ASSETS,
        suites=sorted(suites, key=lambda each: (not each.is_main, each.folder)),
        branches_url="../../branches.html" if is_nested else "branches.html",
    )
    return page.encode()


def _history_json(trends: Sequence[Trend]) -> bytes:
    """The trends as JSON with a line for each series, which gives git useful diffs."""
    lines = ",\n".join(
        json.dumps(history_json.trend(each), separators=(",", ":")) for each in trends
    )
    return f"[\n{lines}\n]\n".encode()


def _context(folder: str, suite: SuitePage, files: Mapping[str, bytes]) -> dict[str, object]:
    published = {run.id for run in suite.recent}
    names = [name.removeprefix(f"{folder}/") for name in files if name.startswith(f"{folder}/")]
    limit = max(_PAGE_POINTS // max(len(suite.trends) + len(suite.overheads), 1), _MIN_POINTS)
    trends = [_newest(each, limit) for each in suite.trends]
    return {
        "assets": f"../{_ASSETS}",
        "suite": suite,
        "images": {name: name for name in names},
        "primary": trend_lines.grouped(each for each in trends if each.series.primary),
        "secondary": trend_lines.grouped(each for each in trends if not each.series.primary),
        "overheads": trend_lines.grouped(_newest(each, limit) for each in suite.overheads),
        "cut_to": limit if any(len(each.points) > limit for each in suite.trends) else None,
        "run_url": lambda run_id: f"../runs/{run_id}.html" if run_id in published else "",
    }


def _newest(trend: Trend, limit: int) -> Trend:
    dropped = max(len(trend.points) - limit, 0)
    kept = Trend(
        series=trend.series,
        points=trend.points[dropped:],
        steps=[step for step in trend.steps if step.index >= dropped],
        joins=[join for join in trend.joins if join.index > dropped],
        commit_url=trend.commit_url,
    )
    for step in kept.steps:
        step.index -= dropped
    for join in kept.joins:
        join.index -= dropped
    return kept
