"""Matches our repositories and stored deliveries with the forges that are set up."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import Session

from benchfleet_coordinator.forges.contract import Forge, ForgeRepository
from benchfleet_coordinator.forges.errors import IgnoredError
from benchfleet_coordinator.forges.events import HostedRepository
from benchfleet_coordinator.store import repositories
from benchfleet_coordinator.store.tables.core import Repository


@dataclass(frozen=True)
class ForgeRegistry:
    """The forges that a coordinator serves, of which there is at least one.

    The columns `github_id` and `github_name` hold a repository's id and name on whichever it is.
    """

    forges: Sequence[Forge]

    def forge_of(self, repository: Repository) -> Forge:
        """The forge that the URL is on. One fetched from elsewhere belongs to the first forge."""
        hosts = (forge for forge in self.forges if forge.name_in_url(repository.url))
        return next(hosts, self.forges[0])

    def forge_of_delivery(self, delivery_id: str) -> Forge:
        """The forge with the longest prefix that starts this id."""
        matching = [each for each in self.forges if delivery_id.startswith(each.delivery_prefix)]
        if not matching:
            raise IgnoredError("its forge is not set up here")
        return max(matching, key=lambda forge: len(forge.delivery_prefix))

    def name_in_url(self, url: str) -> str | None:
        """OWNER/NAME, if the URL is on any of the forges."""
        return next(filter(None, (forge.name_in_url(url) for forge in self.forges)), None)

    def hosted_name(self, repository: Repository) -> str | None:
        """OWNER/NAME as the forge last gave it, or else from the URL or our own name for it."""
        own = repository.name if "/" in repository.name else None
        return repository.github_name or self.name_in_url(repository.url) or own

    def client_for(self, repository: Repository) -> ForgeRepository:
        return self.forge_of(repository).repository(repository.github_name or repository.name)

    def link(self, session: Session, forge: Forge, hosted: HostedRepository) -> Repository:
        """Find our row for a forge's repository, and store its id and current name there.

        It is found by name the first time and by id ever after, since a name can change owners.
        """
        ours = [each for each in repositories.listed(session) if self.forge_of(each) is forge]
        name = hosted.name.casefold()
        named = [each for each in ours if (self.hosted_name(each) or "").casefold() == name]
        found = [each for each in ours if each.github_id == hosted.id]
        found += [each for each in named if each.github_id is None]
        if not found:
            remedy = (
                "it was made anew, so remove it and add it again"
                if named
                else "see `benchctl repos add`"
            )
            raise IgnoredError(f"{hosted.name} is not registered; {remedy}")
        repository = found[0]
        repository.github_id = hosted.id
        repository.github_name = hosted.name
        return repository
