"""Searches a whole series for steps, and keeps the result up to date as its points change."""

import asyncio
import time
from collections.abc import Sequence

from sqlmodel import Session

from benchfleet_coordinator.history import regressions
from benchfleet_coordinator.history.change_notes import POINTS_PER_SIDE, explain
from benchfleet_coordinator.history.joins import extent_of
from benchfleet_coordinator.loops import surviving_failure
from benchfleet_coordinator.store import series, steps
from benchfleet_coordinator.store.database import Database
from benchfleet_coordinator.store.tables.history import Series, SeriesChange, SeriesSummary
from benchfleet_coordinator.store.wakeups import IMPORTING, SERIES_CHANGED, STEPS_FOUND
from benchfleet_shared.v1 import history_pb2

_SERIES_AT_ONCE = 20
_IDLE_SECONDS = 60
_PAUSE_FACTOR, _MAX_PAUSE_SECONDS = 20, 2
_FEW_SERIES = 50
_MAX_WAIT_SECONDS = 10
_IMPORT_GAP_SECONDS = 3


async def update_forever(database: Database) -> None:
    """Store a new summary for each series that has changed. Only the leader may run this."""

    def read(session: Session) -> list[tuple[str, SeriesSummary | None, list[str]]]:
        found = []
        for series_id in steps.changed_series(session, _SERIES_AT_ONCE):
            changes = steps.changes_of(session, series_id)
            summary = _updated(session, series_id, changes)
            found.append((series_id, summary, [each.id for each in changes]))
        return found

    def store(session: Session) -> None:
        for each in updates:
            steps.store(session, *each)

    resume_at = 0.0

    def postpone() -> None:
        nonlocal resume_at
        resume_at = time.monotonic() + _IMPORT_GAP_SECONDS

    with (
        database.wakeups.subscribe(SERIES_CHANGED) as subscription,
        database.wakeups.listening(postpone, IMPORTING),
    ):
        while True:
            # Each part of a long import would have the same series searched again.
            while (seconds := resume_at - time.monotonic()) > 0:
                await asyncio.sleep(seconds)
            async with surviving_failure():
                started = time.monotonic()
                if updates := await database.read(read):
                    await database.write(store)
                    if len(updates) < _SERIES_AT_ONCE:
                        # So that a stream of short jobs does not keep a core searching.
                        pause = _PAUSE_FACTOR * (time.monotonic() - started)
                        await asyncio.sleep(min(pause, _MAX_PAUSE_SECONDS))
                else:
                    await subscription.wait(_IDLE_SECONDS)


async def wait_if_nearly_updated(database: Database, repository_id: str) -> None:
    """So that a list shows the steps of a small import or run that has just ended."""
    with database.wakeups.subscribe(STEPS_FOUND) as subscription:
        for _ in range(_MAX_WAIT_SECONDS):
            if not 0 < await database.read(steps.count_changed, repository_id) <= _FEW_SERIES:
                return
            await subscription.wait(1)


def current(session: Session, series_id: str) -> SeriesSummary | None:
    """A series' summary with every change reflected, stored or not. None if it has no points."""
    if changes := steps.changes_of(session, series_id):
        return _updated(session, series_id, changes)
    return session.get(SeriesSummary, series_id)


def _updated(
    session: Session, series_id: str, changes: Sequence[SeriesChange]
) -> SeriesSummary | None:
    from benchfleet_coordinator.history.long_series import search  # NumPy loads slowly.

    row = session.get(Series, series_id)
    if row is None or row.successor_id:
        return None
    ids = series.with_predecessors(session, series_id)
    if not (extent := extent_of(session, ids)):
        return None
    old = session.get(SeriesSummary, series_id)
    if old and min(each.depth for each in changes) <= old.resume_depth:
        old = None
    depth, skip = (old.resume_depth, old.resume_skip) if old else (0, 0)
    points = series.values_from(session, ids, depth)
    result = search([each.value for each in points[skip:]], exact=row.exact)
    found = old.steps.steps[: old.settled_steps] if old else []
    settled = len(found) + sum(each.index <= result.last_window for each in result.change_points)
    edges = [0, *(each.index for each in result.change_points), len(points) - skip]
    for start, change, end in zip(edges, result.change_points, edges[2:], strict=False):
        at = skip + change.index
        before = points[max(skip + start, at - POINTS_PER_SIDE) : at]
        after = points[at : min(skip + end, at + POINTS_PER_SIDE)]
        old_side, new_side = (series.with_entries(session, side) for side in (before, after))
        found.append(explain(change, old_side, new_side, row.better))
    resume = skip + result.last_window
    depth = points[resume].depth
    standing = regressions.standing(found)
    worst = max(standing, key=regressions.severity, default=None)
    return SeriesSummary(
        series_id=series_id,
        first_place=extent.first,
        last_place=extent.last,
        steps=history_pb2.Trend(steps=found),
        settled_steps=settled,
        resume_depth=depth,
        resume_skip=sum(each.depth == depth for each in points[:resume]),
        headline=worst or (found[-1] if found else None),
        severity=regressions.severity(worst) if worst else 0,
        last_regression=standing[-1] if standing else None,
    )
