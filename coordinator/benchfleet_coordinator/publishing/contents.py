"""What a publication holds, from the database as it is now."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from sqlmodel import Session

from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.history import joins, listing, trends
from benchfleet_coordinator.pages.trend_charts import trend_files
from benchfleet_coordinator.publishing.card import performance_section
from benchfleet_coordinator.publishing.site import SuitePage
from benchfleet_coordinator.store import attempts, branch_runs, publications, runs
from benchfleet_coordinator.store.tables import core
from benchfleet_coordinator.views import messages, scoreboard
from benchfleet_coordinator.views.redaction import redact_run, redact_trend
from benchfleet_shared.charts.files import run_files
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.cells import cell_label
from benchfleet_shared.model.limits import MAX_PUBLISHED_BYTES, PUBLISHED
from benchfleet_shared.model.samples import Side
from benchfleet_shared.model.states import State
from benchfleet_shared.suite.placeholders import PlaceholderFiller
from benchfleet_shared.suite.publications import FileSection, PublishSection
from benchfleet_shared.suite.triggers import selects
from benchfleet_shared.text.quantities import format_value
from benchfleet_shared.v1 import control_pb2, history_pb2

MAX_SERIES, MAX_POINTS = 300, 500
_RECENT_RUNS = 20
_MAX_OTHER_INPUTS = 10


class PublishedRun(NamedTuple):
    """A run, and the settings with which it is published."""

    run: core.Run
    destination: PublishSection


@dataclass(frozen=True)
class PublicationContent:
    """A run to publish, with its destination and the other runs that are published there."""

    destination: PublishSection
    run: control_pb2.Run
    repository: core.Repository
    cells: Sequence[dict[str, str]]
    """The cells of the run's series."""
    published: Sequence[PublishedRun]
    """This run and those already published to this place, oldest commit first."""
    by_hand: bool

    @property
    def later(self) -> Sequence[PublishedRun]:
        """The published runs of later commits, whose files this one must not replace."""
        position = [each.run.id for each in self.published].index(self.run.id)
        return [] if self.by_hand else self.published[position + 1 :]

    def in_order_of(self, git: GitRepository) -> "PublicationContent":
        """Reorder `published`, so that commits that a force push removed count as oldest."""
        tip = git.tips().get(self.run.branch)
        commits = {each.run.head_sha for each in self.published}
        on_branch = git.reachable(commits, tip) if tip else commits
        published = sorted(self.published, key=lambda each: each.run.head_sha in on_branch)
        return replace(self, published=published)

    @property
    def message(self) -> str:
        return (
            self.destination.message or ""
        ).strip() or f"Publish {self.run.suite} at {self.run.head.sha[:10]}"


def load(session: Session, publication_id: str, now: datetime) -> PublicationContent:
    row = session.get_one(core.Publication, publication_id)
    run = session.get_one(core.Run, row.run_id)
    published = [
        PublishedRun(its_run, PublishSection.model_validate(each.settings))
        for each, its_run, message in publications.at_place(session, row.place)
        if each.id == row.id or publications.has_arrived(message)
    ]
    view = _public_view(session, run, now)
    return PublicationContent(
        destination=PublishSection.model_validate(row.settings),
        run=view,
        repository=session.get_one(core.Repository, run.repository_id),
        cells=[run.departures | dict(job.cell) for job in view.jobs],
        published=published,
        by_hand=row.by_hand,
    )


def _public_view(session: Session, run: core.Run, now: datetime) -> control_pb2.Run:
    """The run as a visitor sees it, since anybody may read a published site or the Hub."""
    view = messages.run(session, run, now)
    redact_run(view)
    return view


def has_newest_figures(session: Session, content: PublicationContent) -> bool:
    """Whether this run has results, and no later published run has."""

    def has_figures(run_id: str) -> bool:
        return any(job.state == State.SUCCEEDED for job in runs.cells_of(session, run_id))

    return has_figures(content.run.id) and not any(has_figures(run.id) for run, _ in content.later)


def suite_pages(session: Session, content: PublicationContent, now: datetime) -> list[SuitePage]:
    """A page for each suite that publishes a site to this place, and each set of its inputs."""
    suites: dict[str, dict[str, list[core.Run]]] = {}
    for run, destination in reversed(content.published):
        if destination.site:
            suites.setdefault(run.suite, {}).setdefault(cell_label(run.departures), []).append(run)
    pages = []
    for groups in suites.values():
        # Without default inputs, the earliest keep the suite's folder, so that no page moves.
        main = groups.get("") or min(groups.values(), key=lambda group: min(_created(group)))
        others = [group for group in groups.values() if group is not main]
        others.sort(key=lambda group: max(_created(group)), reverse=True)
        for group in (main, *others[:_MAX_OTHER_INPUTS]):
            pages.append(_suite_page(session, group, group is main, now))
    return pages


def _created(group: Sequence[core.Run]) -> list[datetime]:
    return [run.created_at for run in group]


def _suite_page(
    session: Session, group: Sequence[core.Run], is_main: bool, now: datetime
) -> SuitePage:
    recent = [_public_view(session, run, now) for run in group[:_RECENT_RUNS]]
    board = scoreboard.scoreboard(session, [group[0], *_earlier_runs(session, group[0])], now)
    assert board  # A cancelled run is never published.
    inputs = group[0].departures
    shown = _trends(session, recent[0], None if is_main else inputs)
    return SuitePage(recent[0], board, shown, _joined(session, shown), recent, inputs, is_main)


def _earlier_runs(session: Session, run: core.Run) -> list[core.Run]:
    """The runs, published or not, in which a cell that failed in `run` may have figures."""
    if not run.branch:
        return []
    group = branch_runs.RunGroup(run.branch, run.suite, run.departures)
    found = branch_runs.newest_first(session, run.repository_id, group, scoreboard.MAX_RUNS)
    return [each for each in found if (each.depth, each.created_at) < (run.depth, run.created_at)]


