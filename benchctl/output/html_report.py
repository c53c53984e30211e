"""A run's HTML report: a self-contained page, and its charts and JSON as separate files."""

import base64
import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2
from markupsafe import Markup

from benchfleet_shared.charts.files import RUN_CHART_FILES, run_drawings, run_specs
from benchfleet_shared.charts.rendering import BUNDLE, render
from benchfleet_shared.model.samples import Side
from benchfleet_shared.pages.assets import SCRIPT, STYLESHEET, static_files
from benchfleet_shared.pages.templating import page_environment
from benchfleet_shared.reports import run_json
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.samples_pb2 import Round


def report_files(
    run: pb.Run,
    rounds: Sequence[pb.JobRound],
    profiles: Mapping[str, Mapping[str, bytes]] = {},
    *,
    with_charts: bool = True,
) -> dict[str, bytes]:
    """Returns the report's files by name. `profiles` has each job's, by its id and their paths."""
    names = {
        (job_id, path): re.sub(r"[^\w.-]+", "-", f"{job_id}-{path.replace('/profiles/', '-')}")
        for job_id, files in profiles.items()
        for path in files
    }
    charts = render(run_specs(run), with_bundle=True) if with_charts else {}
    charts |= run_drawings(run)
    assets = static_files()
    style = assets[STYLESHEET] + (b"" if with_charts else b".chart { display: none; }")
    scripts = [charts.pop(BUNDLE), assets[SCRIPT]] if with_charts else []
    by_job: defaultdict[str, list[Round]] = defaultdict(list)
    for each in rounds:
        by_job[each.job_id].append(each.round)
    template = page_environment(jinja2.PackageLoader(__package__)).get_template("report.html")
    page = template.render(
        run=run,
        rounds=by_job,
        profile_files=defaultdict(dict, profiles),
        profile_names=names,
        images={name: f"data:image/svg+xml;base64,{_base64(svg)}" for name, svg in charts.items()},
        style=Markup(style.decode()),
        scripts=[Markup(script.decode()) for script in scripts],
        # The page may run only these scripts and this style, and may fetch nothing.
        policy=f"default-src 'none'; img-src data:; style-src {_csp_hash(style)}; "
        f"script-src {' '.join(map(_csp_hash, scripts))}",
    )
    document = json.dumps(run_json.run(run), indent=2, sort_keys=True) + "\n"
    stacks = {name: profiles[job_id][path] for (job_id, path), name in names.items()}
    return charts | stacks | {"run.json": document.encode(), "index.html": page.encode()}


def remove_report(folder: Path) -> None:
    """Removes an earlier report's charts and profiles, which the next may not overwrite."""
    try:
        jobs = json.loads((folder / "run.json").read_bytes())["jobs"]
        profiles = tuple(f"{job['id']}-{side}-" for job in jobs for side in Side)
    except (OSError, ValueError, LookupError, TypeError):
        profiles = ()
    for path in folder.iterdir():
        if path.is_file() and (path.name in RUN_CHART_FILES or path.name.startswith(profiles)):
            path.unlink()


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _csp_hash(inline: bytes) -> str:
    return f"'sha256-{_base64(hashlib.sha256(inline).digest())}'"
