"""The audit trail: who approved a run or changed the fleet. Written in the action's transaction."""

from collections.abc import Sequence
from datetime import datetime

from sqlmodel import Session, col, select

from benchfleet_coordinator.store.tables.core import AuditEntry


def record(session: Session, by: str, action: str, subject: str, now: datetime) -> None:
    session.add(AuditEntry(at=now, by=by, action=action, subject=subject))


def listed(session: Session, limit: int, before: int | None) -> Sequence[AuditEntry]:
    """The newest entries; with `before`, those older than the entry with that id."""
    query = select(AuditEntry).order_by(col(AuditEntry.id).desc()).limit(limit)
    return session.exec(query.where(col(AuditEntry.id) < before) if before else query).all()
