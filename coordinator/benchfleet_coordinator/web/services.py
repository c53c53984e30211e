"""What the HTTP routes need of the coordinator."""

import asyncio
from dataclasses import dataclass, field

from benchfleet_coordinator.git.mirrors import Mirrors
from benchfleet_coordinator.settings import CoordinatorSettings
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.database import Database


@dataclass(frozen=True)
class Services:
    settings: CoordinatorSettings
    database: Database
    blobs: Blobs
    mirrors: Mirrors
    closing: asyncio.Event = field(default_factory=asyncio.Event)
    """Set when the server stops, so that requests that wait for news do not hold it up."""
