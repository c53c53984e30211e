"""Reading and importing series."""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field

from sqlmodel import Session

from benchfleet_coordinator.history import importing, trends
from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.auditing import write_audited
from benchfleet_coordinator.operations.registry import ADMINS, operation
from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.store import repositories
from benchfleet_shared.model.states import READERS
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.history_pb2 import Record, Trend


@dataclass(frozen=True)
class SeriesCriteria:
    """Conditions on a repository's series. An empty field matches every series."""

    repository: str
    branch: str = ""
    suite: str = ""
    benchmark: str = ""
    """A pattern, in which `*` is any text and `?` any character."""
    metric: str = ""
    """A pattern, like `benchmark`."""
    cell: Mapping[str, str] = field(default_factory=dict)

    def as_filter(self, limit: int = 0, offset: int = 0) -> pb.SeriesFilter:
        return pb.SeriesFilter(**vars(self), limit=limit, offset=offset)


@operation(roles=READERS)
async def list_series(
    services: Services,
    actor: Actor,
    query: SeriesCriteria,
    limit: int = 0,
    offset: int = 0,
    after: str | None = None,
) -> pb.ListSeriesResponse:
    """List the matching series, each with its latest point. A limit of 0 lists them all.

    `after` is the id of a series to go on from.
    """
    return await services.database.read(trends.listed, query.as_filter(limit, offset), after)


@operation(roles=READERS, visitors=True)
async def get_trend(
    services: Services, actor: Actor, series_id: str, limit: int = 0, skip: int = 0
) -> Trend:
    """Return up to `limit` of a series' points, after leaving out the `skip` newest."""

    def read(session: Session) -> Trend:
        actor.repository_of_series(session, series_id)  # Refuses a visitor if it is private.
        return actor.view_trend(session, series_id, limit, skip)

    return await services.database.read(read)


@operation(roles=READERS)
async def read_history(
    services: Services, actor: Actor, query: SeriesCriteria
) -> AsyncIterator[Trend]:
    """Yield each matching series with all of its points and their samples."""
    for series_id in await services.database.read(trends.matching, query.as_filter()):
        yield await services.database.read(trends.full_trend, series_id)


@operation(roles=ADMINS)
async def import_history(
    services: Services, actor: Actor, repository: str, records: Sequence[Record]
) -> pb.ImportHistoryResponse:
    """Add points that were measured elsewhere. Importing the same ones again changes nothing."""
    row = await services.database.read(repositories.find, repository)
    placed = await services.mirrors.read(row, lambda git: importing.place(records, git))
    return await write_audited(
        services,
        actor,
        lambda session: importing.store(session, row.id, placed),
        action="import-history",
        subject=lambda stored: f"{plural(stored.added, 'point')} of {row.name}",
    )
