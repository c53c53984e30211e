"""Setting, listing and removing a repository's secrets. No operation reads a value back."""

from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.auditing import write_audited
from benchfleet_coordinator.operations.registry import ADMINS, operation
from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.store import vault
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.views import messages
from benchfleet_shared.v1 import control_pb2 as pb


@operation(roles=ADMINS)
async def set_secret(
    services: Services, actor: Actor, repository: str, name: str, value: str
) -> pb.Secret:
    row = await write_audited(
        services,
        actor,
        lambda session: services.vault.put(session, repository, name, value, now()),
        action="set-secret",
        subject=f"{name} of {repository}",
    )
    return messages.secret(row)


@operation(roles=ADMINS)
async def list_secrets(services: Services, actor: Actor, repository: str) -> list[pb.Secret]:
    rows = await services.database.read(vault.listed, repository)
    return [messages.secret(row, unreadable=not services.vault.can_read(row)) for row in rows]


@operation(roles=ADMINS)
async def remove_secret(services: Services, actor: Actor, repository: str, name: str) -> None:
    await write_audited(
        services,
        actor,
        lambda session: vault.remove(session, repository, name),
        action="remove-secret",
        subject=f"{name} of {repository}",
    )
