"""Takes points that were measured elsewhere into a repository's series."""

import bisect
import itertools
import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC
from typing import Any

from sqlmodel import Session

from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.store import series
from benchfleet_coordinator.store.tables.core import Run
from benchfleet_coordinator.store.tables.history import HistoryEntry
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.plan import Mode
from benchfleet_shared.model.samples import Better
from benchfleet_shared.rpc.convert import enum_member
from benchfleet_shared.v1 import control_pb2, history_pb2, jobs_pb2, samples_pb2

IMPORTED = "imported"
"""The hardware and the suite, where a file names none."""
_SHORTEST_SHA = 7


@dataclass(frozen=True)
class PlacedRecord:
    """A record with its place on its branch."""

    record: history_pb2.Record
    sha: str
    depth: int
    on_branch: bool | None


def place(records: Sequence[history_pb2.Record], history: GitRepository) -> list[PlacedRecord]:
    """By its commit if the branch has that; otherwise where the branch stood on its date."""
    default, tips = history.default_branch(), history.tips()
    if default is None:
        raise InputError("the repository has no branch; push one before you import its history")
    try:
        suites = list(history.suites_at(tips[default]))
    except InputError:
        suites = []
    by_branch: dict[str, list[history_pb2.Record]] = {}
    for record in records:
        _check(record)
        its = record.series
        its.branch, its.hardware = its.branch or default, its.hardware or IMPORTED
        its.suite = its.suite or (suites[0] if len(suites) == 1 else IMPORTED)
        by_branch.setdefault(its.branch, []).append(record)
    return [
        placed
        for branch, own in by_branch.items()
        for placed in _on_branch(own, tips.get(branch), history)
    ]


def _check(record: history_pb2.Record) -> None:
    point = record.point
    if not (
        record.series.benchmark and point.HasField("measured_at") and math.isfinite(point.value)
    ):
        raise InputError("each record needs a benchmark, a time and a finite value")


def _on_branch(
    records: Sequence[history_pb2.Record], tip: str | None, history: GitRepository
) -> Iterable[PlacedRecord]:
    dates = history.dates(tip) if tip else {}
    commits, by_start = list(dates), {sha[:_SHORTEST_SHA]: sha for sha in dates}
    rising_dates = list(itertools.accumulate(dates.values(), max))

    def named(point: history_pb2.Point) -> str | None:
        sha = point.commit if point.commit in dates else by_start.get(point.commit[:_SHORTEST_SHA])
        return sha if sha and sha.startswith(point.commit) else None

    def dated(point: history_pb2.Point) -> str | None:
        made = bisect.bisect(rising_dates, point.measured_at.seconds)
        return commits[made - 1] if made else None

    anchors = [named(record.point) or dated(record.point) for record in records]
    wanted = set(anchors)
    depths = _depths([sha for sha in commits if sha in wanted], history)
    for record, anchor in zip(records, anchors, strict=True):
        sha = named(record.point)
        yield PlacedRecord(
            record, sha or record.point.commit, depths.get(anchor, 0), bool(sha) or None
        )


def _depths(oldest_first: Collection[str], history: GitRepository) -> dict[str | None, int]:
    """Each from the one before, so that git walks the history only once."""
    depths: dict[str | None, int] = {}
    last = None
    for sha in oldest_first:
        ahead, behind = history.ahead_and_behind(sha, last) if last else (history.depth(sha), 0)
        depths[sha], last = depths.get(last, 0) + ahead - behind, sha
    return depths


def store(
    session: Session, repository_id: str, placed: Sequence[PlacedRecord]
) -> control_pb2.ImportHistoryResponse:
    """A series takes no second point of the same time and commit."""
    known_series: dict[bytes, dict[str, Any]] = {}
    taken, entries, points = {}, {}, []
    for each in placed:
        point, at = each.record.point, each.record.point.measured_at.ToDatetime(UTC)
        described = each.record.series.SerializeToString(deterministic=True)
        if described not in known_series:
            known_series[described] = _series(each.record.series, repository_id)
        its = known_series[described]
        if its["id"] not in taken:
            taken[its["id"]] = series.times_and_commits(session, its["id"])
        if (at, each.sha) in taken[its["id"]]:
            continue
        taken[its["id"]].add((at, each.sha))
        shared = its["branch"], each.sha, at, point.run_id, *sorted(point.environment.items())
        if shared not in entries:
            entries[shared] = _entry(session, repository_id, each)
        place = {"series_id": its["id"], "depth": each.depth, "measured_at": at}
        values = {"value": point.value, "samples": list(point.samples)}
        points.append(place | values | {"entry_id": entries[shared].id})
    fed = {point["series_id"] for point in points}
    series.add(
        session, (e for e in known_series.values() if e["id"] in fed), entries.values(), points
    )
    return control_pb2.ImportHistoryResponse(
        series=len(taken), added=len(points), known=len(placed) - len(points)
    )


def _series(given: history_pb2.Series, repository_id: str) -> dict[str, Any]:
    same = ("branch", "suite", "variant", "benchmark", "metric", "unit", "hardware")
    return series.with_id(
        **{name: getattr(given, name) for name in (*same, "primary", "exact")},
        repository_id=repository_id,
        cell=dict(given.cell),
        mode=enum_member(given.mode, Mode, jobs_pb2.Mode) or Mode.INTERLEAVED,
        better=enum_member(given.better, Better, samples_pb2.Better),
    )


def _entry(session: Session, repository_id: str, placed: PlacedRecord) -> HistoryEntry:
    point = placed.record.point
    run = session.get(Run, point.run_id) if point.run_id else None
    return HistoryEntry(
        repository_id=repository_id,
        branch=placed.record.series.branch,
        sha=placed.sha,
        subject=point.subject,
        run_id=run.id if run and run.repository_id == repository_id else None,
        environment=dict(point.environment),
        on_branch=placed.on_branch,
    )
