"""Ends the jobs that have waited too long while no agent could take them."""

import asyncio
from datetime import datetime, timedelta

from sqlmodel import Session, col, select

from benchfleet_coordinator.loops import surviving_failure
from benchfleet_coordinator.scheduling.waiting import why_unmet
from benchfleet_coordinator.settings import CoordinatorSettings
from benchfleet_coordinator.store import forge_reports, lifecycle
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.runs import in_queue_order, ready_in
from benchfleet_coordinator.store.tables.core import Job, Queue
from benchfleet_shared.text.quantities import format_duration

_JOBS_AT_ONCE = 100
"""Keeps each transaction short."""


async def watch_forever(database: Database, settings: CoordinatorSettings) -> None:
    seconds = settings.max_unmet_seconds
    limit = timedelta(seconds=seconds) if seconds else None
    # Agents cannot be heard while no coordinator is up.
    await asyncio.sleep(settings.lease_seconds)
    while True:
        async with surviving_failure():
            if not await database.write(review_queues, limit, now()):
                await asyncio.sleep(settings.heartbeat_seconds)


def review_queues(session: Session, limit: timedelta | None, now: datetime) -> int:
    """Note which queues are unmet, and fail some of the jobs whose time is up. Returns how many."""
    first_job = in_queue_order(Job.id, Queue.id).limit(1).scalar_subquery()
    query = select(Queue, first_job).where(
        first_job.is_not(None) | col(Queue.unmet_since).is_not(None)
    )
    failed = 0
    for queue, job_id in session.exec(query).all():
        reason = why_unmet(session, queue, now) if job_id else None
        if not (reason and limit):
            queue.unmet_since = queue.unmet_until = None
            continue
        if queue.unmet_since is None:
            forge_reports.queue_moved(session, queue.id, now)
        queue.unmet_since = queue.unmet_since or now
        queue.unmet_until = queue.unmet_since + limit
        if queue.unmet_until <= now:
            overdue = select(Job).where(ready_in(queue.id), col(Job.ready_at) <= now - limit)
            because = (
                f"no agent could take it for {format_duration(limit.total_seconds())}: {reason}"
            )
            for job in session.exec(overdue.limit(_JOBS_AT_ONCE)).all():
                lifecycle.fail_queued(session, job, because, now)
                failed += 1
    return failed
