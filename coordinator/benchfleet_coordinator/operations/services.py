"""What operations need from the coordinator."""

from dataclasses import dataclass
from pathlib import Path

from benchfleet_coordinator.git.mirrors import Mirrors
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.database import Database
from benchfleet_coordinator.store.lifecycle import LeasePolicy
from benchfleet_coordinator.store.vault import Vault


@dataclass(frozen=True)
class Services:
    """The dependencies that every operation is given."""

    database: Database
    blobs: Blobs
    mirrors: Mirrors
    vault: Vault
    lease_policy: LeasePolicy
    data_dir: Path
