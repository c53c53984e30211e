"""Imports points that were measured elsewhere into a repository's series."""

import math
import re
import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple

from sqlmodel import Session

from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.history.commit_index import CommitIndex, index_of
from benchfleet_coordinator.store import imports, series
from benchfleet_coordinator.store.imports import PointKey
from benchfleet_coordinator.store.tables.history import Import
from benchfleet_shared.errors import InputError, NotFoundError
from benchfleet_shared.model.plan import Mode
from benchfleet_shared.model.samples import Better
from benchfleet_shared.rpc.convert import enum_member
from benchfleet_shared.v1 import control_pb2, history_pb2, jobs_pb2, samples_pb2

IMPORTED = "imported"
"""The hardware and the suite, where a file names none."""
_SHA = re.compile(r"[0-9a-f]{7,64}")


@dataclass(frozen=True, eq=False)
class _Place:
    """A position in a branch's history, and the entry that the points there share."""

    depth: int
    measured_at: datetime
    entry: dict[str, Any]


class PlacedRecord(NamedTuple):
    """An imported record, ready to be stored."""

    key: PointKey
    series: dict[str, Any]
    place: _Place
    value: float
    samples: list[float]


def place(
    records: Sequence[history_pb2.Record], repository_id: str, git: GitRepository
) -> list[PlacedRecord]:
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

    @cache
    def series_of(serialized: bytes) -> dict[str, Any]:
        given = history_pb2.Series.FromString(serialized)
        given.branch = given.branch or default
        given.hardware = given.hardware or IMPORTED
        given.suite = given.suite or (suites[0] if len(suites) == 1 else IMPORTED)
        return _series(given, repository_id)

    by_branch = defaultdict(list)
    for record in records:
        target, point = series_of(record.series.SerializeToString(deterministic=True)), record.point
        has_origin = point.HasField("measured_at") or _SHA.fullmatch(point.commit)
        if not (target["benchmark"] and has_origin and math.isfinite(point.value)):
            raise InputError("each record needs a benchmark, a time or a SHA, and a finite value")
        by_branch[target["branch"]].append((target, point))
    return [
        placed
        for branch, own in by_branch.items()
        for placed in _on_branch(own, index_of(git, tips.get(branch)), git)
    ]


def _on_branch(
    records: Sequence[tuple[dict[str, Any], history_pb2.Point]],
    commits: CommitIndex,
    git: GitRepository,
) -> Iterator[PlacedRecord]:
    @cache
    def date_of(commit: str) -> int:
        if sha := commits.named(commit):
            return commits.dates[sha]
        try:
            return git.date(git.resolve(commit))
        except NotFoundError:
            raise NotFoundError(
                f"the repository has no commit {commit} to take the date from; "
                "give the date with --date, or the right commit with --commit"
            ) from None

    places: dict[tuple[object, ...], _Place] = {}
    for target, point in records:
        if not point.HasField("measured_at"):
            point.measured_at.FromSeconds(date_of(point.commit))
        time, sha = point.measured_at, commits.named(point.commit)
        environment = sorted(point.environment.items()) if point.environment else []
        shared = sha or point.commit, time.seconds, time.nanos, point.run_id, *environment
        if (place := places.get(shared)) is None:
            entry = {
                "id": secrets.token_hex(6),
                "branch": target["branch"],
                "sha": sha or point.commit,
                "subject": point.subject,
                "run_id": point.run_id,
                "environment": dict(environment),
                "on_branch": bool(sha) or None,
            }
            depth = commits.depths.get(sha or commits.at(time.seconds) or "", 0)
            place = places[shared] = _Place(depth, time.ToDatetime(UTC), entry)
        key = PointKey(target["id"], place.measured_at, place.entry["sha"])
        yield PlacedRecord(key, target, place, point.value, point.samples[:])


def store(
    session: Session, row: Import, placed: Sequence[PlacedRecord]
) -> control_pb2.ImportHistoryResponse:
    """Store the records, skipping those whose series has a point of the same time and commit."""
    new = _not_stored(session, row, placed)
    touched = {each.key.series_id: each.series for each in new}
    points = [
        {
            "series_id": key.series_id,
            "depth": place.depth,
            "measured_at": place.measured_at,
            "entry_id": place.entry["id"],
            "value": value,
            "samples": samples,
        }
        for key, _, place, value, samples in new
    ]
    imports.add_entries(session, row, [place.entry for place in {each.place for each in new}])
    series.add(session, touched.values(), [], points)
    if points:
        row.points += len(points)
        row.suites = sorted({*row.suites, *(each["suite"] for each in touched.values())})
        row.series_ids = sorted([*row.series_ids, *touched.keys() - row.series_ids])
        session.add(row)
    return control_pb2.ImportHistoryResponse(
        series=len({each.key.series_id for each in placed}),
        added=len(points),
        known=len(placed) - len(points),
        import_id=row.id if row.points else "",
    )


def _not_stored(
    session: Session, row: Import, placed: Sequence[PlacedRecord]
) -> list[PlacedRecord]:
    """The records that the history lacks. Of several for one point, the first counts."""
    firsts: dict[PointKey, PlacedRecord] = {}
    depths: defaultdict[str, dict[PointKey, int]] = defaultdict(dict)
    for each in placed:
        firsts.setdefault(each.key, each)
        depths[each.series["branch"]][each.key] = each.place.depth
    for branch, own in depths.items():
        for key in imports.stored_among(session, row, branch, own):
            del firsts[key]
    return list(firsts.values())


def _series(given: history_pb2.Series, repository_id: str) -> dict[str, Any]:
    same = ("branch", "suite", "variant", "benchmark", "metric", "unit", "hardware")
    return series.with_id(
        **{name: getattr(given, name) for name in (*same, "primary", "exact")},
        repository_id=repository_id,
        cell=dict(given.cell),
        mode=enum_member(given.mode, Mode, jobs_pb2.Mode) or Mode.INTERLEAVED,
        better=enum_member(given.better, Better, samples_pb2.Better),
    )
