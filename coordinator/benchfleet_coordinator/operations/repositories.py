"""Adding, listing, changing and removing repositories."""

from benchfleet_coordinator.git.mirrors import FetchError
from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.auditing import write_audited
from benchfleet_coordinator.operations.registry import ADMINS, operation
from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.store import repositories
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_coordinator.views import messages
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.states import READERS
from benchfleet_shared.v1 import control_pb2 as pb


@operation(roles=ADMINS)
async def add_repository(services: Services, actor: Actor, name: str, url: str) -> pb.Repository:
    """Register a repository. It is fetched first, so that a wrong URL is refused at once."""
    repositories.check(name, url)
    try:
        unsaved = Repository(name=name, url=url, created_at=now())
        await services.mirrors.read(unsaved, lambda _git: None)
    except FetchError as error:
        raise InputError(str(error)) from error
    row = await write_audited(
        services,
        actor,
        lambda session: repositories.add(session, name, url, now()),
        action="add-repository",
        subject=f"{name} at {url}",
    )
    return messages.repository(row)


@operation(roles=READERS)
async def list_repositories(services: Services, actor: Actor) -> list[pb.Repository]:
    rows = await services.database.read(actor.visible_repositories)
    return [messages.repository(row) for row in rows]


@operation(roles=ADMINS)
async def update_repository(
    services: Services, actor: Actor, name: str, *, public: bool | None
) -> pb.Repository:
    """Change the settings that are not None."""
    if public is None:
        raise InputError("no setting was given; pass --public or --private")
    row = await write_audited(
        services,
        actor,
        lambda session: repositories.set_public(session, name, public),
        action="make-public" if public else "make-private",
        subject=name,
    )
    return messages.repository(row)


@operation(roles=ADMINS)
async def remove_repository(services: Services, actor: Actor, name: str) -> None:
    await write_audited(
        services,
        actor,
        lambda session: repositories.remove(session, name, now()),
        action="remove-repository",
        subject=name,
    )
