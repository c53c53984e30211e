"""Fetches each repository now and then, to fire its schedules and to notice force pushes."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

from sqlmodel import Session

from benchfleet_coordinator.git.mirrors import Mirrors
from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.loops import TasksByKey, logging_failure, surviving_failure
from benchfleet_coordinator.scheduling import force_pushes, schedules
from benchfleet_coordinator.store import batches, repositories, series
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.batches import Batch
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_coordinator.store.wakeups import BRANCHES, Subscription
from benchfleet_shared.git.command import host_of

_RETRY = timedelta(seconds=30)
_PAUSE_SECONDS = 1  # So that many jobs which end together cause only one scan.
_AT_ONCE_FOR_A_HOST = 8


@dataclass
class _Scan:
    """What one scan of a repository found. A scan that fails keeps what it had found by then."""

    hosted_name: str | None
    """Stored so that a scheduled run can report to its forge before the forge sends an event."""
    moved: list[force_pushes.MovedCommit] = field(default_factory=list)
    untrusted_batches: list[str] = field(default_factory=list)
    """Their commits have left every branch, and so may no longer run with the secrets."""
    scheduled: schedules.ScheduledSuites | None = None
    """None if the suite file could not be read. Its schedules then wait until it can be."""


class RepositoryScanner:
    """A loop that scans each repository at an interval, when a schedule is due, and on request."""

    def __init__(
        self,
        database: Database,
        mirrors: Mirrors,
        every: timedelta,
        name_in_url: Callable[[str], str | None] | None,
    ) -> None:
        """`name_in_url` maps a repository's URL to its name on its forge."""
        self._name_in_url = name_in_url
        self._database = database
        self._mirrors = mirrors
        self._every = every
        self._hosts: defaultdict[str | None, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(_AT_ONCE_FOR_A_HOST)
        )

    async def scan_forever(self) -> None:
        with self._database.wakeups.subscribe(BRANCHES) as subscription:
            async with asyncio.TaskGroup() as group:
                scans = TasksByKey(group)
                while True:
                    async with surviving_failure():
                        await self._start_due(scans, subscription)

    async def _start_due(self, scans: TasksByKey, subscription: Subscription) -> None:
        """Start the scans that are due, and wait until others may be."""

        async def scan(repository: Repository) -> None:
            async with surviving_failure(), self._hosts[host_of(repository.url)]:
                await self.scan(repository)
            await asyncio.sleep(_PAUSE_SECONDS)
            subscription.wake()

        # Asked before the read, or a scan that ends meanwhile would still look due.
        busy = scans.keys()
        idle = [e for e in await self._database.read(repositories.listed) if e.id not in busy]
        started, soonest = now(), now() + self._every
        for repository in idle:
            if repository.next_look_at and repository.next_look_at > started:
                soonest = min(soonest, repository.next_look_at)
            else:
                scans.start(repository.id, partial(scan, repository))
        await subscription.wait((soonest - now()).total_seconds())

    async def scan(self, repository: Repository) -> None:
        """Scan one repository now."""
        started = now()
        scan = _Scan(self._name_in_url(repository.url) if self._name_in_url else None)
        times = await self._database.read(schedules.due_times, repository.id)
        due = {name: due_at for name, due_at in times.items() if due_at <= started}
        last = await self._database.read(schedules.last_commits, repository.id) if due else {}
        membership = await self._database.read(series.branch_membership, repository.id)
        heads = await self._database.read(batches.trusted_heads, repository.id)

        def read(git: GitRepository) -> None:
            scan.moved = force_pushes.find_moved(membership, git)
            scan.untrusted_batches = [
                batch_id
                for batch_id, sha in heads.items()
                if not (git.has(sha) and git.is_on_a_branch(sha))
            ]
            scan.scheduled = schedules.plan_due(repository, git, due, last, now())

        with logging_failure("look_failed", repository=repository.name):
            await self._mirrors.read(repository, read)
        await self._database.write(_store, repository, scan, self._every, now())


def _store(
    session: Session, scanned: Repository, scan: _Scan, every: timedelta, now: datetime
) -> None:
    """Apply a scan, and set the time of the next, unless one was requested meanwhile."""
    repository = session.get_one(Repository, scanned.id)
    if repository.removed_at:
        return
    repository.github_name = repository.github_name or scan.hosted_name
    force_pushes.store_moved(session, repository.id, scan.moved)
    for batch in (session.get_one(Batch, each) for each in scan.untrusted_batches):
        if not batch.finished_at:
            batches.cancel(session, batch, "the removal of its commits from every branch", now)
    if found := scan.scheduled:
        if found.suites and repositories.earlier_name_of(session, repository):
            found = schedules.ScheduledSuites({}, {}, {})
        schedules.store_and_fire(session, repository.id, found, now)
    times = list(schedules.due_times(session, repository.id).values())
    if not scan.scheduled:
        times = [max(each, now + _RETRY) for each in times]
    if repository.looks_asked == scanned.looks_asked:
        repository.next_look_at = min([now + every, *times])
