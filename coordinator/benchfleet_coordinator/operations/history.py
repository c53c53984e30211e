"""Reading series."""

from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field

from sqlmodel import Session

from benchfleet_coordinator.history import listing, summaries, trends
from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.registry import operation
from benchfleet_coordinator.operations.services import Services
from benchfleet_shared.model.states import READERS
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.history_pb2 import Trend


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
    without_continued: bool = False
    """Leave out a series that another continues on other hardware."""
    worst_first: bool = False

    def as_filter(self, limit: int = 0, offset: int = 0) -> pb.SeriesFilter:
        return pb.SeriesFilter(**vars(self), limit=limit, offset=offset)


async def await_steps(services: Services, actor: Actor, repository: str) -> None:
    """Wait a moment if only a few of a repository's series are yet to be searched for steps."""
    row = await services.database.read(actor.find_repository, repository)
    await summaries.wait_if_nearly_updated(services.database, row.id)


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
    await await_steps(services, actor, query.repository)
    return await services.database.read(listing.listed, query.as_filter(limit, offset), after)


@operation(roles=READERS, visitors=True)
async def get_trend(
    services: Services,
    actor: Actor,
    series_id: str,
    limit: int = 0,
    skip: int = 0,
    joined: bool = False,
) -> Trend:
    """Return up to `limit` of a series' points, after leaving out the `skip` newest.

    With `joined`, they begin with those of the series that it continues.
    """

    def read(session: Session) -> Trend:
        actor.repository_of_series(session, series_id)  # Refuses a visitor if it is private.
        return actor.view_trend(session, series_id, limit, skip, joined=joined)

    return await services.database.read(read)


@operation(roles=READERS)
async def read_history(
    services: Services, actor: Actor, query: SeriesCriteria
) -> AsyncIterator[Trend]:
    """Yield each matching series with all of its points and their samples."""
    for each in await services.database.read(listing.matching, query.as_filter()):
        yield await services.database.read(trends.full_trend, each.id)
