"""What a publication holds, from the database as it is now."""

import json
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from sqlmodel import Session

from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.history import trends
from benchfleet_coordinator.pages.trend_charts import trend_files
from benchfleet_coordinator.publishing.card import performance_section
from benchfleet_coordinator.publishing.site import SuitePage, site_files
from benchfleet_coordinator.store import attempts, publications, runs
from benchfleet_coordinator.store.tables import core
from benchfleet_coordinator.views import messages, scoreboard
from benchfleet_coordinator.views.redaction import redact_run, redact_trend
from benchfleet_shared.charts.files import run_files
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.limits import MAX_PUBLISHED_BYTES, PUBLISHED
from benchfleet_shared.model.samples import Side
from benchfleet_shared.model.states import State
from benchfleet_shared.reports import run_json
from benchfleet_shared.suite.placeholders import PlaceholderFiller
from benchfleet_shared.suite.publications import FileSection, PublishSection
from benchfleet_shared.suite.triggers import selects
from benchfleet_shared.text.quantities import format_value
from benchfleet_shared.v1 import control_pb2, history_pb2

MAX_SERIES, MAX_POINTS = 300, 500
_RECENT_RUNS = 20


class Published(NamedTuple):
    run: core.Run
    wanted: PublishSection


@dataclass(frozen=True)
class Parcel:
    wanted: PublishSection
    run: control_pb2.Run
    repository: core.Repository
    cells: Sequence[dict[str, str]]
    """Those of the run's series."""
    published: Sequence[Published]
    """The runs that are at this place or on their way with this parcel, oldest first."""
    by_hand: bool

    @property
    def later(self) -> Sequence[Published]:
        """Those whose work this parcel must not replace."""
        position = [each.run.id for each in self.published].index(self.run.id)
        return [] if self.by_hand else self.published[position + 1 :]

    def in_order_of(self, history: GitRepository) -> "Parcel":
        """Commits that a forced push took away count as oldest, however many led up to them."""
        tip = history.tips().get(self.run.branch)
        commits = {each.run.head_sha for each in self.published}
        standing = history.reachable(commits, tip) if tip else commits
        published = sorted(self.published, key=lambda each: each.run.head_sha in standing)
        return replace(self, published=published)

    @property
    def message(self) -> str:
        return (
            self.wanted.message or ""
        ).strip() or f"Publish {self.run.suite} at {self.run.head.sha[:10]}"


def parcel(session: Session, publication_id: str, now: datetime) -> Parcel:
    row = session.get_one(core.Publication, publication_id)
    run = session.get_one(core.Run, row.run_id)
    published = [
        Published(its_run, PublishSection.model_validate(each.settings))
        for each, its_run, message in publications.at_place(session, row.place)
        if each.id == row.id or publications.has_arrived(message)
    ]
    view = _view(session, run, now)
    return Parcel(
        wanted=PublishSection.model_validate(row.settings),
        run=view,
        repository=session.get_one(core.Repository, run.repository_id),
        cells=[run.departures | dict(job.cell) for job in view.jobs],
        published=published,
        by_hand=row.by_hand,
    )


def _view(session: Session, run: core.Run, now: datetime) -> control_pb2.Run:
    """As for a visitor, since anybody may read GitHub Pages and the Hub."""
    view = messages.run(session, run, now)
    redact_run(view)
    return view


def has_newest_figures(session: Session, parcel: Parcel) -> bool:
    def has_figures(run_id: str) -> bool:
        return any(job.state == State.SUCCEEDED for job in runs.cells_of(session, run_id))

    return has_figures(parcel.run.id) and not any(has_figures(run.id) for run, _ in parcel.later)


def suite_pages(session: Session, parcel: Parcel, now: datetime) -> list[SuitePage]:
    """Only the suites that publish a site to this place are on it."""
    pages, shown = [], [run for run, wanted in reversed(parcel.published) if wanted.site]
    for suite in sorted({run.suite for run in shown}):
        recent = [run for run in shown if run.suite == suite][:_RECENT_RUNS]
        listed = [_view(session, run, now) for run in recent]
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
    found = [trends.trend(session, each.id, MAX_POINTS) for each in listed[:MAX_SERIES]]
    for each in found:
        redact_trend(each)
    return found


