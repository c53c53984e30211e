"""Adding, listing, changing and removing repositories."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlmodel import Session

from benchfleet_coordinator.git.mirrors import FetchError
from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.auditing import write_audited
from benchfleet_coordinator.operations.registry import ADMINS, operation
from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.scheduling import moves
from benchfleet_coordinator.store import audit, repositories
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.repositories import ForgeIdentity
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_coordinator.views import messages
from benchfleet_shared.errors import ConflictError, InputError
from benchfleet_shared.model.states import READERS
from benchfleet_shared.v1 import control_pb2 as pb

_NO_LINK = "none"


class _Move(NamedTuple):
    """A repository's new place, and what its forge has there."""

    url: str
    link: str | None
    identity: ForgeIdentity | None


@operation(roles=ADMINS)
async def add_repository(
    services: Services, actor: Actor, name: str, url: str, link: str | None = None
) -> pb.Repository:
    """Register a repository. It is fetched first, so that a wrong URL is refused at once."""
    repositories.check(name, url)
    link = None if link == _NO_LINK else link
    identity = await _find_and_fetch(services, name, url, link)

    def add(session: Session) -> pb.Repository:
        row = repositories.add(session, name, url, now())
        if identity and row.github_id is None:
            repositories.identify(row, identity)
        if identity and not repositories.has_identity(row, identity):
            raise ConflictError(
                f"{name!r} is registered as another repository than {identity.name} is now; "
                "if you trust this one with its secrets, use `benchctl repos set`"
            )
        row.link = link or row.link
        return _with_warnings(services, session, row)

    subject = f"{name} at {_place(url, link)}"
    return await write_audited(services, actor, add, action="add-repository", subject=subject)


@operation(roles=READERS)
async def list_repositories(services: Services, actor: Actor) -> list[pb.Repository]:
    def read(session: Session) -> list[pb.Repository]:
        listed = []
        for row in actor.visible_repositories(session):
            listed.append(messages.repository(row))
            if actor.token:  # A warning may name a private repository.
                listed[-1].warnings.extend(_why_idle(services, session, row))
        return listed

    return await services.database.read(read)


@operation(roles=ADMINS)
async def update_repository(
    services: Services,
    actor: Actor,
    name: str,
    *,
    public: bool | None = None,
    new_name: str | None = None,
    url: str | None = None,
    link: str | None = None,
) -> pb.Repository:
    """Change the settings that are not None. A URL or a link is trusted, whatever it names now."""
    if (public, new_name, url, link) == (None,) * 4:
        raise InputError(
            "no setting was given; pass --public or --private, --name, --url or --link"
        )
    old = await services.database.read(repositories.find, name)
    repositories.check(name if new_name is None else new_name, old.url if url is None else url)
    move = None if (url, link) == (None, None) else await _plan_move(services, old, url, link)
    *earlier, (action, subject) = _audit_entries(old, move, public, new_name)

    def update(session: Session) -> pb.Repository:
        row = repositories.find(session, name)
        if move:
            moves.move(session, row, move.url, move.link, move.identity)
        if public is not None:
            row.public = public
        if new_name is not None:
            moves.rename(session, row, new_name)
        for entry in earlier:
            audit.record(session, actor.require_token().signature, *entry, now())
        return _with_warnings(services, session, row) if move else messages.repository(row)

    return await write_audited(services, actor, update, action=action, subject=subject)


@operation(roles=ADMINS)
async def remove_repository(services: Services, actor: Actor, name: str) -> None:
    await write_audited(
        services,
        actor,
        lambda session: repositories.remove(session, name, now()),
        action="remove-repository",
        subject=name,
    )


async def _plan_move(
    services: Services, old: Repository, url: str | None, link: str | None
) -> _Move:
    """Fetch from the new place. Refuses to trust a repository that the admin has not named."""
    only_unlinks = url is None and link == _NO_LINK
    if only_unlinks and services.forges and services.forges.is_on_a_forge(old.url):
        raise ConflictError(f"{old.url} is on a forge, so it has no link; to move it, give --url")
    new_url = old.url if url is None else url
    new_link = _link_after_move(services, old, new_url, link)
    identity = await _find_and_fetch(services, old.name, new_url, new_link)
    keeps_link = link is None and new_link
    if keeps_link and identity and not repositories.has_identity(old, identity):
        raise ConflictError(f"{new_link} is now another repository; give --link too")
    return _Move(new_url, new_link, identity)


def _audit_entries(
    old: Repository, move: _Move | None, public: bool | None, new_name: str | None
) -> Iterator[tuple[str, str]]:
    """The action and the subject of each change."""
    if move:
        yield "move-repository", f"{old.name} from {old.url} to {_place(move.url, move.link)}"
    if public is not None:
        yield "make-public" if public else "make-private", old.name
    if new_name is not None:
        yield "rename-repository", f"{old.name} to {new_name}"


def _link_after_move(services: Services, old: Repository, url: str, link: str | None) -> str | None:
    """The link that was given, or else the old one, if neither URL is on a forge."""
    if link is not None:
        return None if link == _NO_LINK else link
    forges = services.forges
    return None if forges and any(map(forges.is_on_a_forge, (old.url, url))) else old.link


async def _find_and_fetch(
    services: Services, name: str, url: str, link: str | None
) -> ForgeIdentity | None:
    if link is not None and not services.forges:
        raise InputError(
            "this coordinator has no forge to link to; set one up, or pass --link none"
        )
    identity = await services.forges.look_up(url, link) if services.forges else None
    unsaved = Repository(name=name, url=url, link=link, created_at=now())
    repositories.identify(unsaved, identity)
    try:
        await services.mirrors.read(unsaved, lambda _git: None)
    except FetchError as error:
        raise InputError(str(error)) from error
    return identity


def _place(url: str, link: str | None) -> str:
    return f"{url}, linked to {link}" if link else url


def _why_idle(services: Services, session: Session, row: Repository) -> Iterator[str]:
    """Why a repository's events or schedules start nothing."""
    if first := repositories.earlier_name_of(session, row):
        yield _second_name(row.name, first)
    is_elsewhere = services.forges and not services.forges.is_on_a_forge(row.url)
    if is_elsewhere and (cause := repositories.lost_link(row)):
        yield cause


def _second_name(name: str, first: str) -> str:
    return (
        f"{name} is the same repository as {first}, which alone runs its schedules and events; "
        f"to rename or move that one, remove {name} and use `benchctl repos set {first}`"
    )


def _with_warnings(services: Services, session: Session, row: Repository) -> pb.Repository:
    message = messages.repository(row)
    message.warnings.extend(_why_idle(services, session, row))
    for later in repositories.listed(session):
        if repositories.earlier_name_of(session, later) == row.name:
            message.warnings.append(_second_name(later.name, row.name))
    if not services.forges or row.github_id is not None:
        return message
    if services.forges.is_on_a_forge(row.url):
        message.warnings.append(
            "its forge did not give its id, so a reuse of its name would go unnoticed; "
            "give benchfleet's App or token access to it"
        )
    elif "/" in row.name:
        message.warnings.append(
            "its URL is on no forge that is set up, so no pull request or push starts a run; for a "
            f"mirror or an SSH alias, use `benchctl repos set {row.name} --link FORGE:OWNER/NAME`"
        )
    return message
