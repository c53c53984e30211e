"""Asks a forge whether a repository's URL still leads to the repository that was registered.

Git knows only the URL, which follows a transfer to a new owner, and passes to whoever takes the
name next. Only the forge can tell, by the repository's id.
"""

import asyncio
from dataclasses import dataclass
from http import HTTPStatus

from sqlmodel import Session

from benchfleet_coordinator.forges.errors import (
    ForgeRefusedError,
    ForgeUnavailableError,
    WrongRepositoryError,
)
from benchfleet_coordinator.forges.events import HostedRepository
from benchfleet_coordinator.forges.registry import ForgeAddress, ForgeRegistry
from benchfleet_coordinator.store import repositories
from benchfleet_coordinator.store.database import Database
from benchfleet_coordinator.store.repositories import ForgeIdentity
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_shared.errors import InputError

_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class IdentityChecker:
    """The finder of a repository's id on its forge, and the check that it has not changed."""

    database: Database
    registry: ForgeRegistry

    def is_on_a_forge(self, url: str) -> bool:
        return self.registry.address_of(url) is not None

    async def look_up(self, url: str, link: str | None) -> ForgeIdentity | None:
        """What the URL or the link names now. None if the URL is on no forge, or is hidden."""
        address = self.registry.address_of(url, link)
        if link is not None and self.is_on_a_forge(url):
            raise InputError(f"{url} is on a forge already; leave --link out")
        if link is not None and not address:
            forms = " or ".join(f"{each.name}:OWNER/NAME" for each in self.registry.forges)
            raise InputError(f"{link!r} names no forge that is set up; give {forms}")
        if not address:
            return None
        try:
            hosted = await _describe(address)
        except ForgeRefusedError as error:
            if link:
                raise InputError(f"cannot link to {link}: {error}") from error
            # Our own credentials are at fault. Going on would drop the id that guards the name.
            if error.status == HTTPStatus.UNAUTHORIZED:
                raise InputError(f"cannot ask for the id of {address.name}: {error}") from error
            return None
        if _owner(hosted.name) != _owner(address.name):
            raise InputError(f"{address.name} has moved to {hosted.name}; give it by that name")
        return ForgeIdentity(address.forge.name, hosted.id, hosted.name)

    async def confirm(self, repository: Repository) -> HostedRepository | None:
        """Raise unless the repository is the one that was registered, and has the same owner.

        Returns None if it is on no forge, or has no id yet and the forge gives none.
        """
        if not (address := self.registry.address_of(repository.url, repository.link)):
            return None
        try:
            hosted = await _describe(address)
        except (ForgeRefusedError, ForgeUnavailableError) as error:
            if repository.github_id is None:
                return None
            if isinstance(error, ForgeUnavailableError):
                raise
            if error.status == HTTPStatus.UNAUTHORIZED:
                raise WrongRepositoryError(f"{repository.name} is stopped: {error}") from error
            raise _stopped(repository, f"{address.name} cannot be checked ({error})") from error
        identity = ForgeIdentity(address.forge.name, hosted.id, hosted.name)
        if repository.github_id is not None and not repositories.has_identity(repository, identity):
            raise _stopped(repository, f"another repository has taken the name {address.name}")
        if _owner(hosted.name) != _owner(address.name):
            raise _stopped(repository, f"{address.name} has a new owner, as {hosted.name}")
        if (repository.forge, repository.github_id, repository.github_name) != identity:
            await self.database.write(_store, repository, identity)
        return hosted


async def _describe(address: ForgeAddress) -> HostedRepository:
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            return await address.client().describe()
    except TimeoutError as error:
        raise ForgeUnavailableError(
            f"{address.forge.name} is slow to give the id of {address.name}; try again later"
        ) from error


def _owner(name: str) -> str:
    return name.partition("/")[0].casefold()


def _stopped(repository: Repository, cause: str) -> WrongRepositoryError:
    return WrongRepositoryError(
        f"{repository.name} is stopped, since {cause}; say where it is now with "
        f"`benchctl repos set {repository.name} --url URL`, and `--link` for a mirror"
    )


def _store(session: Session, checked: Repository, identity: ForgeIdentity) -> None:
    """Store what the forge said, unless the row is not stored yet, or has changed meanwhile."""
    row = session.get(Repository, checked.id)
    is_same = row and (row.url, row.link) == (checked.url, checked.link)
    if row and is_same and row.github_id in (None, identity.id):
        repositories.identify(row, identity)