def site(parcel: Parcel, pages: Sequence[SuitePage]) -> dict[str, bytes]:
    run = parcel.run
    files = site_files(run.repository, run.branch, pages)
    files[f"runs/{run.id}.json"] = json.dumps(run_json.run(run), indent=1, sort_keys=True).encode()
    return {
        posixpath.normpath(f"{parcel.wanted.path}/{name}"): data for name, data in files.items()
    }


def card(
    parcel: Parcel, own: Sequence[history_pb2.Trend], folder: str
) -> tuple[dict[str, bytes], str]:
    """The charts, and the README's section that shows them."""
    charts = run_files(parcel.run) | trend_files([each for each in own if each.points[1:]])
    section = performance_section(parcel.run, charts, folder)
    return {f"{folder}/{name}": data for name, data in charts.items()}, section


@dataclass
class OwnFiles:
    """The team's, by their paths on the branch."""

    artifacts: dict[str, Sequence[core.Chunk]] = field(default_factory=dict)
    overtaken: Collection[str] = ()
    """Those of `artifacts` that a later commit's run has published too."""
    collected: dict[str, Sequence[core.Chunk]] = field(default_factory=dict)
    collected_from: str | None = None


def own_files(session: Session, parcel: Parcel) -> OwnFiles:
    found = OwnFiles()
    for job, attempt in _succeeded(session, parcel.run.id):
        for path in attempts.artifact_sizes(session, attempt.id):
            top, _, name = path.partition("/")
            chunks = attempts.chunks(session, attempt.id, path)
            if top == PUBLISHED and job.plan.collect.branch == parcel.wanted.branch:
                found.collected[name] = chunks
            for target in _targets(parcel.wanted, job, path):
                if found.artifacts.setdefault(target, chunks) is not chunks:
                    raise InputError(
                        f"several artifacts would become {target}; "
                        "end `to` with a slash, or put {matrix.NAME} in it"
                    )
        if job.collects:
            outcome = session.get_one(core.Result, job.id).outcome
            found.collected_from = outcome.published_commit or None
    found.overtaken = _overtaken(session, parcel, set(found.artifacts))
    everything = (*found.artifacts.values(), *found.collected.values())
    if sum(chunk.size for chunks in everything for chunk in chunks) > MAX_PUBLISHED_BYTES:
        limit = format_value(MAX_PUBLISHED_BYTES, "bytes")
        raise InputError(f"the files to publish are over {limit}; name fewer under `files`")
    return found


def _succeeded(session: Session, run_id: str) -> Iterator[tuple[core.Job, core.Attempt]]:
    """A job that failed gives no files: what it left may be the repository's own stale copy."""
    for job in [*runs.cells_of(session, run_id), runs.collect_of(session, run_id)]:
        if job and job.state == State.SUCCEEDED and (attempt := attempts.latest(session, job.id)):
            yield job, attempt


def _overtaken(session: Session, parcel: Parcel, targets: set[str]) -> set[str]:
    """File by file, since a later run may have failed, or be of another suite or other inputs."""
    left = set(targets)
    for run, wanted in parcel.later:
        for job, attempt in _succeeded(session, run.id) if left and wanted.files else ():
            if attempt.artifacts_pruned:
                return targets  # Nothing tells any more which were its.
            for path in attempts.artifact_sizes(session, attempt.id):
                left -= _targets(wanted, job, path)
    return targets - left


def _targets(wanted: PublishSection, job: core.Job, path: str) -> set[str]:
    top, _, name = path.partition("/")
    rules = wanted.files if top == Side.HEAD else ()
    return {target for rule in rules if (target := _target(rule, name, job.cell))}


def _target(rule: FileSection, artifact: str, cell: dict[str, str]) -> str | None:
    """In a folder, a file keeps the part of its path that `from` leaves open."""
    rule = PlaceholderFiller(cell=cell).section(rule)
    if not selects([rule.source, f"{rule.source}/"], artifact):
        return None
    if not rule.to.endswith("/"):
        return rule.to
    is_folder = artifact.startswith(f"{rule.source}/")
    fixed = rule.source if is_folder else posixpath.dirname(re.split(r"[*?]", rule.source)[0])
    return posixpath.normpath(rule.to + artifact.removeprefix(fixed).lstrip("/"))
