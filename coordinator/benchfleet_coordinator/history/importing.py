"""Imports points that were measured elsewhere into a repository's series."""

import bisect
import itertools
import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC
from functools import cache
from typing import Any

from sqlmodel import Session

from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.store import series
from benchfleet_coordinator.store.tables.core import Run
from benchfleet_coordinator.store.tables.history import HistoryEntry, Import
from benchfleet_shared.errors import InputError, NotFoundError
from benchfleet_shared.model.plan import Mode
from benchfleet_shared.model.samples import Better
from benchfleet_shared.rpc.convert import enum_member
from benchfleet_shared.v1 import control_pb2, history_pb2, jobs_pb2, samples_pb2

IMPORTED = "imported"
"""The hardware and the suite, where a file names none."""
_SHORTEST_SHA = 7
_SHA = re.compile(r"[0-9a-f]{7,64}")


@dataclass(frozen=True)
class PlacedRecord:
    """An imported record, with its position in its branch's history."""

    record: history_pb2.Record
    sha: str
    depth: int
    on_branch: bool | None


def place(records: Sequence[history_pb2.Record], git: GitRepository) -> list[PlacedRecord]:
    """Position each record: at its commit if the branch has it, else where the branch was then.

    A record that has no time gets that of its commit.
    """
    default = git.default_branch()
    tips = git.tips()
    if default is None:
        raise InputError("the repository has no branch; push one before you import its history")
    try:
        suites = list(git.suites_at(tips[default]))
    except InputError:
        suites = []
    by_branch: dict[str, list[history_pb2.Record]] = {}
    for record in records:
        _check(record)
        target = record.series
        target.branch = target.branch or default
        target.hardware = target.hardware or IMPORTED
        target.suite = target.suite or (suites[0] if len(suites) == 1 else IMPORTED)
        by_branch.setdefault(target.branch, []).append(record)
    return [
        placed
        for branch, branch_records in by_branch.items()
        for placed in _on_branch(branch_records, tips.get(branch), git)
    ]


def _check(record: history_pb2.Record) -> None:
    point = record.point
    has_origin = point.HasField("measured_at") or _SHA.fullmatch(point.commit)
    if not (record.series.benchmark and has_origin and math.isfinite(point.value)):
        raise InputError("each record needs a benchmark, a time or a SHA, and a finite value")


def _on_branch(
    records: Sequence[history_pb2.Record], tip: str | None, git: GitRepository
) -> Iterable[PlacedRecord]:
    dates = git.dates(tip) if tip else {}
    commits = list(dates)
    by_prefix = {sha[:_SHORTEST_SHA]: sha for sha in dates}
    rising_dates = list(itertools.accumulate(dates.values(), max))

    def named(point: history_pb2.Point) -> str | None:
        sha = point.commit if point.commit in dates else by_prefix.get(point.commit[:_SHORTEST_SHA])
        return sha if sha and sha.startswith(point.commit) else None

    def dated(point: history_pb2.Point) -> str | None:
        made = bisect.bisect(rising_dates, point.measured_at.seconds)
        return commits[made - 1] if made else None

    @cache
    def date_elsewhere(commit: str) -> int:
        try:
            sha = git.resolve(commit)
        except NotFoundError:
            raise NotFoundError(
                f"the repository has no commit {commit} to take the date from; "
                "give the date with --date, or the right commit with --commit"
            ) from None
        return git.dates(sha)[sha]

    for point in (each.point for each in records if not each.point.HasField("measured_at")):
        sha = named(point)
        point.measured_at.FromSeconds(dates[sha] if sha else date_elsewhere(point.commit))

    anchors = [named(record.point) or dated(record.point) for record in records]
    anchored = set(anchors)
    depths = _depths([sha for sha in commits if sha in anchored], git)
    for record, anchor in zip(records, anchors, strict=True):
        sha = named(record.point)
        yield PlacedRecord(
            record, sha or record.point.commit, depths.get(anchor, 0), bool(sha) or None
        )


def _depths(oldest_first: Collection[str], git: GitRepository) -> dict[str | None, int]:
    """Each commit's depth, counted on from the one before, so that git walks the history once."""
    depths: dict[str | None, int] = {}
    last = None
    for sha in oldest_first:
        ahead, behind = git.ahead_and_behind(sha, last) if last else (git.depth(sha), 0)
        depths[sha] = depths.get(last, 0) + ahead - behind
        last = sha
    return depths


def store(
    session: Session, row: Import, placed: Sequence[PlacedRecord]
) -> control_pb2.ImportHistoryResponse:
    """Store the records, skipping those whose series has a point of the same time and commit."""
    repository_id = row.repository_id
    known_series: dict[bytes, dict[str, Any]] = {}
    stored = {}
    entries = {}
    points = []
    for each in placed:
        point = each.record.point
        at = point.measured_at.ToDatetime(UTC)
        described = each.record.series.SerializeToString(deterministic=True)
        if described not in known_series:
            known_series[described] = _series(each.record.series, repository_id)
        target = known_series[described]
        if target["id"] not in stored:
            stored[target["id"]] = series.times_and_commits(session, target["id"])
        if (at, each.sha) in stored[target["id"]]:
            continue
        stored[target["id"]].add((at, each.sha))
        shared = target["branch"], each.sha, at, point.run_id, *sorted(point.environment.items())
        if shared not in entries:
            entries[shared] = _entry(session, row, each)
        place = {"series_id": target["id"], "depth": each.depth, "measured_at": at}
        values = {"value": point.value, "samples": list(point.samples)}
        points.append(place | values | {"entry_id": entries[shared].id})
    with_points = {str(point["series_id"]) for point in points}
    touched = [each for each in known_series.values() if each["id"] in with_points]
    series.add(session, touched, entries.values(), points)
    if points:
        row.points += len(points)
        row.suites = sorted({*row.suites, *(each["suite"] for each in touched)})
        row.series_ids = sorted({*row.series_ids, *with_points})
        session.add(row)
    return control_pb2.ImportHistoryResponse(
        series=len(stored),
        added=len(points),
        known=len(placed) - len(points),
        import_id=row.id if row.points else "",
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


def _entry(session: Session, row: Import, placed: PlacedRecord) -> HistoryEntry:
    point, repository_id = placed.record.point, row.repository_id
    run = session.get(Run, point.run_id) if point.run_id else None
    return HistoryEntry(
        repository_id=repository_id,
        branch=placed.record.series.branch,
        sha=placed.sha,
        subject=point.subject,
        run_id=run.id if run and run.repository_id == repository_id else None,
        environment=dict(point.environment),
        on_branch=placed.on_branch,
        import_id=row.id,
    )
