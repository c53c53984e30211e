"""Submitting, reading and changing runs. `run_id` may be any unique prefix of a run's id."""

from collections.abc import AsyncIterator, Mapping, Sequence

import structlog
from sqlmodel import Session

from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.auditing import write_audited
from benchfleet_coordinator.operations.paging import page_size
from benchfleet_coordinator.operations.registry import ADMINS, operation
from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.results import acceptance
from benchfleet_coordinator.scheduling import planner
from benchfleet_coordinator.scheduling.submission import (
    Submission,
    check_still_trusted,
    plan_submission,
)
from benchfleet_coordinator.store import audit, lifecycle, publications, repositories, runs
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.idempotency import RepeatableRequest
from benchfleet_coordinator.store.tables.core import Repository, Run
from benchfleet_coordinator.store.wakeups import run_topic
from benchfleet_shared.errors import InputError, NotFoundError
from benchfleet_shared.model.run_verdicts import RunVerdict
from benchfleet_shared.model.states import READERS, SUBMITTERS, State
from benchfleet_shared.suite.publications import PublishSection, checked_publication
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.verdicts_pb2 import Acceptance

log = structlog.get_logger()
_RECHECK_SECONDS = 10
"""In case a wake-up is lost."""
_RECHECK_SECONDS_WHILE_QUEUED = 1
"""A job's position changes with every other job, which is too often to wake each watcher."""


@operation(roles=SUBMITTERS)
async def submit_run(
    services: Services, actor: Actor, submission: Submission, idempotency_key: str | None = None
) -> pb.Run:
    """Queue a run of a suite from head's suite file.

    A token that sends the same submission with the same key again gets the same run.
    """
    return await _submit(services, actor, submission, None, idempotency_key)


@operation(roles=ADMINS, refusal="only an admin may send a suite file; commit it instead")
async def submit_run_with_suite_file(
    services: Services,
    actor: Actor,
    submission: Submission,
    suite_file: bytes,
    idempotency_key: str | None = None,
) -> pb.Run:
    """Queue a run of a suite from the caller's own file, whose commands are in no commit."""
    return await _submit(services, actor, submission, suite_file, idempotency_key)


async def _submit(
    services: Services,
    actor: Actor,
    submission: Submission,
    suite_file: bytes | None,
    idempotency_key: str | None,
) -> pb.Run:
    token = actor.require_token()
    content = [submission.as_json(), suite_file.hex()] if suite_file else submission.as_json()
    request = RepeatableRequest(token.id, idempotency_key, content)

    def read(session: Session) -> tuple[str | None, Repository]:
        found = repositories.find(session, submission.repository)
        return request.earlier(session), found

    # Asked first, since the branch may have moved or gone since the first sending.
    earlier, repository = await services.database.read(read)
    if earlier:
        return await get_run(services, actor, earlier)
    planned = await services.mirrors.read(
        repository,
        lambda git: plan_submission(submission, suite_file, token.holder, repository, git, now()),
    )

    def enqueue(session: Session) -> Run:
        if suite_file:
            subject = f"{planned.run.id}, on {repository.name}"
            audit.record(session, token.signature, "run-own-suite", subject, now())
        return planned.enqueue(session, now())

    run_id = await services.database.write(request.enqueue_once, enqueue)
    log.info("run_submitted", run=run_id, repository=repository.name, by=token.holder)
    return await get_run(services, actor, run_id)


@operation(roles=READERS)
async def list_runs(
    services: Services,
    actor: Actor,
    repository: str | None = None,
    state: State | None = None,
    limit: int = 0,
    after: str | None = None,
    verdict: RunVerdict | None = None,
) -> list[pb.Run]:
    """List runs, newest first, without their findings. `after` is the id of a run to go on from."""

    def read(session: Session) -> list[pb.Run]:
        try:
            last = actor.find_run(session, after) if after else None
        except NotFoundError as error:
            raise InputError("the cursor is not one of this list's; start again") from error
        rows = runs.listed(session, repository, state, page_size(limit), last, verdict)
        return [actor.view_run(session, row, findings=False) for row in rows]

    return await services.database.read(read)


