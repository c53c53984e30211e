"""Importing points that were measured elsewhere, and undoing that."""

from collections.abc import Sequence

from sqlmodel import Session, select

from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.history import importing
from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.auditing import write_audited
from benchfleet_coordinator.operations.registry import ADMINS, operation
from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.store import imports, repositories
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_coordinator.store.tables.history import Import, Series
from benchfleet_coordinator.store.wakeups import IMPORTING, notify_on_commit
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.states import READERS
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1 import history_pb2

_LIKELY_A_FIRST_PART = 4000
"""More requests are likely to follow one of this many records."""


@operation(roles=ADMINS)
async def import_history(
    services: Services,
    actor: Actor,
    repository: str,
    records: Sequence[history_pb2.Record],
    source: str = "",
    import_id: str = "",
) -> pb.ImportHistoryResponse:
    """Add points that were measured elsewhere. Importing the same ones again changes nothing.

    With no records, it gives the repository's suites.
    """
    row = await services.database.read(repositories.find, repository)
    if not records:
        return pb.ImportHistoryResponse(suites=await _suites(services, row))
    placed = await services.mirrors.read(row, lambda git: importing.place(records, row.id, git))
    by = actor.require_token().signature

    def store(session: Session) -> pb.ImportHistoryResponse:
        new = Import(repository_id=row.id, source=source[:200], by=by, at=now())
        target = imports.find(session, import_id) if import_id else new
        if target.repository_id != row.id:
            raise InputError(f"the import {import_id} is another repository's; start a new one")
        if import_id or len(records) >= _LIKELY_A_FIRST_PART:
            notify_on_commit(session, IMPORTING)
        return importing.store(session, target, placed)

    return await write_audited(
        services,
        actor,
        store,
        action="import-history",
        subject=lambda stored: f"{plural(stored.added, 'point')} of {row.name}",
    )


@operation(roles=READERS)
async def list_imports(
    services: Services, actor: Actor, repository: str
) -> list[history_pb2.Import]:
    """List a repository's imports, newest first."""

    def read(session: Session) -> list[history_pb2.Import]:
        row = actor.find_repository(session, repository)
        return [_message(session, each) for each in imports.listed(session, row.id)]

    return await services.database.read(read)


@operation(roles=ADMINS)
async def undo_import(services: Services, actor: Actor, import_id: str) -> history_pb2.Import:
    """Remove the points that an import has added."""

    def undo(session: Session) -> history_pb2.Import:
        row = imports.find(session, import_id)
        undone = _message(session, row)
        imports.undo(session, row)
        return undone

    return await write_audited(
        services,
        actor,
        undo,
        action="undo-import",
        subject=lambda undone: f"{plural(undone.points, 'point')} of {undone.repository}",
    )


async def _suites(services: Services, row: Repository) -> list[str]:
    query = select(Series.suite).where(Series.repository_id == row.id).distinct()
    stored = await services.database.read(lambda session: session.exec(query).all())
    declared = await services.mirrors.read(row, GitRepository.last_valid_default_suites)
    return sorted({*stored, *declared})


def _message(session: Session, row: Import) -> history_pb2.Import:
    repository = session.get_one(Repository, row.repository_id).name
    own = row.model_dump(include={"id", "source", "by", "at", "points", "suites"})
    return history_pb2.Import(repository=repository, **own)