def branch_names(session: Session, content: PublicationContent) -> set[str]:
    return {each.branch for each in branch_runs.groups(session, content.repository.id)}


def run_trends(session: Session, content: PublicationContent) -> list[history_pb2.Trend]:
    """The trends of the run's own cells. Those of other inputs are published elsewhere."""
    own = [each for cell in content.cells for each in _trends(session, content.run, cell)]
    found = _joined(session, own)
    return [each for each in found if dict(each.series.cell) in content.cells]


def _trends(
    session: Session, run: control_pb2.Run, cell: dict[str, str] | None = None
) -> list[history_pb2.Trend]:
    if not run.branch:
        return []
    series_filter = control_pb2.SeriesFilter(
        repository=run.repository, branch=run.branch, suite=run.suite, cell=cell
    )
    listed = sorted(
        listing.listed(session, series_filter).series, key=lambda each: not each.primary
    )
    found = [trends.trend(session, each.id, MAX_POINTS) for each in listed[:MAX_SERIES]]
    for each in found:
        each.series.continued_by = joins.continued_by(session, each.series.id)
        redact_trend(each)
    return found


def _joined(session: Session, own: list[history_pb2.Trend]) -> list[history_pb2.Trend]:
    """The trends to draw, in which a series that another continues is part of that one."""
    continuing = {each.series.continued_by for each in own}
    found = []
    for each in (each for each in own if not each.series.continued_by):
        if each.series.id in continuing:
            found.append(trends.trend(session, each.series.id, MAX_POINTS, joined=True))
            redact_trend(found[-1])
        else:
            found.append(each)
    return found


def card(
    content: PublicationContent, shown: Sequence[history_pb2.Trend], folder: str
) -> tuple[dict[str, bytes], str]:
    """The charts, and the README's section that shows them."""
    charts = run_files(content.run) | trend_files([each for each in shown if len(each.points) > 1])
    section = performance_section(content.run, charts, folder)
    return {f"{folder}/{name}": data for name, data in charts.items()}, section


@dataclass
class JobFiles:
    """The files that a run's jobs made, by the paths that they get on the branch."""

    artifacts: dict[str, Sequence[core.Chunk]] = field(default_factory=dict)
    superseded: Collection[str] = ()
    """Those of `artifacts` that a later commit's run has published too."""
    collected: dict[str, Sequence[core.Chunk]] = field(default_factory=dict)
    collected_from: str | None = None


def job_files(session: Session, content: PublicationContent) -> JobFiles:
    found = JobFiles()
    for job, attempt in _succeeded(session, content.run.id):
        for path in attempts.artifact_sizes(session, attempt.id):
            top, _, name = path.partition("/")
            chunks = attempts.chunks(session, attempt.id, path)
            if top == PUBLISHED and job.plan.collect.branch == content.destination.branch:
                found.collected[name] = chunks
            for target in _targets(content.destination, job, path):
                if found.artifacts.setdefault(target, chunks) is not chunks:
                    raise InputError(
                        f"several artifacts would become {target}; "
                        "end `to` with a slash, or put {matrix.NAME} in it"
                    )
        if job.collects:
            outcome = session.get_one(core.Result, job.id).outcome
            found.collected_from = outcome.published_commit or None
    found.superseded = _superseded(session, content, set(found.artifacts))
    everything = (*found.artifacts.values(), *found.collected.values())
    if sum(chunk.size for chunks in everything for chunk in chunks) > MAX_PUBLISHED_BYTES:
        limit = format_value(MAX_PUBLISHED_BYTES, "bytes")
        raise InputError(f"the files to publish are over {limit}; name fewer under `files`")
    return found


def _succeeded(session: Session, run_id: str) -> Iterator[tuple[core.Job, core.Attempt]]:
    """The jobs that succeeded. What a failed one left may be the repository's own stale file."""
    for job in [*runs.cells_of(session, run_id), runs.collect_of(session, run_id)]:
        if job and job.state == State.SUCCEEDED and (attempt := attempts.latest(session, job.id)):
            yield job, attempt


def _superseded(session: Session, content: PublicationContent, targets: set[str]) -> set[str]:
    """The targets that a later run has published. It may have failed, or written other files."""
    left = set(targets)
    for run, destination in content.later:
        for job, attempt in _succeeded(session, run.id) if left and destination.files else ():
            if attempt.artifacts_pruned:
                return targets  # Its files are unknown, so assume that it wrote all of these.
            for path in attempts.artifact_sizes(session, attempt.id):
                left -= _targets(destination, job, path)
    return targets - left


def _targets(destination: PublishSection, job: core.Job, path: str) -> set[str]:
    top, _, name = path.partition("/")
    rules = destination.files if top == Side.HEAD else ()
    return {target for rule in rules if (target := _target(rule, name, job.cell))}


def _target(rule: FileSection, artifact: str, cell: dict[str, str]) -> str | None:
    """The path that a rule gives an artifact; None if the rule does not select it.

    If `to` is a folder, the artifact keeps the part of its path after the fixed part of `from`.
    """
    rule = PlaceholderFiller(cell=cell).section(rule)
    if not selects([rule.source, f"{rule.source}/"], artifact):
        return None
    if not rule.to.endswith("/"):
        return rule.to
    is_folder = artifact.startswith(f"{rule.source}/")
    fixed = rule.source if is_folder else posixpath.dirname(re.split(r"[*?]", rule.source)[0])
    return posixpath.normpath(rule.to + artifact.removeprefix(fixed).lstrip("/"))