@operation(roles=READERS, visitors=True)
async def get_run(services: Services, actor: Actor, run_id: str) -> pb.Run:
    return await services.database.read(
        lambda session: actor.view_run(session, actor.find_run(session, run_id))
    )


@operation(roles=READERS)
async def watch_run(services: Services, actor: Actor, run_id: str) -> AsyncIterator[pb.Run]:
    """Yield the run now and after each change, until it has finished."""
    run_id = (await services.database.read(actor.find_run, run_id)).id
    previous = None
    with services.database.wakeups.subscribe(run_topic(run_id)) as changes:
        while True:
            run = await get_run(services, actor, run_id)
            if run != previous:
                previous = run
                yield run
            if run.HasField("finished_at"):
                return
            is_queued = any(job.HasField("waiting") for job in [*run.jobs, run.collect])
            await changes.wait(_RECHECK_SECONDS_WHILE_QUEUED if is_queued else _RECHECK_SECONDS)


@operation(roles=SUBMITTERS)
async def cancel_run(services: Services, actor: Actor, run_id: str) -> pb.Run:
    by = actor.require_token().holder
    await services.database.write(
        lambda session: lifecycle.cancel(session, actor.find_run(session, run_id), by, now())
    )
    return await get_run(services, actor, run_id)


@operation(roles=SUBMITTERS)
async def approve_run(services: Services, actor: Actor, run_id: str) -> pb.Run:
    """Let a run that waits for approval into the queue."""
    by = actor.require_token().signature
    await services.database.write(
        lambda session: lifecycle.approve(session, actor.find_run(session, run_id), by, now())
    )
    return await get_run(services, actor, run_id)


@operation(roles=SUBMITTERS)
async def accept_run(
    services: Services, actor: Actor, run_id: str, reason: str, benchmarks: Sequence[str] = ()
) -> pb.Run:
    """Accept the run's regressions: those that match a pattern of `benchmarks`, or else all."""
    token = actor.require_token()
    word = Acceptance(by=token.holder, reason=acceptance.checked_reason(reason))

    def accept(session: Session) -> None:
        run = actor.find_run(session, run_id)
        acceptance.accept(session, run, benchmarks, word, token.signature, now())

    await services.database.write(accept)
    return await get_run(services, actor, run_id)


@operation(roles=SUBMITTERS)
async def retry_run(
    services: Services, actor: Actor, run_id: str, idempotency_key: str | None = None
) -> pb.Run:
    """Queue a new run of the same commits and plans, and return it."""
    token = actor.require_token()
    request = RepeatableRequest(token.id, idempotency_key, {"retry": run_id})
    if idempotency_key and (earlier := await services.database.read(request.earlier)):
        return await get_run(services, actor, earlier)
    await check_still_trusted(services.database, services.mirrors, run_id)
    new_id = await services.database.write(
        request.enqueue_once, lambda session: planner.retry(session, run_id, token.holder, now())
    )
    log.info("run_submitted", run=new_id, retry_of=run_id, by=token.holder)
    return await get_run(services, actor, new_id)


@operation(roles=SUBMITTERS)
async def publish_run(services: Services, actor: Actor, run_id: str) -> pb.Run:
    """Publish a finished run to the places that its suite names."""
    return await _publish(services, actor, run_id, None)


@operation(roles=ADMINS, refusal="only an admin may name a place; put it under `publish` instead")
async def publish_run_to(
    services: Services, actor: Actor, run_id: str, place: Mapping[str, str]
) -> pb.Run:
    """Publish a finished run to `place`, which has the keys of a suite's `publish` section."""
    return await _publish(services, actor, run_id, checked_publication(dict(place)))


async def _publish(
    services: Services, actor: Actor, run_id: str, place: PublishSection | None
) -> pb.Run:
    def enqueue(session: Session) -> None:
        publications.enqueue_by_hand(session, actor.find_run(session, run_id), place, now())

    subject = f"{run_id} to {place.target}" if place else run_id
    await write_audited(services, actor, enqueue, action="publish-run", subject=subject)
    return await get_run(services, actor, run_id)
