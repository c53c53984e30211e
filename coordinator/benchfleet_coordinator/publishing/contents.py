"""What a publication holds, from the database as it is now."""

import json
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sqlmodel import Session

from benchfleet_coordinator.history import scoreboard, trends
from benchfleet_coordinator.reporting import views
from benchfleet_coordinator.store import attempts, publications, runs, tables
from benchfleet_shared.charts.files import run_charts, trend_charts
from benchfleet_shared.errors import InputError
from benchfleet_shared.limits import MAX_PUBLISHED_BYTES, PUBLISHED
from benchfleet_shared.pages.card import performance_section
from benchfleet_shared.pages.site import SuitePage, site_files
from benchfleet_shared.quantities import format_value
from benchfleet_shared.reports import documents
from benchfleet_shared.samples import Side
from benchfleet_shared.states import State
from benchfleet_shared.suite.placeholders import Filler
from benchfleet_shared.suite.publications import File, Publication
from benchfleet_shared.suite.triggers import selects
from benchfleet_shared.v1 import control_pb2, history_pb2

MAX_SERIES, MAX_POINTS = 300, 500
_RECENT_RUNS = 20


@dataclass(frozen=True)
class Parcel:
    wanted: Publication
    run: control_pb2.Run
    repository: tables.Repository
    cells: Sequence[dict[str, str]]
    """Those of the run's series."""
    published: Sequence[tables.Run]
    """The runs that are at this place or on their way with this parcel, oldest first."""
    superseded: bool

    @property
    def message(self) -> str:
        return (
            self.wanted.message or ""
        ).strip() or f"Publish {self.run.suite} at {self.run.head.sha[:10]}"


def parcel(session: Session, publication_id: str, now: datetime) -> Parcel:
    row = session.get_one(tables.Publication, publication_id)
    run = session.get_one(tables.Run, row.run_id)
    published = [
        its_run
        for each, its_run, message in publications.at(session, row.place)
        if each.id == row.id or publications.has_arrived(message)
    ]
    view = views.run(session, run, now)
    view.ClearField("publications")  # Or publishing would change what is published.
    return Parcel(
        wanted=Publication.model_validate(row.settings),
        run=view,
        repository=session.get_one(tables.Repository, run.repository_id),
        cells=[run.departures | dict(job.cell) for job in view.jobs],
        published=published,
        superseded=not row.by_hand and published[-1].id != run.id,
    )


def suite_pages(session: Session, parcel: Parcel, now: datetime) -> list[SuitePage]:
    """Only the suites that publish to this place are on its site."""
    pages = []
    for suite in sorted({run.suite for run in parcel.published}):
        recent = [run for run in reversed(parcel.published) if run.suite == suite][:_RECENT_RUNS]
        listed = [views.run(session, run, now) for run in recent]
        for view in listed:
            view.ClearField("publications")
        board = scoreboard.scoreboard(session, recent[0], now)
        pages.append(SuitePage(listed[0], board, _trends(session, listed[0]), listed))
    return pages


def own_trends(session: Session, parcel: Parcel) -> list[history_pb2.Trend]:
    """Without those of other inputs, which are published elsewhere."""
    found = (each for cell in parcel.cells for each in _trends(session, parcel.run, cell))
    return [each for each in found if dict(each.series.cell) in parcel.cells]


def _trends(
    session: Session, run: control_pb2.Run, cell: dict[str, str] | None = None
) -> list[history_pb2.Trend]:
    if not run.branch:
        return []
    wanted = control_pb2.SeriesFilter(
        repository=run.repository, branch=run.branch, suite=run.suite, cell=cell
    )
    listed = sorted(trends.listed(session, wanted).series, key=lambda each: not each.primary)
    return [trends.trend(session, each.id, MAX_POINTS) for each in listed[:MAX_SERIES]]


def site(parcel: Parcel, pages: Sequence[SuitePage]) -> dict[str, bytes]:
    run = parcel.run
    files = site_files(run.repository, run.branch, pages)
    files[f"runs/{run.id}.json"] = json.dumps(documents.run(run), indent=1, sort_keys=True).encode()
    return {
        posixpath.normpath(f"{parcel.wanted.path}/{name}"): data for name, data in files.items()
    }


def card(
    parcel: Parcel, own: Sequence[history_pb2.Trend], folder: str
) -> tuple[dict[str, bytes], str]:
    """The charts, and the README's section that shows them."""
    charts = run_charts(parcel.run) | trend_charts([each for each in own if each.points[1:]])
    section = performance_section(parcel.run, charts, folder)
    return {f"{folder}/{name}": data for name, data in charts.items()}, section


@dataclass
class OwnFiles:
    """The team's, by their paths on the branch."""

    artifacts: dict[str, Sequence[tables.Chunk]] = field(default_factory=dict)
    collected: dict[str, Sequence[tables.Chunk]] = field(default_factory=dict)
    collected_from: str | None = None


def own_files(session: Session, parcel: Parcel) -> OwnFiles:
    """A job that failed gives none: what it left may be the repository's own stale copy."""
    found, collect = OwnFiles(), runs.collect_of(session, parcel.run.id)
    for job in [*runs.cells_of(session, parcel.run.id), *filter(None, [collect])]:
        attempt = attempts.latest(session, job.id)
        if attempt is None or job.state != State.SUCCEEDED:
            continue
        for path in attempts.artifact_sizes(session, attempt.id):
            top, _, name = path.partition("/")
            chunks = attempts.chunks(session, attempt.id, path)
            if top == PUBLISHED and job.plan.collect.branch == parcel.wanted.branch:
                found.collected[name] = chunks
            for rule in parcel.wanted.files if top == Side.HEAD else ():
                target = _target(rule, name, job.cell)
                if target and found.artifacts.setdefault(target, chunks) is not chunks:
                    raise InputError(
                        f"several artifacts would become {target}; "
                        "end `to` with a slash, or put {matrix.NAME} in it"
                    )
        if job.collects:
            outcome = session.get_one(tables.Result, job.id).outcome
            found.collected_from = outcome.published_commit or None
    everything = (*found.artifacts.values(), *found.collected.values())
    if sum(chunk.size for chunks in everything for chunk in chunks) > MAX_PUBLISHED_BYTES:
        limit = format_value(MAX_PUBLISHED_BYTES, "bytes")
        raise InputError(f"the files to publish are over {limit}; name fewer under `files`")
    return found


def _target(rule: File, artifact: str, cell: dict[str, str]) -> str | None:
    """In a folder, a file keeps the part of its path that `from` leaves open."""
    rule = Filler(cell=cell).section(rule)
    if not selects([rule.source, f"{rule.source}/"], artifact):
        return None
    if not rule.to.endswith("/"):
        return rule.to
    is_folder = artifact.startswith(f"{rule.source}/")
    fixed = rule.source if is_folder else posixpath.dirname(re.split(r"[*?]", rule.source)[0])
    return posixpath.normpath(rule.to + artifact.removeprefix(fixed).lstrip("/"))
