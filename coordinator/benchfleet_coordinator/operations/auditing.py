"""Writes a change together with its entry in the audit trail."""

from collections.abc import Callable
from typing import TypeVar

import structlog
from sqlmodel import Session

from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.store import audit
from benchfleet_coordinator.store.database import now

T = TypeVar("T")
log = structlog.get_logger()


async def write_audited(
    services: Services,
    actor: Actor,
    change: Callable[[Session], T],
    *,
    action: str,
    subject: str | Callable[[T], str],
) -> T:
    """Make the change and its audit entry in one transaction, and return the change's result.

    A `subject` that is a function is given that result.
    """
    by = actor.require_token().signature

    def write(session: Session) -> tuple[T, str]:
        result = change(session)
        text = subject if isinstance(subject, str) else subject(result)
        audit.record(session, by, action, text, now())
        return result, text

    result, text = await services.database.write(write)
    log.info("audit", action=action, subject=text, by=by)
    return result
