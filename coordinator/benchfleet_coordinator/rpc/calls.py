"""What the parts of ControlService share."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import structlog
from sqlmodel import Session

from benchfleet_coordinator.git.mirrors import Mirrors
from benchfleet_coordinator.rpc.auth import caller
from benchfleet_coordinator.store import audit, lifecycle
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.vault import Vault

T = TypeVar("T")
log = structlog.get_logger()
DEFAULT_ROWS, MAX_ROWS = 20, 1000


@dataclass(frozen=True)
class Calls:
    database: Database
    blobs: Blobs
    mirrors: Mirrors
    vault: Vault
    terms: lifecycle.LeasePolicy
    data_dir: Path

    async def audited(
        self, action: str, subject: str | Callable[[T], str], change: Callable[[Session], T]
    ) -> T:
        """The change and its entry in the audit trail are one transaction."""
        by = caller.get().signature

        def both(session: Session) -> tuple[T, str]:
            result = change(session)
            named = subject if isinstance(subject, str) else subject(result)
            audit.record(session, by, action, named, now())
            return result, named

        result, named = await self.database.write(both)
        log.info("audit", action=action, subject=named, by=by)
        return result


def rows(limit: int) -> int:
    return min(limit or DEFAULT_ROWS, MAX_ROWS)
