"""Creating, listing and revoking tokens."""

from collections.abc import Sequence

from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.auditing import write_audited
from benchfleet_coordinator.operations.registry import ADMINS, operation
from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.store import repositories, tokens
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.tables.core import Token
from benchfleet_coordinator.views import messages
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.states import Role
from benchfleet_shared.v1 import control_pb2 as pb


@operation(roles=ADMINS)
async def create_token(
    services: Services,
    actor: Actor,
    role: Role | None,
    name: str = "",
    repository_names: Sequence[str] = (),
) -> tuple[pb.Token, str]:
    """Return a new token and its secret, which is shown only this once."""
    if role is None or role == Role.AGENT:
        raise InputError("choose a role: admin, submit, read or join")
    for each in repository_names:
        await services.database.read(repositories.find, each)
    secret = tokens.new_secret(role)
    token = await write_audited(
        services,
        actor,
        lambda session: tokens.create(session, secret, role, name, now(), repository_names),
        action="create-token",
        subject=_audit_subject,
    )
    return messages.token(token), secret


@operation(roles=ADMINS)
async def list_tokens(services: Services, actor: Actor) -> list[pb.Token]:
    return [messages.token(row) for row in await services.database.read(tokens.listed)]


@operation(roles=ADMINS)
async def revoke_token(services: Services, actor: Actor, key: str) -> pb.Token:
    """Revoke the token whose id, name or secret is `key`."""
    token = await write_audited(
        services,
        actor,
        lambda session: tokens.revoke(session, tokens.find(session, key), now()),
        action="revoke-token",
        subject=_audit_subject,
    )
    return messages.token(token)


def _audit_subject(token: Token) -> str:
    details = f"{token.role}, {token.name}" if token.name else token.role
    return f"{token.id} ({details})"
