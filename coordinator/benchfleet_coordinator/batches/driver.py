"""The leader's loop that moves batches on, and starts the bisections that suites ask for."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import structlog
from sqlmodel import Session, col, select

from benchfleet_coordinator.batches import bisections
from benchfleet_coordinator.batches.bisection_planner import (
    BisectionRequest,
    PlannedBisection,
    plan_bisection,
)
from benchfleet_coordinator.git.mirrors import Mirrors
from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.loops import TasksByKey, logging_failure, surviving_failure
from benchfleet_coordinator.store import batches, runs
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.batches import Batch
from benchfleet_coordinator.store.tables.core import Repository, Result, Run
from benchfleet_coordinator.store.wakeups import BATCHES
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.plan import MeasureOptions
from benchfleet_shared.model.selection import MAX_PATTERNS
from benchfleet_shared.model.states import State
from benchfleet_shared.v1 import verdicts_pb2

log = structlog.get_logger()
_RETRY_SECONDS = 60
_MAX_CELLS = 3
"""A regression in many cells usually has one culprit."""


@dataclass(frozen=True)
class BatchDriver:
    """The two loops behind bisections and backfills. All their state is in the database."""

    database: Database
    mirrors: Mirrors

    async def advance_forever(self) -> None:
        with self.database.wakeups.subscribe(BATCHES) as subscription:
            while True:
                async with surviving_failure():
                    for batch_id in await self.database.read(batches.unfinished_ids):
                        with logging_failure("batch_failed", batch=batch_id):
                            await self.database.write(advance, batch_id, now())
                    await subscription.wait(_RETRY_SECONDS)

    async def start_due_forever(self) -> None:
        """A loop of its own, since it waits for git."""

        async def start(run: Run) -> None:
            with logging_failure("bisection_not_started", run=run.id):
                await self._start_for(run)

        with self.database.wakeups.subscribe(BATCHES) as subscription:
            async with asyncio.TaskGroup() as group:
                starts = TasksByKey(group)
                while True:
                    async with surviving_failure():
                        for run in await self.database.read(_due):
                            starts.start(run.id, partial(start, run))
                        await subscription.wait(_RETRY_SECONDS)

    async def _start_for(self, run: Run) -> None:
        repository, requests = await self.database.read(_requests_for, run)

        def plan(git: GitRepository) -> list[PlannedBisection]:
            return [
                plan_bisection(e, None, f"run {run.id}", repository, git, now()) for e in requests
            ]

        planned = []
        try:
            planned = await self.mirrors.read(repository, plan) if requests else []
        except InputError as error:  # Trying again would not help.
            log.warning("bisection_not_started", run=run.id, cause=str(error))
        await self.database.write(_start, run.id, planned, now())


def advance(session: Session, batch_id: str, now: datetime) -> None:
    """Move a batch on, if all its runs have ended."""
    batch = session.get_one(Batch, batch_id)
    made = batches.runs_of(session, batch_id)
    if batch.finished_at or not all(each.finished_at for each in made):
        return
    if batch.cancel_requested or session.get_one(Repository, batch.repository_id).removed_at:
        batches.finish(session, batch, State.CANCELLED, now)
    elif batch.bisection:
        bisections.advance(session, batch, now)
    else:
        gave_points = any(each.state == State.SUCCEEDED for each in made)
        batches.finish(session, batch, State.SUCCEEDED if gave_points else State.FAILED, now)


def _due(session: Session) -> Sequence[Run]:
    is_due = col(Run.bisect_due).is_(True), col(Run.finished_at).is_not(None)
    return session.exec(select(Run).where(*is_due)).all()


def _requests_for(session: Session, run: Run) -> tuple[Repository, list[BisectionRequest]]:
    """A request for each of the run's first cells that has a regression which nobody accepted."""
    assert run.base_sha
    repository = session.get_one(Repository, run.repository_id)
    requests = []
    for job in runs.cells_of(session, run.id):
        result = session.get(Result, job.id) if job.state == State.SUCCEEDED else None
        findings = result.comparison.findings if result and result.comparison else ()
        regressed = dict.fromkeys(
            each.name
            for each in findings
            if each.verdict == verdicts_pb2.VERDICT_REGRESSED and not each.HasField("accepted")
        )
        if regressed and not repository.removed_at:
            chosen = tuple(regressed)[:MAX_PATTERNS] if job.plan.HasField("results") else ()
            options = MeasureOptions(benchmarks=chosen, explain=job.plan.HasField("profile"))
            ends = repository.name, run.base_sha, run.head_sha
            requests.append(BisectionRequest(*ends, run.suite, run.inputs, job.cell, options))
    return repository, requests[:_MAX_CELLS]


def _start(
    session: Session, run_id: str, planned: Sequence[PlannedBisection], now: datetime
) -> None:
    run = session.get_one(Run, run_id)
    if not run.bisect_due:
        return
    run.bisect_due = None
    for each in planned:
        each.plan.source_run_id = run.id
        each.start(session, now)
