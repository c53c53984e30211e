"""Starting, reading and cancelling bisections and backfills."""

from collections.abc import AsyncIterator
from dataclasses import asdict

import structlog
from sqlmodel import Session

from benchfleet_coordinator.batches.backfills import BackfillRequest, plan_backfill
from benchfleet_coordinator.batches.bisection_planner import BisectionRequest, plan_bisection
from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.registry import ADMINS, operation
from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.store import audit, batches, repositories
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.idempotency import RepeatableRequest
from benchfleet_coordinator.store.tables.batches import Batch
from benchfleet_coordinator.store.wakeups import batch_topic
from benchfleet_shared.model.states import READERS, SUBMITTERS
from benchfleet_shared.v1 import control_pb2 as pb

log = structlog.get_logger()
_RECHECK_SECONDS = 10


@operation(roles=SUBMITTERS)
async def start_bisection(
    services: Services, actor: Actor, request: BisectionRequest, idempotency_key: str | None = None
) -> pb.Batch:
    return await _start_bisection(services, actor, request, None, idempotency_key)


@operation(roles=ADMINS, refusal="only an admin may send a suite file; commit it instead")
async def start_bisection_with_suite_file(
    services: Services,
    actor: Actor,
    request: BisectionRequest,
    suite_file: bytes,
    idempotency_key: str | None = None,
) -> pb.Batch:
    return await _start_bisection(services, actor, request, suite_file, idempotency_key)


async def _start_bisection(
    services: Services,
    actor: Actor,
    request: BisectionRequest,
    suite_file: bytes | None,
    idempotency_key: str | None,
) -> pb.Batch:
    token = actor.require_token()
    content = [asdict(request), (suite_file or b"").hex()]
    repeatable = RepeatableRequest(token.id, idempotency_key, content)
    if earlier := await services.database.read(repeatable.earlier):
        return await get_batch(services, actor, earlier)
    repository = await services.database.read(repositories.find, request.repository)
    planned = await services.mirrors.read(
        repository,
        lambda git: plan_bisection(request, suite_file, token.holder, repository, git, now()),
    )

    def start(session: Session) -> Batch:
        if suite_file:
            subject = f"{planned.batch.id}, on {repository.name}"
            audit.record(session, token.signature, "run-own-suite", subject, now())
        return planned.start(session, now())

    batch_id = await services.database.write(repeatable.enqueue_once, start)
    log.info("bisection_started", batch=batch_id, repository=repository.name)
    return await get_batch(services, actor, batch_id)


@operation(roles=SUBMITTERS)
async def start_backfill(
    services: Services, actor: Actor, request: BackfillRequest, idempotency_key: str | None = None
) -> pb.Batch:
    token = actor.require_token()
    repeatable = RepeatableRequest(token.id, idempotency_key, asdict(request))
    if earlier := await services.database.read(repeatable.earlier):
        return await get_batch(services, actor, earlier)
    repository = await services.database.read(repositories.find, request.repository)
    planned = await services.mirrors.read(
        repository, lambda git: plan_backfill(request, token.holder, repository, git, now())
    )
    batch_id = await services.database.write(
        repeatable.enqueue_once, lambda session: planned.start(session, now())
    )
    log.info("backfill_started", batch=batch_id, repository=repository.name)
    return await get_batch(services, actor, batch_id)


@operation(roles=READERS, visitors=True)
async def get_batch(services: Services, actor: Actor, batch_id: str) -> pb.Batch:
    return await services.database.read(
        lambda session: actor.view_batch(session, actor.find_batch(session, batch_id))
    )


@operation(roles=READERS)
async def watch_batch(services: Services, actor: Actor, batch_id: str) -> AsyncIterator[pb.Batch]:
    """Yield the batch now and after each change, until it has finished."""
    batch_id = (await services.database.read(actor.find_batch, batch_id)).id
    previous = None
    with services.database.wakeups.subscribe(batch_topic(batch_id)) as changes:
        while True:
            batch = await get_batch(services, actor, batch_id)
            if batch != previous:
                previous = batch
                yield batch
            if batch.HasField("finished_at"):
                return
            await changes.wait(_RECHECK_SECONDS)


@operation(roles=SUBMITTERS)
async def cancel_batch(services: Services, actor: Actor, batch_id: str) -> pb.Batch:
    by = actor.require_token().holder
    await services.database.write(
        lambda session: batches.cancel(session, actor.find_batch(session, batch_id), by, now())
    )
    return await get_batch(services, actor, batch_id)
