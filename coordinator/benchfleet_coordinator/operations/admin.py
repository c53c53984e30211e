"""Monitoring a coordinator, and backing it up."""

from collections.abc import AsyncIterator

from sqlmodel import Session

from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.auditing import write_audited
from benchfleet_coordinator.operations.paging import page_size
from benchfleet_coordinator.operations.registry import ADMINS, operation
from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.store import audit, backup, deliveries, outbox
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.views import messages
from benchfleet_coordinator.views.metrics import prometheus_text
from benchfleet_shared.model.states import READERS
from benchfleet_shared.v1 import control_pb2 as pb


@operation(roles=READERS)
async def read_metrics(services: Services, actor: Actor) -> bytes:
    """Return the metrics in Prometheus's text format. They name repositories, so need a token."""
    return await services.database.read(prometheus_text, now())


@operation(roles=READERS)
async def list_deliveries(services: Services, actor: Actor, limit: int = 0) -> list[pb.Delivery]:
    """List the events that forges have sent, newest first."""
    rows = await services.database.read(deliveries.listed, page_size(limit))
    return [messages.delivery(row) for row in rows]


@operation(roles=READERS)
async def list_outbox(services: Services, actor: Actor) -> list[pb.OutboxMessage]:
    """List the messages that have not been delivered, oldest first."""

    def read(session: Session) -> list[pb.OutboxMessage]:
        return [messages.outbox_message(session, row) for row in outbox.undelivered(session)]

    return await services.database.read(read)


@operation(roles=ADMINS)
async def list_audit(
    services: Services, actor: Actor, limit: int = 0, before_id: int | None = None
) -> list[pb.AuditEntry]:
    """List the audit trail, newest first."""
    rows = await services.database.read(audit.listed, page_size(limit), before_id)
    return [messages.audit_entry(row) for row in rows]


@operation(roles=ADMINS)
async def back_up(services: Services, actor: Actor) -> AsyncIterator[pb.BackupData]:
    """Yield the parts of a tar file that holds the database and the blobs."""
    await write_audited(
        services, actor, lambda _session: None, action="back-up", subject="everything"
    )
    async for part in backup.write(services.database.engine, services.blobs, services.data_dir):
        yield part
