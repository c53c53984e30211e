"""What operations need from the coordinator."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from benchfleet_coordinator.git.mirrors import Mirrors
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.database import Database
from benchfleet_coordinator.store.lifecycle import LeasePolicy
from benchfleet_coordinator.store.repositories import ForgeIdentity
from benchfleet_coordinator.store.vault import Vault


class ForgeDirectory(Protocol):
    """The means to find a repository on the forges that are set up."""

    def is_on_a_forge(self, url: str) -> bool: ...

    async def look_up(self, url: str, link: str | None) -> ForgeIdentity | None:
        """What the URL or the link names now. None if the URL is on no forge, or is hidden."""


@dataclass(frozen=True)
class Services:
    """The dependencies that every operation is given."""

    database: Database
    blobs: Blobs
    mirrors: Mirrors
    vault: Vault
    lease_policy: LeasePolicy
    data_dir: Path
    forges: ForgeDirectory | None = None
