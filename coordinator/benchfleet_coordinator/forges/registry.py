"""Matches our repositories and stored deliveries with the forges that are set up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlmodel import Session

from benchfleet_coordinator.forges.contract import Forge, ForgeRepository
from benchfleet_coordinator.forges.errors import IgnoredError
from benchfleet_coordinator.forges.events import HostedRepository
from benchfleet_coordinator.store import repositories
from benchfleet_coordinator.store.repositories import ForgeIdentity
from benchfleet_coordinator.store.tables.core import Repository


class ForgeAddress(NamedTuple):
    """The name on a forge that a URL or a link leads to. It may pass to another repository."""

    forge: Forge
    name: str

    def client(self) -> ForgeRepository:
        return self.forge.repository(self.name)

    def is_named(self, name: str) -> bool:
        return self.name.casefold() == name.casefold()


@dataclass(frozen=True)
class ForgeRegistry:
    """The forges that a coordinator serves, of which there is at least one.

    The columns `github_id` and `github_name` hold a repository's id and name on whichever it is.
    """

    forges: Sequence[Forge]

    def address_of(self, url: str, link: str | None = None) -> ForgeAddress | None:
        """Where the URL is, or else the link. Our own name for a repository says nothing."""
        for forge in self.forges:
            if name := forge.name_in_url(url):
                return ForgeAddress(forge, name)
        linked, _, name = (link or "").partition(":")
        return next((ForgeAddress(each, name) for each in self.forges if each.name == linked), None)

    def forge_of_delivery(self, delivery_id: str) -> Forge:
        """The forge with the longest prefix that starts this id."""
        matching = [each for each in self.forges if delivery_id.startswith(each.delivery_prefix)]
        if not matching:
            raise IgnoredError("its forge is not set up here")
        return max(matching, key=lambda forge: len(forge.delivery_prefix))

    def name_in_url(self, url: str) -> str | None:
        """OWNER/NAME, if the URL is on any of the forges."""
        address = self.address_of(url)
        return address.name if address else None

    def match(self, session: Session, forge: Forge, hosted: HostedRepository) -> Repository:
        """Find our row for a forge's repository, and store its id and current name there.

        It is found by its address only until its id is known, since a name can change owners.
        """
        identity = ForgeIdentity(forge.name, hosted.id, hosted.name)
        rows = sorted(repositories.listed(session), key=lambda row: (row.created_at, row.id))
        addresses = ((row, self.address_of(row.url, row.link)) for row in rows)
        ours = [(row, at) for row, at in addresses if at and at.forge is forge]
        named = [row for row, at in ours if at.is_named(hosted.name)]
        found = [row for row, _ in ours if repositories.has_identity(row, identity)]
        found += [row for row in named if row.github_id is None]
        if found:
            repositories.identify(found[0], identity)
            return found[0]
        remedy = "see `benchctl repos add`"
        if named:
            remedy = (
                "another repository had its name, so if you trust this one, run "
                f"`benchctl repos set {named[0].name} --url {named[0].url}`"
            )
        elif any(row.name == hosted.name and not self.name_in_url(row.url) for row in rows):
            remedy = (
                "if the repository of that name is its mirror, run "
                f"`benchctl repos set {hosted.name} --link {forge.name}:{hosted.name}`"
            )
        raise IgnoredError(f"{hosted.name} is not registered; {remedy}")
