"""Reads the cron schedules of a repository's suites, and queues the runs that are due."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import structlog
from sqlmodel import Session, col, select

from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.scheduling.planner import PlannedRun, ResolvedRef, RunRequest, plan_run
from benchfleet_coordinator.scheduling.requirements import Priority
from benchfleet_coordinator.store.tables.core import Repository, Run, Schedule
from benchfleet_coordinator.store.tables.triggers import Trigger, TriggerCause
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.states import State
from benchfleet_shared.suite.inputs import resolve_inputs
from benchfleet_shared.suite.model import Suite
from benchfleet_shared.suite.triggers import next_firing

log = structlog.get_logger()


@dataclass(frozen=True)
class ScheduledSuites:
    """The default branch's suites that have a schedule, and the runs of those that are due."""

    suites: Mapping[str, Suite]
    due: Mapping[str, datetime]
    """The stored due time of each suite that was due when the scan began."""
    planned: Mapping[str, PlannedRun]
    """A suite that is due but could not be planned is missing here."""


def due_times(session: Session, repository_id: str) -> dict[str, datetime]:
    """When each stored schedule is next due, by suite."""
    return {name: row.due_at for name, row in _stored(session, repository_id).items()}


def last_commits(session: Session, repository_id: str) -> dict[str, str]:
    """The commit of each suite's latest scheduled run that succeeded, by suite."""
    found: dict[str, str] = {}
    for suite in _stored(session, repository_id):
        query = select(Run.head_sha).join(Trigger).order_by(col(Run.created_at).desc()).limit(1)
        sha = session.exec(
            query.where(
                Run.repository_id == repository_id,
                Run.suite == suite,
                Run.state == State.SUCCEEDED,
                col(Trigger.cause) == TriggerCause.SCHEDULE,
            )
        ).first()
        found |= {suite: sha} if sha else {}
    return found


def plan_due(
    repository: Repository,
    git: GitRepository,
    due: Mapping[str, datetime],
    last: Mapping[str, str],
    now: datetime,
) -> ScheduledSuites:
    """Read the schedules from the default branch, and plan a run for each suite in `due`.

    A suite with `bisect` needs verdicts, so it is compared with its commit in `last`.
    """
    branch = git.default_branch()
    if branch is None:
        return ScheduledSuites({}, due, {})
    head = ResolvedRef(git.resolve(branch), branch)
    suites = {
        name: suite for name, suite in git.suites_at(head.sha).items() if suite.triggers.schedule
    }
    planned = {}
    for name in due.keys() & suites.keys():
        base = last.get(name, head.sha) if suites[name].bisect else None
        if base and not git.is_ancestor(base, head.sha):
            base = head.sha
        try:
            request = RunRequest(
                suite_name=name,
                suite=suites[name],
                head=head,
                base=ResolvedRef(base, "last scheduled") if base else None,
                submitted_by="schedule",
                inputs=resolve_inputs(suites[name], {}),
                priority=Priority.SCHEDULED,
                branch=branch,
            )
            planned[name] = plan_run(request, repository, git, now)
        except InputError as error:
            log.warning(
                "schedule_skipped", repository=repository.name, suite=name, cause=str(error)
            )
    return ScheduledSuites(suites, due, planned)


def store_and_fire(
    session: Session, repository_id: str, found: ScheduledSuites, now: datetime
) -> None:
    """Make the stored schedules match the suite file, and queue the runs that are due.

    Firing moves the stored due time, so of two coordinators that planned a run, only one queues it.
    """
    stored = _stored(session, repository_id)
    for name in stored.keys() - found.suites.keys():
        session.delete(stored[name])
    for name, suite in found.suites.items():
        row = stored.get(name)
        crons = list(suite.triggers.schedule)
        if row and row.crons == crons:
            if row.due_at != found.due.get(name):
                continue
            if name in found.planned:
                _fire(session, found.planned[name], suite, row.due_at, now)
        # Counted from now, so that one run makes up for however many were missed.
        due_at = min(next_firing(cron, now) for cron in crons)
        session.merge(Schedule(repository_id=repository_id, suite=name, crons=crons, due_at=due_at))


def _stored(session: Session, repository_id: str) -> dict[str, Schedule]:
    rows = session.exec(select(Schedule).where(Schedule.repository_id == repository_id))
    return {row.suite: row for row in rows}


def _fire(
    session: Session, planned: PlannedRun, suite: Suite, due_at: datetime, now: datetime
) -> None:
    """Queue the run, unless the previous run of this schedule has yet to start."""
    run = planned.run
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
    planned.enqueue(session, now, trigger)
    log.info("schedule_fired", run=run.id, suite=run.suite)
