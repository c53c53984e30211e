"""Looks at each repository now and then: to fire its schedules, and to notice forced pushes."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import structlog
from sqlmodel import Session, col, select

from benchfleet_coordinator.git.mirrors import Mirrors
from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.loops import logging_failure, surviving_failure
from benchfleet_coordinator.scheduling.planner import PlannedRun, ResolvedRef, RunRequest, plan_run
from benchfleet_coordinator.scheduling.requirements import Priority
from benchfleet_coordinator.store import repositories, series
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.core import Repository, Run, Schedule
from benchfleet_coordinator.store.tables.triggers import Trigger, TriggerCause
from benchfleet_coordinator.store.wakeups import BRANCHES
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.states import State
from benchfleet_shared.suite.inputs import resolve_inputs
from benchfleet_shared.suite.model import Suite
from benchfleet_shared.suite.triggers import next_firing

log = structlog.get_logger()
_RETRY = timedelta(seconds=30)
_PAUSE_SECONDS = 1  # So that many jobs which end together cost one look.


@dataclass
class _Sight:
    """What one look found."""

    scheduled: dict[str, Suite] | None = None
    """None while the suite file is broken: its schedules then wait, and fire once it is mended."""
    github_name: str | None = None
    """So that a schedule can report there before any event has come from it."""
    drafts: dict[str, PlannedRun] = field(default_factory=dict)
    moved: list[tuple[str, str, bool]] = field(default_factory=list)
    """A branch, a measured commit, and whether that is now on it."""


class RepositoryScanner:
    def __init__(
        self,
        database: Database,
        mirrors: Mirrors,
        every: timedelta,
        on_github: Callable[[str], str | None] | None,
    ) -> None:
        """`on_github` gives the name there of the repository at a URL."""
        self._on_github = on_github
        self._database = database
        self._mirrors = mirrors
        self._every = every

    async def scan_forever(self) -> None:
        with self._database.wakeups.subscribe(BRANCHES) as alarm:
            while True:
                async with surviving_failure():
                    listed, started = await self._database.read(repositories.listed), now()
                    times = [each.next_look_at or started for each in listed]
                    for repository, due_at in zip(listed, times, strict=True):
                        if due_at <= started:
                            await self._look(repository)
                            await asyncio.sleep(_PAUSE_SECONDS / len(listed))
                    soonest = min(times, default=started + self._every)
                    await alarm.wait(min(soonest - now(), self._every).total_seconds())

    async def _look(self, repository: Repository) -> None:
        started, sight = now(), _Sight()
        sight.github_name = self._on_github(repository.url) if self._on_github else None
        schedules = await self._database.read(_schedules, repository.id)
        due = {name: each.due_at for name, each in schedules.items() if each.due_at <= started}
        standings = await self._database.read(series.branch_membership, repository.id)

        def see(history: GitRepository) -> None:
            sight.moved = _moved(standings, history)
            _see_schedules(sight, due, repository, history)

        with logging_failure("look_failed", repository=repository.name):
            await self._mirrors.read(repository, see)
        await self._database.write(_apply, repository, sight, due, self._every, now())


def _moved(
    standings: Mapping[str, set[tuple[str, bool]]], history: GitRepository
) -> list[tuple[str, str, bool]]:
    """A deleted branch keeps its history as it was."""
    moved, tips = [], history.tips()
    for branch in standings.keys() & tips.keys():
        on_it = history.reachable({sha for sha, _ in standings[branch]}, tips[branch])
        moved += [(branch, sha, not was) for sha, was in standings[branch] if was != (sha in on_it)]
    return moved


def _see_schedules(
    sight: _Sight, due: Mapping[str, datetime], repository: Repository, history: GitRepository
) -> None:
    branch = history.default_branch()
    if branch is None:
        sight.scheduled = {}
        return
    head = ResolvedRef(history.resolve(branch), branch)
    scheduled = {
        n: suite for n, suite in history.suites_at(head.sha).items() if suite.triggers.schedule
    }
    for name in due.keys() & scheduled.keys():
        suite = scheduled[name]
        try:
            inputs = resolve_inputs(suite, {})
            wanted = RunRequest(
                name,
                suite,
                head,
                None,
                "schedule",
                inputs,
                priority=Priority.SCHEDULED,
                branch=branch,
            )
            sight.drafts[name] = plan_run(wanted, repository, history, now())
        except InputError as error:
            log.warning(
                "schedule_skipped", repository=repository.name, suite=name, cause=str(error)
            )
    sight.scheduled = scheduled


def _schedules(session: Session, repository_id: str) -> dict[str, Schedule]:
    rows = session.exec(select(Schedule).where(Schedule.repository_id == repository_id))
    return {row.suite: row for row in rows}


def _apply(
    session: Session,
    seen: Repository,
    sight: _Sight,
    due: Mapping[str, datetime],
    every: timedelta,
    now: datetime,
) -> None:
    repository = session.get_one(Repository, seen.id)
    if repository.removed_at:
        return
    repository.github_name = repository.github_name or sight.github_name
    for branch, sha, on_branch in sight.moved:
        series.set_on_branch(session, repository.id, branch, sha, on_branch)
    if sight.scheduled is not None:
        _keep_schedules(session, repository.id, sight, due, now)
    times = [each.due_at for each in _schedules(session, repository.id).values()]
    if sight.scheduled is None:
        times = [max(each, now + _RETRY) for each in times]
    if repository.looks_asked == seen.looks_asked:
        repository.next_look_at = min([now + every, *times])


def _keep_schedules(
    session: Session, repository_id: str, sight: _Sight, due: Mapping[str, datetime], now: datetime
) -> None:
    """A firing moves the time that it was due at, so only the first coordinator here fires it."""
    assert sight.scheduled is not None
    stored = _schedules(session, repository_id)
    for name in stored.keys() - sight.scheduled.keys():
        session.delete(stored[name])
    for name, suite in sight.scheduled.items():
        row, crons = stored.get(name), list(suite.triggers.schedule)
        if row and row.crons == crons:
            if row.due_at != due.get(name):
                continue
            if name in sight.drafts:
                _fire(session, sight.drafts[name], suite, row.due_at, now)
        # From now, not from when it was due: however many were missed, one run makes up for them.
        due_at = min(next_firing(cron, now) for cron in crons)
        session.merge(Schedule(repository_id=repository_id, suite=name, crons=crons, due_at=due_at))


def _fire(
    session: Session, drafted: PlannedRun, suite: Suite, due_at: datetime, now: datetime
) -> None:
    run = drafted.run
    waiting = (
        select(Run.id)
        .join(Trigger)
        .where(
            Run.repository_id == run.repository_id,
            Run.branch == run.branch,
            Run.suite == run.suite,
            Run.state == State.QUEUED,
            col(Trigger.cause) == TriggerCause.SCHEDULE,
        )
    )
    if earlier := session.exec(waiting).first():
        log.warning("schedule_skipped", suite=run.suite, cause=f"run {earlier} has yet to start")
        return
    trigger = Trigger(
        run_id=run.id,
        repository_id=run.repository_id,
        cause=TriggerCause.SCHEDULE,
        key=f"schedule:{due_at.isoformat()}",
        notify=list(suite.to_notify),
    )
    drafted.enqueue(session, now, trigger)
    log.info("schedule_fired", run=run.id, suite=run.suite)
