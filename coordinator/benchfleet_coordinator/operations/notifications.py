"""Trying the addresses to which notifications go."""

from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.notifications.delivery import deliver
from benchfleet_coordinator.notifications.messages import Message
from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.auditing import write_audited
from benchfleet_coordinator.operations.registry import ADMINS, operation
from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.store import repositories
from benchfleet_shared.errors import BenchfleetError, NotFoundError
from benchfleet_shared.model.limits import SUITE_FILE
from benchfleet_shared.v1 import control_pb2 as pb


@operation(roles=ADMINS)
async def send_test_message(
    services: Services, actor: Actor, repository: str, secret: str | None = None
) -> list[pb.TestMessage]:
    """Send a message at once to the address in a secret, or to each that the suites name."""
    row = await services.database.read(repositories.find, repository)
    names = [secret] if secret else await services.mirrors.read(row, GitRepository.notify_secrets)
    if not names:
        raise NotFoundError(
            f"no suite of {SUITE_FILE} on the default branch has `notify`; add it, or name a secret"
        )
    await write_audited(
        services,
        actor,
        lambda _session: None,
        action="send-test-message",
        subject=f"{', '.join(names)} of {row.name}",
    )
    message = Message(
        title=f"A test message for {row.name}", body="benchfleet can send notifications here."
    )
    results = []
    for name in names:
        try:
            service = await deliver(services.database, services.vault, row, name, message)
        except BenchfleetError as error:
            results.append(pb.TestMessage(secret=name, error=str(error)))
        else:
            results.append(pb.TestMessage(secret=name, service=service))
    return results
